"""Kernels that treat each position by itself."""

import math
from typing import Any

from ...compiling import Kernel, specialised
from ...simd import vector as v
from ...simd.elementary import store_clipped
from ..numbers import PLANES, Kind, Number


@specialised
def normalise(kind: Kind, lanes: int) -> Kernel:
    """Compile the conversion of a lattice's rows, none of them all zero, to probabilities that sum to one."""
    make_zero, planes = kind.zero, PLANES[kind]

    def loop(lattice: Any, probabilities: Any) -> None:
        zero: Number = make_zero(v.zeros(lanes))
        tiles = lattice.shape[1] // (planes * lanes)
        for row in range(len(probabilities)):
            total = zero.load(lattice, row, 0)
            for tile in range(1, tiles):
                total = total.plus(zero.load(lattice, row, tile * lanes))
            share = total.inverse_sum()
            for tile in range(tiles):
                probability = share.times(zero.load(lattice, row, tile * lanes)).plain()
                store_clipped(probabilities, row, tile * lanes, probability)

    return loop


@specialised
def reversed_gains(grouped: bool) -> Kernel:
    """Compile each state's gain, last position first: its group's posterior, or -inf where it cannot emit."""

    def loop(posteriors: Any, groups: Any, log_emissions: Any, rows: Any, totals: Any, gains: Any) -> None:
        length, n_states = posteriors.shape
        for t in range(length):
            if grouped:
                for group in range(len(totals)):
                    totals[group] = 0.0
                for state in range(n_states):
                    totals[groups[state]] += posteriors[t, state]
            emitted, written = log_emissions[rows[t]], gains[length - 1 - t]
            for state in range(n_states):
                gain = totals[groups[state]] if grouped else posteriors[t, state]
                written[state] = gain if emitted[state] > -math.inf else -math.inf

    return loop

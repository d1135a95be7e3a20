"""Values along a sequence, reduced to about one bin a pixel. The extremes are kept, so narrow peaks survive."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers

N_BINS = 1000
_BLOCK_CELLS = 1 << 18
_LOCK = threading.Lock()  # held briefly; one of their own would keep bins from being pickled


class Bins:
    """The least, mean and greatest value of some lanes, as (lanes, bins); NaN where there were none."""

    def __init__(self, n_lanes: int, start: int, end: int, n_bins: int = N_BINS) -> None:
        self.start, self.end, n_bins = start, end, min(n_bins, end - start)
        self.edges = start + np.arange(n_bins + 1) * (end - start) // n_bins
        self.least, self.greatest = np.full((2, n_lanes, n_bins), np.nan)
        self._sums, self._counts = np.zeros((2, n_lanes, n_bins))

    @property
    def is_exact(self) -> bool:
        """Whether each position has its own bin."""
        return len(self.edges) - 1 == self.end - self.start

    @property
    def mean(self) -> Floats:
        return self._sums / np.where(self._counts > 0, self._counts, np.nan)

    def blocks(self) -> list[slice]:
        """The positions, in lots small enough to make values for."""
        step = max(_BLOCK_CELLS // len(self.least), 1)
        return [slice(first, min(first + step, self.end)) for first in range(self.start, self.end, step)]

    def add(self, start: int, values: NDArray[Any]) -> None:
        """Take in (lanes, positions) values from a position on: in any order, and from any thread."""
        first, last = max(start, self.start), min(start + values.shape[1], self.end)
        if first >= last:
            return
        values = values[:, first - start : last - start]
        bins = slice(self.edges.searchsorted(first, "right") - 1, self.edges.searchsorted(last))
        cuts = np.maximum(self.edges[bins] - first, 0)
        sums, counts = np.add.reduceat(values, cuts, 1, np.float64), np.diff(cuts, append=last - first)
        if np.isnan(sums).any():
            sums = np.add.reduceat(np.nan_to_num(values), cuts, 1, np.float64)
            counts = np.add.reduceat(~np.isnan(values), cuts, 1, np.int64)
        least, greatest = np.fmin.reduceat(values, cuts, 1), np.fmax.reduceat(values, cuts, 1)
        with _LOCK:
            self._sums[:, bins] += sums
            self._counts[:, bins] += counts
            self.least[:, bins] = np.fmin(self.least[:, bins], least)
            self.greatest[:, bins] = np.fmax(self.greatest[:, bins], greatest)


def binned_path(path: Integers, lane_of_state: Integers, start: int, end: int, n_bins: int = N_BINS) -> Bins:
    """Whether a path is in each lane."""
    lanes = np.arange(int(lane_of_state.max()) + 1, dtype=lane_of_state.dtype)[:, None]
    bins = Bins(len(lanes), start, end, n_bins)
    for block in bins.blocks():
        bins.add(block.start, (lane_of_state[path[block]] == lanes).view(np.uint8))
    return bins


def visible_shares(bins: Bins) -> Floats:
    """The lanes' shares of each bin, as running totals from 0 to 1. A lane that is there at all gets enough to see."""
    shares = np.where(bins.mean > 0, np.maximum(bins.mean, 0.25), 0.0)
    return np.vstack([np.zeros(shares.shape[1]), shares.cumsum(0) / shares.sum(0)])

"""P(island) at each base, averaged over the two strands."""

import threading
from collections.abc import Callable
from functools import reduce
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...core.errors import ImpossibleSequence
from ...engine import Smoothed
from ...engine.parallel import map_in_order
from ...inference.inference import visit_posteriors
from ...spec.model import ModelSpec
from ...spec.sequences import Batch
from .specs import ISLAND
from .stretches import other_strand

# Posteriors are whole numbers out of CERTAIN: two bytes a base, and sums that are exact in any order.
Levels: TypeAlias = NDArray[np.uint16]
CERTAIN = 60_000


def island_levels(spec: ModelSpec, batch: Batch, threads: int | None, advance: Callable[[float], None]) -> Levels:
    """The posteriors of a batch. `advance` is told of the bases done, from any thread."""
    states = [state for state, label in enumerate(spec.labels) if label == ISLAND]
    levels, lock = np.zeros(len(batch.values), np.uint16), threading.Lock()

    def add_strand(is_reverse: bool) -> None:
        along_strand = levels[::-1] if is_reverse else levels

        def add(smoothed: Smoothed) -> None:
            # Summing by columns is several times quicker than NumPy's reduction along short rows.
            posterior = reduce(np.add, (smoothed.posteriors[:, state] for state in states))
            share = (posterior * (CERTAIN / 2) + 0.5).astype(np.uint16)
            with lock:
                along_strand[smoothed.span.positions] += share
                advance(len(share) / 2)

        try:
            visit_posteriors(spec, other_strand(batch) if is_reverse else batch, add, threads=1)
        except ImpossibleSequence as error:
            if is_reverse:  # the other strand holds the sequences in the opposite order
                error.sequence = len(batch) - 1 - error.sequence
            raise

    list(map_in_order(add_strand, (False, True), threads))
    return levels

"""P(island) at each base."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Integers
from ...core.errors import ImpossibleSequence
from ...engine import Smoothed
from ...engine.parallel import map_in_order
from ...inference.inference import visit_posteriors
from ...spec.model import ModelSpec
from ...spec.sequences import Batch
from .contigs import Contig, other_strand
from .model import ISLAND

# Posteriors are whole numbers out of CERTAIN: two bytes a base, and sums that are exact in any order.
Levels: TypeAlias = NDArray[np.uint16]
CERTAIN = 60_000
BLOCK_LENGTH = 1 << 18  # a chromosome is read a block at a time, so that nothing else grows to its size


@dataclass(frozen=True)
class Track:
    """P(island) along some contigs. Positions count along `batch`, in which they lie end to end."""

    contigs: list[Contig]
    batch: Batch
    levels: Levels

    def runs(self, classify: Callable[[Levels], NDArray[Any]]) -> Iterator[tuple[Integers, Integers, NDArray[Any]]]:
        """Yield the starts, ends and classes of runs of one class, some at a time. No run spans two contigs."""
        bounds, start = self.batch.bounds, 0
        for first in range(0, len(self.levels), BLOCK_LENGTH):
            classes = classify(self.levels[first : first + BLOCK_LENGTH + 1])
            is_last = np.append(classes[1:] != classes[:-1], False)[:BLOCK_LENGTH]
            low, high = bounds.searchsorted([first, first + BLOCK_LENGTH], "right")
            is_last[bounds[low:high] - first - 1] = True
            if (lasts := np.flatnonzero(is_last)).size:
                ends = first + lasts + 1
                yield np.append(start, ends[:-1]), ends, classes[lasts]
                start = ends[-1]

    def in_records(self, starts: Integers, ends: Integers) -> tuple[list[str], list[int], list[int]]:
        """The record of each interval, and its start and end there."""
        indices = self.batch.bounds.searchsorted(starts, "right") - 1
        contigs = [self.contigs[index] for index in indices.tolist()]
        shifts = np.array([contig.start for contig in contigs], np.int64) - self.batch.bounds[indices]
        return [contig.record for contig in contigs], (starts + shifts).tolist(), (ends + shifts).tolist()


def island_levels(spec: ModelSpec, batch: Batch, threads: int | None, advance: Callable[[float], None]) -> Levels:
    """The posteriors of a batch, averaged over the two strands. `advance` hears of bases done, from any thread."""
    states = [state for state, label in enumerate(spec.labels) if label == ISLAND]
    levels, lock = np.zeros(len(batch.values), np.uint16), threading.Lock()

    def add_strand(is_reverse: bool) -> None:
        along_strand = levels[::-1] if is_reverse else levels

        def add(smoothed: Smoothed) -> None:
            # Summing by columns is several times quicker than NumPy's reduction along short rows.
            posterior = reduce(np.add, (smoothed.posteriors[:, state] for state in states))
            share = (posterior * (CERTAIN / 2) + 0.5).astype(np.uint16)
            with lock:
                along_strand[smoothed.block.positions] += share
                advance(len(share) / 2)

        try:
            visit_posteriors(spec, other_strand(batch) if is_reverse else batch, add, threads=1)
        except ImpossibleSequence as error:
            if is_reverse:  # the other strand holds the sequences in the opposite order
                error.sequence = len(batch) - 1 - error.sequence
            raise

    list(map_in_order(add_strand, (False, True), threads))
    return levels

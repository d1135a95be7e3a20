"""The island posterior along a group of stretches, read as runs of equal value."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Integers
from ...spec.sequences import Batch
from .posterior import CERTAIN, Levels
from .stretches import Stretch

BLOCK_LENGTH = 1 << 18  # a chromosome is read a block at a time, so that nothing else grows to its size


@dataclass(frozen=True)
class Track:
    """Positions count along `batch`, in which the stretches lie end to end."""

    stretches: list[Stretch]
    batch: Batch
    levels: Levels

    def runs(self, classify: Callable[[Levels], NDArray[Any]]) -> Iterator[tuple[Integers, Integers, NDArray[Any]]]:
        """Yield the starts, ends and classes of runs of one class, some at a time. No run spans two stretches."""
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
        stretches = [self.stretches[index] for index in indices.tolist()]
        shifts = np.array([stretch.start for stretch in stretches], np.int64) - self.batch.bounds[indices]
        return [stretch.record for stretch in stretches], (starts + shifts).tolist(), (ends + shifts).tolist()

    def steps(self) -> Iterator[tuple[str, int, int, float]]:
        """The record, start, end and value of each run of one posterior, rounded to two decimals."""
        step = CERTAIN // 100
        for starts, ends, percents in self.runs(lambda levels: (levels + step // 2) // step):
            yield from zip(*self.in_records(starts, ends), (percents / 100).tolist(), strict=True)

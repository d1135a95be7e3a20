"""Cut a batch into spans: the stretches that one kernel call handles, in cache and between interrupts."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ..core.arrays import Integers

SPAN_CELLS = 1 << 19  # positions x states: 4 MB of float64, and long enough to hide Python's share
MIN_SPAN_LENGTH = 256


@dataclass(frozen=True, slots=True)
class Span:
    """Either some whole sequences, or one piece of a long one."""

    start: int
    stop: int
    first_sequence: int
    bounds: Integers  # of its pieces, counted from `start`
    opens: bool = True  # whether its pieces begin their sequences
    closes: bool = True  # whether they end them

    @staticmethod
    def covering(bounds: Integers) -> "Span":
        return Span(0, int(bounds[-1]), 0, bounds)

    def __len__(self) -> int:
        return self.stop - self.start

    @property
    def positions(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def sequences(self) -> slice:
        return slice(self.first_sequence, self.first_sequence + len(self.bounds) - 1)


Job: TypeAlias = list[Span]  # one span of whole sequences, or all the spans of a long one


def plan_jobs(bounds: Integers, width: int) -> list[Job]:
    """Independent jobs that cover the batch, in order. They do not depend on the number of threads."""
    length = max(SPAN_CELLS // width, MIN_SPAN_LENGTH)
    jobs, first = [], 0
    while first < len(bounds) - 1:
        start = int(bounds[first])
        last = int(bounds.searchsorted(start + length, "right")) - 1
        if last > first:
            jobs.append([Span(start, int(bounds[last]), first, bounds[first : last + 1] - start)])
        else:
            last = first + 1
            jobs.append(_pieces(first, start, int(bounds[last]), length))
        first = last
    return jobs


def _pieces(sequence: int, start: int, stop: int, length: int) -> Job:
    cuts = [(at, min(at + length, stop)) for at in range(start, stop, length)]
    return [Span(a, b, sequence, np.array([0, b - a]), opens=a == start, closes=b == stop) for a, b in cuts]

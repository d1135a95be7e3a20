"""Cut a batch into spans: the stretches that one kernel call handles, in cache and between interrupts."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ..core.arrays import Integers

SPAN_CELLS = 1 << 19  # positions x states: 4 MB of float64, and long enough to hide Python's share
MIN_SPAN_LENGTH = 256
_LONG_SPAN_LENGTH = 1 << 15
_GRAIN = 16  # a multiple of the number of stretches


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
    return _plan(bounds, max(SPAN_CELLS // width, MIN_SPAN_LENGTH))


def plan_long_jobs(bounds: Integers, n_states: int, is_light: bool = False) -> list[Job]:
    """The same in larger spans, whose stretches are long enough to repay their run-ups.

    Work `is_light` if it holds no float for each position and state.
    """
    cells = min(max(2 * SPAN_CELLS, _LONG_SPAN_LENGTH * n_states), 8 * SPAN_CELLS)
    cells, longest = (16 * SPAN_CELLS, SPAN_CELLS) if is_light else (cells, SPAN_CELLS // 2)
    return _plan(bounds, max(min(cells // n_states, longest), MIN_SPAN_LENGTH))


def _plan(bounds: Integers, length: int) -> list[Job]:
    if len(bounds) > 1 and bounds[0] == 0 and bounds[-1] <= length:
        return [[Span.covering(bounds)]]
    jobs, first = [], 0
    while first < len(bounds) - 1:
        start = int(bounds[first])
        n_spans = -((start - int(bounds[-1])) // length)  # what is left is shared evenly, so that no span is too short
        share = -((start - int(bounds[-1])) // n_spans)
        last = int(bounds.searchsorted(start + share))
        last -= bool(bounds[last] - start > length)
        if last > first:
            jobs.append([Span(start, int(bounds[last]), first, bounds[first : last + 1] - start)])
        else:
            last = first + 1
            jobs.append(_pieces(first, start, int(bounds[last]), length))
        first = last
    return jobs


def _pieces(sequence: int, start: int, stop: int, length: int) -> Job:
    if length > _GRAIN**2:  # even them out. An odd number of grains keeps stretches out of each other's cache sets
        length = (-((start - stop) // -((start - stop) // length)) // _GRAIN + 1 | 1) * _GRAIN
    cuts = [(at, min(at + length, stop)) for at in range(start, stop, length)]
    return [Span(a, b, sequence, np.array([0, b - a]), opens=a == start, closes=b == stop) for a, b in cuts]

"""Cut a batch into blocks. A kernel call handles one, in cache, and Python runs between them."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from ...core.arrays import Integers

BLOCK_CELLS = 1 << 19  # positions x states: 4 MB of float64, and long enough to hide Python's share
MIN_BLOCK_LENGTH = 256
_MOST_CELLS = 1 << 23  # even if a block then has fewer positions
_LONG_BLOCK_LENGTH = 1 << 15
_GRAIN = 16  # a multiple of the number of lane chunks


@dataclass(frozen=True, slots=True)
class Block:
    """Either some whole sequences, or one piece of a long one."""

    start: int
    stop: int
    first_sequence: int
    bounds: Integers  # of its pieces, counted from `start`
    opens: bool = True  # whether its pieces begin their sequences
    closes: bool = True  # whether they end them

    @staticmethod
    def covering(bounds: Integers) -> "Block":
        return Block(0, int(bounds[-1]), 0, bounds)

    def mirrored(self) -> "Block":
        """The same positions, with its pieces as they lie when it is read from the end."""
        return replace(self, bounds=len(self) - self.bounds[::-1], opens=self.closes, closes=self.opens)

    def __len__(self) -> int:
        return self.stop - self.start

    @property
    def positions(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def sequences(self) -> slice:
        return slice(self.first_sequence, self.first_sequence + len(self.bounds) - 1)


Job: TypeAlias = list[Block]  # one block of whole sequences, or all the blocks of a long one


def plan_jobs(bounds: Integers, width: int) -> list[Job]:
    """Independent jobs that cover the batch, in order. They do not depend on the number of threads."""
    return _plan(bounds, max(BLOCK_CELLS // width, min(MIN_BLOCK_LENGTH, _MOST_CELLS // width), 1))


def plan_long_jobs(bounds: Integers, n_states: int, is_light: bool = False, is_dense: bool = False) -> list[Job]:
    """The same in larger blocks, whose lane chunks are long enough to repay their burn-ins.

    Work `is_light` if it holds no float for each position and state. A dense chain's arithmetic hides the cache misses.
    """
    least, length = (4 * BLOCK_CELLS, 4 * _LONG_BLOCK_LENGTH) if is_dense else (2 * BLOCK_CELLS, _LONG_BLOCK_LENGTH)
    cells = min(max(least, length * n_states), 8 * BLOCK_CELLS)
    cells, longest = (16 * BLOCK_CELLS, 2 * BLOCK_CELLS) if is_light else (cells, BLOCK_CELLS)
    return _plan(bounds, max(min(cells // n_states, longest), MIN_BLOCK_LENGTH))


def _plan(bounds: Integers, length: int) -> list[Job]:
    if len(bounds) > 1 and bounds[0] == 0 and bounds[-1] <= length:
        return [[Block.covering(bounds)]]
    jobs, first = [], 0
    while first < len(bounds) - 1:
        start = int(bounds[first])
        n_blocks = -(
            (start - int(bounds[-1])) // length
        )  # what is left is shared evenly, so that no block is too short
        share = -((start - int(bounds[-1])) // n_blocks)
        last = int(bounds.searchsorted(start + share))
        last -= bool(bounds[last] - start > length)
        if last > first:
            jobs.append([Block(start, int(bounds[last]), first, bounds[first : last + 1] - start)])
        else:
            last = first + 1
            jobs.append(_pieces(first, start, int(bounds[last]), length))
        first = last
    return jobs


def _pieces(sequence: int, start: int, stop: int, length: int) -> Job:
    if length > _GRAIN**2:  # even them out. An odd number of grains keeps lane chunks out of each other's cache sets
        length = (-((start - stop) // -((start - stop) // length)) // _GRAIN + 1 | 1) * _GRAIN
    cuts = [(at, min(at + length, stop)) for at in range(start, stop, length)]
    return [Block(a, b, sequence, np.array([0, b - a]), opens=a == start, closes=b == stop) for a, b in cuts]

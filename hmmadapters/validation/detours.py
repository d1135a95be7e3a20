"""Where a path leaves a best one, and what each such detour costs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Integers, log
from .judge import Judge

BLOCK = 1 << 18  # positions at a time, so that a chromosome needs little memory, and the first mistake ends the search


class Detours(NamedTuple):
    """A detour's steps are those into each of its positions, and the one that leads back."""

    starts: Integers
    n_steps: Floats
    losses: Floats  # in nats
    sizes: Floats  # of the logs that were summed


def detours(path: Integers, best: Integers, judge: Judge) -> Iterator[Detours]:
    """In order, some at a time. One that has probability 0 may be given before its end."""
    carried = np.empty((4, 0))  # the detour that was still open at the end of the last block
    for start in range(0, len(path) + 1, BLOCK):
        stop = min(start + BLOCK, len(path) + 1)
        differs = np.zeros(stop - start + 1, bool)  # from the position before the block
        known = slice(max(start - 1, 0), min(stop, len(path)))
        differs[known.start - start + 1 : known.stop - start + 1] = path[known] != best[known]
        offsets = np.flatnonzero(differs[:-1] | differs[1:])
        if not offsets.size:
            continue
        steps, firsts = start + offsets, np.flatnonzero(~differs[offsets] | (offsets == 0))
        claimed, rightful = (np.add(*step_logs(each, steps, judge)) for each in (path, best))
        sums = np.add.reduceat([np.ones(len(steps)), rightful - claimed, np.abs(rightful) + 1], firsts, axis=1)
        table = np.vstack([steps[firsts], sums])
        if carried.size:
            table[0, 0], table[1:, 0] = carried[0, 0], table[1:, 0] + carried[1:, 0]
        n_closed = len(firsts) - bool(differs[-1])
        carried = table[:, n_closed:]
        table = table if np.isinf(carried[2]).any() else table[:, :n_closed]
        yield Detours(table[0].astype(np.int64), *table[1:])


def step_logs(path: Integers, steps: Integers, judge: Judge) -> tuple[Floats, Floats]:
    """The logs of the move into each given position, and of its emission. Position T stands for the end."""
    spec, inside = judge.spec, steps < len(path)
    states = path[np.minimum(steps, len(path) - 1)]
    moves = np.where(steps == 0, spec.start[states], judge.moves(path[steps - 1], states))
    moves[~inside] = 1.0 if spec.ends is None else spec.ends[path[-1]]
    emissions = np.zeros(len(steps))
    emissions[inside] = judge.emitted(steps[inside], states[inside])
    return log(moves), emissions


def first_forbidden(path: Integers, start: int, judge: Judge) -> tuple[int, bool]:
    """The first step from `start` on that has probability 0, and whether its move is to blame. There must be one."""
    while True:
        steps = np.arange(start, min(start + BLOCK, len(path) + 1))
        moves, emissions = step_logs(path, steps, judge)
        if (is_forbidden := np.isinf(moves + emissions)).any():
            return int(steps[at := is_forbidden.argmax()]), bool(np.isinf(moves[at]))
        start += BLOCK

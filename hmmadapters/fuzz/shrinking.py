"""Make a failing problem smaller and its numbers rounder, within a fixed amount of work."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.arrays import Floats, Integers
from .contract import Contract
from .problem import Problem, normalised

_WORK = 10_000_000
_ROUNDS = 4
_MOST_ROWS = 8  # more than these are rounded all at once, or not at all


class _Spent(Exception):
    pass


def shrink(problem: Problem, fails: Callable[[Problem], bool], contract: Contract, max_calls: int = 500) -> Problem:
    """The simplest problem found for which `fails` holds. It keeps to the contract."""
    shrinker = _Shrinker(problem, fails, contract, max_calls)
    with suppress(_Spent):
        shrinker.run()
    return shrinker.best


class _Shrinker:
    def __init__(self, problem: Problem, fails: Callable[[Problem], bool], contract: Contract, max_calls: int) -> None:
        self.best, self.fails, self.contract = problem, fails, contract
        self.calls_left, self.work_left = max_calls, _WORK

    def run(self) -> None:
        for _ in range(_ROUNDS):
            before = self.best
            self._shortest(lambda: self.best.length, _keep_positions)
            self._round_everything()
            self._shortest(lambda: self.best.n_states, _keep_states)
            self._shortest(lambda: self.best.n_symbols, _keep_symbols)
            self._delete(lambda: self.best.n_states, _keep_states)
            self._delete(lambda: self.best.n_symbols, _keep_symbols)
            self._delete(lambda: self.best.length, _keep_positions)
            self._round_rows()
            if self.best is before:
                return

    def _try(self, candidate: Problem) -> bool:
        """Whether the candidate is now the best."""
        candidate = candidate.rounded(self.contract.precision)
        if candidate.equals(self.best):
            return True
        self.work_left -= candidate.work
        if self.work_left < 0 or self.calls_left <= 0:
            raise _Spent
        if not self.contract.admits(candidate) or not (self.contract.impossible or candidate.is_possible()):
            return False
        self.calls_left -= 1
        if failed := self.fails(candidate):
            self.best = candidate
        return failed

    def _shortest(self, count: Callable[[], int], keep: Callable[[Problem, Integers], Problem]) -> None:
        """Keep only the last few, or the first few. Sizes grow, so the cheap attempts come first."""
        whole, total, passed = self.best, count(), 0

        def attempt(size: int) -> bool:
            return any(self._try(keep(whole, np.arange(first, first + size))) for first in (total - size, 0))

        # Limits tend to be powers of two, so the sizes tried lie just past them.
        sizes = [size for size in (1, *(2**power + 1 for power in range(total.bit_length()))) if size < total]
        for size in sizes:
            if attempt(size):
                break
            passed = size
        if count() - passed > 1 and not attempt(count() - 1):
            return
        while count() - passed > 1:
            if not attempt(middle := (passed + count()) // 2):
                passed = middle

    def _delete(self, count: Callable[[], int], keep: Callable[[Problem, Integers], Problem]) -> None:
        """Cut out blocks, from large to small. Where size itself is the cause, few blocks are tried."""
        width = count() // 2
        while width and count() <= 16 * width:
            first = 0
            while first < count() and width < count():
                kept = np.delete(np.arange(count()), slice(first, first + width))
                if not self._try(keep(self.best, kept)):
                    first += width
            width //= 2

    def _round_everything(self) -> None:
        for name, rows in _tables(self.best).items():
            any(self._try(_with_table(self.best, name, plain)) for plain in self._plainer(name, rows))

    def _round_rows(self) -> None:
        for name, rows in _tables(self.best).items():
            for index in range(len(rows) if len(rows) <= _MOST_ROWS else 0):
                for plain in self._plainer(name, rows[index : index + 1]):
                    table = _tables(self.best)[name].copy()
                    table[index] = plain
                    if self._try(_with_table(self.best, name, table)):
                        break

    def _plainer(self, name: str, rows: Floats) -> Iterator[Floats]:
        """Simpler versions of these rows, the simplest first."""
        if name == "log_emissions":
            yield from (np.zeros_like(rows), rows.round(), rows.round(2))
            return
        largest = rows.argmax(axis=1)[:, None] == np.arange(rows.shape[1])
        if rows.shape[1] in (2, 4, 5) or rows.shape[1] > _MOST_ROWS:  # thirds are no help to the reader
            yield normalised(np.ones_like(rows))
        yield largest.astype(float)
        magnitudes = np.where(rows > 0, 10.0 ** np.round(np.log10(np.where(rows > 0, rows, 1))), 0)
        for plain in (rows.round(1), rows.round(2), np.where(rows < 0.01, magnitudes, rows.round(2)), rows.round(4)):
            rest = np.where(largest, 0, plain)
            remainder = (1 - rest.sum(axis=1, keepdims=True)).round(15)
            if (remainder > 0).all():
                yield np.where(largest, remainder, rest)


def _tables(problem: Problem) -> dict[str, Floats]:
    """The real numbers, in rows. A state's end is the last entry in its row of transitions."""
    exits = problem.transitions if problem.ends is None else np.column_stack([problem.transitions, problem.ends])
    name = "log_emissions" if problem.emissions is None else "emissions"
    return {"start": problem.start[None], "transitions": exits, name: getattr(problem, name)}


def _with_table(problem: Problem, name: str, rows: Floats) -> Problem:
    if name == "transitions" and problem.ends is not None:
        return replace(problem, transitions=rows[:, :-1], ends=rows[:, -1])
    changes: dict[str, Any] = {name: rows[0] if name == "start" else rows}
    return replace(problem, **changes)


def _keep_positions(problem: Problem, kept: Integers) -> Problem:
    return problem.with_sequence(problem.sequence[kept])


def _keep_states(problem: Problem, kept: Integers) -> Problem:
    problem = problem.relabelled(kept)
    for name in ("start", "transitions"):
        problem = _with_table(problem, name, normalised(_tables(problem)[name]))
    return problem


def _keep_symbols(problem: Problem, kept: Integers) -> Problem:
    """The others merge into the first one kept, which leaves the probabilities of the rest as they were."""
    new = np.zeros(problem.n_symbols, np.int64)
    new[kept] = np.arange(len(kept))
    emissions = np.array([np.bincount(new, row) for row in problem.emissions])
    return replace(problem, emissions=emissions, observations=new[problem.observations])

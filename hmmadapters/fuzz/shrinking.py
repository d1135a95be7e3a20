"""Make a failing problem smaller and its numbers rounder, within a fixed amount of work."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.arrays import Floats, Integers
from .contract import Contract
from .problem import AnyProblem, Problem, normalised

_WORK = 10_000_000
_ROUNDS = 4
_PROBABILITIES = ("start", "transitions", "emissions")
_MOST_ROWS = 8  # more than these are rounded all at once, or not at all


class _Spent(Exception):
    pass


def shrink(problem: Any, fails: Callable[[Any], bool], contract: Contract, max_calls: int = 500) -> AnyProblem:
    """The simplest problem found for which `fails` holds. It keeps to the contract."""
    shrinker = _Shrinker(problem, fails, contract, max_calls)
    with suppress(_Spent):
        for _ in range(_ROUNDS):
            before = shrinker.best
            shrinker.shrink_pair() if contract.is_alignment else shrinker.shrink_model()
            if shrinker.best is before:
                break
    return shrinker.best


class _Shrinker:
    def __init__(self, problem: Any, fails: Callable[[Any], bool], contract: Contract, max_calls: int) -> None:
        self.best, self.fails, self.contract = problem, fails, contract
        self.calls_left, self.work_left = max_calls, _WORK

    def shrink_model(self) -> None:
        if self.best.lengths is not None:
            self._delete(lambda: self.best.n_sequences, Problem.taken)
        self._shortest(lambda: self.best.length, Problem.at)
        self._round_everything()
        self._shortest(lambda: self.best.n_states, _keep_states)
        self._shortest(lambda: self.best.n_symbols, _keep_symbols)
        self._delete(lambda: self.best.n_states, _keep_states)
        self._delete(lambda: self.best.n_symbols, _keep_symbols)
        self._delete(lambda: self.best.length, Problem.at)
        self._round_rows()
        if self.contract.task == "k_best" and not self.contract.shapes:
            any(self._try(replace(self.best, n_paths=k)) for k in (1, 2, 3, 5) if k < self.best.n_paths)

    def shrink_pair(self) -> None:
        for shorten in (self._shortest, self._delete):
            shorten(lambda: len(self.best.x), lambda pair, kept: replace(pair, x=pair.x[kept]))
            shorten(lambda: len(self.best.y), lambda pair, kept: replace(pair, y=pair.y[kept]))
        pair = self.best
        used, letters = np.unique(np.concatenate([pair.x, pair.y]), return_inverse=True)
        x, y = np.split(letters, [len(pair.x)])
        self._try(replace(pair, x=x, y=y, substitution=pair.substitution[np.ix_(used, used)]))

    def _try(self, candidate: AnyProblem) -> bool:
        """Whether the candidate is now the best."""
        if isinstance(candidate, Problem):
            candidate = candidate.rounded(self.contract.precision)
        if candidate.equals(self.best):
            return True
        self.work_left -= candidate.work
        if self.work_left < 0 or self.calls_left <= 0:
            raise _Spent
        if not self.contract.admits(candidate):
            return False
        if isinstance(candidate, Problem) and not (self.contract.impossible or candidate.is_possible()):
            return False
        self.calls_left -= 1
        if failed := self.fails(candidate):
            self.best = candidate
        return failed

    def _shortest(self, count: Callable[[], int], keep: Callable[[Any, Integers], AnyProblem]) -> None:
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

    def _delete(self, count: Callable[[], int], keep: Callable[[Any, Integers], AnyProblem]) -> None:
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
        if name not in _PROBABILITIES:
            plainest = np.ones_like(rows) if name == "variances" else np.zeros_like(rows)
            yield from (each for each in (plainest, rows.round(), rows.round(2)) if name != "variances" or each.all())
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
    parts = {name: values for name, values in problem.arrays().items() if values.dtype.kind == "f" and values.size}
    if (ends := parts.pop("ends", None)) is not None and "transitions" in parts:
        steps = parts["transitions"]
        parts["transitions"] = np.concatenate([steps, np.broadcast_to(ends[:, None], (*steps.shape[:-1], 1))], -1)
    return {name: values.reshape(-1, values.shape[-1]) for name, values in parts.items()}


def _with_table(problem: Problem, name: str, rows: Floats) -> Problem:
    shape = getattr(problem, name).shape
    if name != "transitions" or problem.ends is None:
        return problem.changed({name: rows.reshape(shape)})
    if not problem.is_varying:
        return replace(problem, transitions=rows[:, :-1], ends=rows[:, -1])
    ends = rows[: problem.n_states, -1]  # all the steps share the first one's
    return replace(problem, transitions=normalised(rows[:, :-1]).reshape(shape) * (1 - ends)[:, None], ends=ends)


def _keep_states(problem: Problem, kept: Integers) -> Problem:
    problem = problem.relabelled(kept)
    for name, rows in _tables(problem).items():
        if name in ("start", "transitions"):
            problem = _with_table(problem, name, normalised(rows))
    return problem


def _keep_symbols(problem: Problem, kept: Integers) -> Problem:
    """The others merge into the first one kept, which leaves the probabilities of the rest as they were."""
    new = np.zeros(problem.n_symbols, np.int64)
    new[kept] = np.arange(len(kept))
    emissions = np.array([np.bincount(new, row) for row in problem.emissions])
    return replace(problem, emissions=emissions, observations=new[problem.observations])

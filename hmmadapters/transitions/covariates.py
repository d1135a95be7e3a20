"""What a batch's start and transitions depend on, read from a table once."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from .base import Transitions

_MANY = 10_000


@dataclass(frozen=True, eq=False)
class Covariates:
    """Rows that repeat are kept once, so that their matrix is worked out once.

    The step into position t depends on `rows[index[t]]`. Where t begins a sequence there is no step, and the start
    depends on `start_rows[index[t]]`.
    """

    rows: Floats
    start_rows: Floats
    index: Integers
    _last: list[Any] = field(default_factory=lambda: [(None, None)], init=False, repr=False)

    @staticmethod
    def read(
        table: Any, bounds: Integers, is_seen: NDArray[np.bool_], form: Transitions, start: Transitions | None
    ) -> "Covariates":
        """From a data frame with a row for each position. `is_seen` says where anything was observed."""
        firsts, index = bounds[:-1], np.zeros(bounds[-1], np.int32)
        steps = np.delete(np.arange(bounds[-1]), firsts)
        rows, index[steps] = _distinct(form.step_rows(table, steps, is_seen[steps]))
        start_rows = np.empty((0, 0))
        if start is None and len(steps):  # any row would do, and a near one keeps a block's rows together
            index[firsts] = index[steps.take(steps.searchsorted(firsts), mode="clip")]
        if start is not None:
            start_rows, index[firsts] = _distinct(start.step_rows(table, firsts, is_seen[firsts]))
        return Covariates(rows, start_rows, index)

    def matrices(self, form: Any) -> Floats:
        """`form.matrices(rows)`. The last are kept, since a gradient needs those that its E step has just used."""
        if (last := self._last[0])[0] is not form:
            self._last[0] = last = form, form.matrices(self.rows)
        return last[1]

    def compacted(self, bounds: Integers) -> "Covariates":
        """Without the rows that no step of these sequences uses."""
        steps, index = np.delete(np.arange(bounds[-1]), bounds[:-1]), self.index.copy()
        used, index[steps] = np.unique(self.index[steps], return_inverse=True)
        return replace(self, rows=self.rows[used] if len(used) else self.rows[:1], index=index)

    def __getitem__(self, positions: Any) -> "Covariates":
        return replace(self, index=self.index[positions])


def totals_by_row(parts: list[tuple[Any, Floats]], shape: tuple[int, ...]) -> Floats:
    """The sum of counts that came a block at a time, each with the rows of covariates that it is for."""
    if len(parts) == 1 and isinstance(parts[0][0], slice) and parts[0][1].size == math.prod(shape):
        return parts[0][1].reshape(shape)
    totals = np.zeros(shape)
    for rows, counts in parts:
        if shape[1] == 1:  # of starts, where sequences may share a row
            np.add.at(totals, rows, counts.reshape(-1, *shape[1:]))
        else:
            totals[rows] += counts.reshape(-1, *shape[1:])
    return totals


def _distinct(rows: Floats) -> tuple[Floats, Integers]:
    """As np.unique by rows, which is ten times slower. There is always at least one."""
    varying = [column for column in rows.T if (column != column[:1]).any()]
    if not varying:
        return rows[:1] if len(rows) else np.zeros((1, rows.shape[1])), np.zeros(len(rows), np.int32)
    order = varying[0].argsort() if len(varying) == 1 else np.lexsort(varying[::-1])
    ordered, index = rows.take(order, 0), np.empty(len(rows), np.int32)
    is_new = np.append(True, (ordered[1:] != ordered[:-1]).any(1))
    if len(rows) > _MANY and is_new.mean() > 0.5:  # reading in order then saves more than sharing would
        return np.ascontiguousarray(rows), np.arange(len(rows), dtype=np.int32)
    index[order] = is_new.cumsum() - 1
    return ordered[is_new], index

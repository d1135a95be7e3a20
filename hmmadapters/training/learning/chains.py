"""The start and the transitions that `learn` is asked for, begun from a plain model that it has found."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Integers
from ...core.errors import InputError, InvalidSequence
from ...core.formulas import Formula
from ...spec.model import STATIONARY, ModelSpec
from ...transitions.continuous_time import ContinuousTime, intervals
from ...transitions.logit import Logit

_DOUBT = 0.01  # the share of each row that is spread evenly, since a gradient cannot lift a probability from near 0


class ChainRequest(NamedTuple):
    formula: Formula | None
    time: str | None
    start: Formula | str | None
    table: Any

    @staticmethod
    def of(transitions: str | None, time: str | None, start: str | None, table: Any) -> "ChainRequest":
        if start is not None and start != STATIONARY and "~" not in str(start):
            raise InputError(f"start is {STATIONARY!r} or a formula such as '~ age', not {start!r:.60}")
        request = ChainRequest(
            None if transitions is None else Formula(transitions, table),
            time,
            start if start in (None, STATIONARY) else Formula(str(start), table),
            table,
        )
        if request.columns and table is None:
            raise InvalidSequence(f"the transitions read the columns {list(request.columns)}, so give a data frame")
        if start == STATIONARY and request.formula and request.formula.terms:
            raise InputError("transitions that depend on covariates have no single stationary distribution to start in")
        return request

    @property
    def is_plain(self) -> bool:
        return self.formula is None and self.time is None and self.start is None

    @property
    def columns(self) -> tuple[str, ...]:
        of_formulas = (name for each in (self.formula, self.start) for name in getattr(each, "columns", ()))
        return (*of_formulas, *([] if self.time is None else [self.time]))

    def applied_to(self, plain: ModelSpec, bounds: Integers) -> ModelSpec:
        """With no effects yet. Each rate is a probability over the mean interval."""
        even = 1 / plain.n_states
        start: Any = (1 - _DOUBT) * plain.start + _DOUBT * even
        matrix: Any = plain.transitions + _DOUBT * even * (1 - plain.transitions.diagonal().mean() + 1e-6)
        matrix /= matrix.sum(1, keepdims=True)
        if self.time is not None:
            lengths = intervals(self.table, self.time, np.delete(np.arange(bounds[-1]), bounds[:-1]))
            rates = matrix * (1 - np.eye(plain.n_states)) / (lengths.mean() if lengths.any() else 1.0)
            matrix = ContinuousTime(rates, self.time, self.formula or "~ 1")
        elif self.formula is not None:
            matrix = Logit(matrix, self.formula)
        if self.start is not None:
            start = Logit(start, self.start) if isinstance(self.start, Formula) else STATIONARY
        return plain.replace(start=start, transitions=matrix)

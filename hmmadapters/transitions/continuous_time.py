"""A Markov chain in continuous time, seen at irregular times. Twin: `hmmreference.transitions.interval_matrix`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.arrays import Floats, Integers, log, run_bounds
from ..core.errors import InvalidModel, InvalidSequence
from ..core.formulas import Formula, columns_of
from ..core.labelled import by_state
from ..core.probabilities import SUM_TOLERANCE, as_floats, check_weights
from .covariates import totals_by_row
from .log_linear import LogLinear, as_formula


class ContinuousTime(LogLinear):
    """Transitions over the time between two rows: the exponential of a rate matrix times that time.

    Args:
        rates: K x K, from the row's state to the column's, where all terms are 0. Zeros stay zeros. The diagonal is
            0, or minus the sum of its row.
        time: the column that holds each row's time. Dates and durations count in days.
        formula, data, effects: as for `Logit`. The log rates are linear in the terms of the interval's last row.
        exact: the indices of absorbing states, such as death, that are recorded at the very time they are entered.
    """

    name = "continuous time"

    def __init__(
        self,
        rates: ArrayLike,
        time: str,
        formula: str | Formula = "~ 1",
        data: Any = None,
        effects: Mapping[str, ArrayLike] | None = None,
        *,
        exact: Iterable[int] = (),
    ) -> None:
        self.state_labels, rates, effects = by_state(rates, effects, "the rates")
        given = as_floats(rates, "rates")
        if given.ndim != 2 or not given.size or len(given) != given.shape[1]:
            raise InvalidModel(f"the rates have shape {given.shape}, not (states, states)")
        matrix = np.where(np.eye(len(given), dtype=bool), 0.0, given)
        check_weights(matrix, lambda source, target: f"the rate from state {source} to state {target}")
        is_balanced = np.isclose(-given.diagonal(), matrix.sum(1), rtol=SUM_TOLERANCE, atol=0)
        if not (is_valid := is_balanced | (given.diagonal() == 0)).all():
            state = int(is_valid.argmin())
            raise InvalidModel(
                f"the diagonal of the rates is {given[state, state]:g} in row {state}, "
                f"not 0 or {-matrix[state].sum():g}; give rates, and not probabilities"
            )
        if not isinstance(time, str):
            raise InvalidModel(f"time is the name of a column, not {time!r:.60}")
        self.time, self.exact = time, tuple(exact) if isinstance(exact, Iterable) else (exact,)
        if wrong := [state for state in self.exact if state not in np.flatnonzero(~matrix.any(1)).tolist()]:
            raise InvalidModel(f"exact takes the indices of states that are never left, and {wrong[0]!r} is not one")
        self._set_up(log(matrix), as_formula(formula, data), effects)
        self.columns = tuple(dict.fromkeys((time, *self.columns)))

    def describe(self) -> str:
        return f"in continuous time by {self.time!r}" + f", with log rates linear in {self.formula.text}" * bool(
            self.formula.terms
        )

    @property
    def rates(self) -> Floats:
        """The rate matrix where all terms are 0. Its rows sum to 0."""
        return self._generator(np.zeros(len(self.formula.terms)))

    def rates_at(self, table: Any) -> Floats:
        """The rate matrix for each row of a data frame."""
        return self._generators(self._design_of(table))

    def step_rows(self, table: Any, steps: Integers, is_seen: NDArray[np.bool_]) -> Floats:
        """The terms; whether absorption would be exact, which it cannot be where nothing is recorded; and the time."""
        is_exact = is_seen & bool(self.exact)
        return np.column_stack([super().step_rows(table, steps, is_seen), is_exact, intervals(table, self.time, steps)])

    def matrices(self, rows: Floats) -> Floats:
        """A step into an exact state has a density, so such rows do not sum to 1."""
        from .exponential import exponentials

        design, groups = _grouped(rows)
        return exponentials(self._generators(design), groups, rows, self.exact)

    def _typical_row(self) -> Floats:
        return np.append(self.formula.means, [0.0, 1.0])

    def _generator(self, design: Floats) -> Floats:
        return self._generators(design[None])[0]

    def _generators(self, design: Floats) -> Floats:
        with np.errstate(over="ignore"):  # which `exponentials` refuses
            generators, states = self._as_matrices(np.exp(self._linear(design).T), 0.0), np.arange(self.n_states)
            generators[:, states, states] -= generators.sum(2)
        return generators

    def gradient(self, counts: Any, covariates: Any) -> Floats:
        from .exponential import rate_gradients

        (design, groups), sources, targets = _grouped(covariates.rows), self.sources, self.targets
        generators, totals = self._generators(design), totals_by_row(counts, (len(covariates.rows), *self._shape))
        by_entry = rate_gradients(generators, groups, covariates.rows, self.exact, covariates.matrices(self), totals)
        by_rate = by_entry[:, sources, targets] - by_entry[:, sources, sources]
        return self._in_vector(design, (by_rate * generators[:, sources, targets]).T)

    def estimates(self, trained: Any) -> Floats:
        return np.exp(trained.coefficients).ravel()

    def estimate_names(self, state_names: Sequence[str]) -> list[str]:
        edges = self._edge_names(state_names)
        ratios = [f"rate_ratio[{edge}, {term}]" for term in self.formula.terms for edge in edges]
        return [f"rate[{edge}]" for edge in edges] + ratios

    def settings(self) -> dict[str, Any]:
        possible = self._as_matrices(np.ones((1, len(self.sources))), 0)[0].tolist()
        return {"time": self.time, "exact": list(map(int, self.exact)), "possible": possible, **super().settings()}

    @classmethod
    def from_settings(cls, **settings: Any) -> Self:
        formula = Formula.from_settings(settings["formula"])
        return cls(settings["possible"], settings["time"], formula, exact=settings["exact"])._restored(
            settings["coefficients"]
        )


def intervals(table: Any, name: str, steps: Integers) -> Floats:
    """How much a column of times or positions rises into each of some rows."""
    column = columns_of(table, (name,))[name]
    if column.dtype.kind not in "iufmM":
        column = _dates(column)
    if column.dtype.kind in "mM":
        lengths = (column.diff() / np.timedelta64(1, "D")).to_numpy(np.float64, na_value=np.nan)[steps]
    else:
        is_whole = column.dtype.kind == "i" and not column.hasnans  # a float would round nanoseconds since 1970
        values = column.to_numpy(np.int64) if is_whole else column.to_numpy(np.float64, na_value=np.nan)
        with np.errstate(invalid="ignore"):
            lengths = (values[steps] - values[steps - 1]).astype(np.float64, copy=False)
    if not (is_valid := (lengths >= 0) & (lengths < np.inf)).all():
        row = steps[is_valid.argmin()]
        raise InvalidSequence(
            f"{name!r} goes from {column.iloc[row - 1]} to {column.iloc[row]} in row {column.index[row]}; it must be "
            "known and must not fall within a sequence, so sort the rows, or name the sequences with by="
        )
    return lengths


def _dates(column: Any) -> Any:
    """Only ISO 8601 is read, since 01/02/2020 has two meanings."""
    import pandas as pd

    text = column.astype("string")
    dates = pd.to_datetime(text.where(text.str.match(r"\d{4}-\d\d-\d\d")), format="ISO8601", errors="coerce", utc=True)
    if (wrong := column[column.notna() & dates.isna()]).size:
        raise InvalidSequence(f"{column.name!r} must hold numbers or dates such as 2020-01-31, not {wrong.iloc[0]!r}")
    return dates


def _grouped(rows: Floats) -> tuple[Floats, Integers]:
    """The terms of each run of rows that share them, and so a rate matrix; and the bounds of those runs."""
    design = rows[:, :-2]
    if not design.size:
        return design[:1], np.array([0, len(rows)])
    groups = run_bounds(np.append(0, (design[1:] != design[:-1]).any(1).cumsum()))
    return design[groups[:-1]], groups

"""How far an honest result can stray, by its arithmetic or because the model's own numbers were rounded.

docs/reference/tolerances.md derives each bound.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError, InvalidModel
from ..emissions.base import Emissions
from ..emissions.constraints import POSITIVE_DEFINITE
from .judge import MOST_DENSE_STATES, Judge
from .parameters import CHAIN_PARTS, parameters_of, part_named, row_totals, with_parts

DECIDABLE = 0.05  # nats. While the worst case stays below this, rounding and faults cannot be confused.
_REMEMBERED_STEPS = 100  # roundings that reach a posterior together; the rest are common to all states, and cancel
_LARGEST_ODDS_DRIFT = 1.5  # in log odds. A posterior further off than this is useless, whatever the cause.
_LARGEST_DEVIATION_LOSS = 3.0  # nats. Likewise for a stretch of path that is 20 times less likely than the best.
_NOTABLE = 0.01  # a posterior or a count below this moves no path


@dataclass(frozen=True)
class Precision:
    name: str
    roundoff: float  # the largest relative error of one operation
    passing: float  # relative errors up to this are not worth a mention
    smallest: float  # the smallest number with full precision

    @property
    def in_probability(self) -> float:
        """The absolute error that passes in a posterior or a trained probability."""
        return 50 * self.passing

    @staticmethod
    def named(name: object) -> "Precision":
        key = getattr(name, "__name__", str(name)).removeprefix("torch.")  # a NumPy or torch dtype will do
        if key not in PRECISIONS:
            raise InputError(f"precision must be one of {list(PRECISIONS)}, not {name!r}")
        return PRECISIONS[key]


FLOAT64 = Precision("float64", 2.0**-53, 1e-11, 2.0**-1022)
FLOAT32 = Precision("float32", 2.0**-24, 2e-6, 2.0**-126)
PRECISIONS = {each.name: each for each in (FLOAT64, FLOAT32)}


class ModelError(NamedTuple):
    """In nats."""

    total: float = 0.0  # of the log-likelihood
    per_position: float = 0.0  # of one step's transition and emission


NO_ERROR = ModelError()


@dataclass(frozen=True)
class Tolerance:
    """Bounds for one problem, in nats. They rest on the true answers, also when an error is being tried."""

    precision: Precision
    truth: Judge
    model: ModelError = NO_ERROR

    def magnitude(self, log_value: float | np.ndarray) -> float | np.ndarray:
        """The largest log that matters on the way to `log_value`."""
        size = np.abs(np.where(np.isfinite(log_value), log_value, 0.0))
        return size + 2 * self.truth.headroom + math.log(self.truth.spec.n_states) + 1

    def passing(self, log_value: float | np.ndarray) -> float | np.ndarray:
        return self.precision.passing * self.magnitude(log_value) + self.model.total

    def worst_case(self, log_value: float | np.ndarray, steps: int | np.ndarray) -> float | np.ndarray:
        """Each step rounds once for each edge into a state, and three more times, all in one direction."""
        return (self.truth.degree + 3) * self.precision.roundoff * (steps + 1) * self.magnitude(log_value)

    @property
    def allowance(self) -> float:
        """The worst case for the log-likelihood."""
        return float(self.worst_case(self.truth.log_likelihood, self.truth.length))

    def drift(self, log_value: float | np.ndarray, steps: int | np.ndarray) -> float | np.ndarray:
        """The worst case while that is small; after that only one rounding a step, lest it hide faults."""
        one_a_step = self.precision.roundoff * steps * self.magnitude(log_value) / 2
        return np.minimum(self.worst_case(log_value, steps), np.maximum(DECIDABLE, one_a_step))

    def odds_drift(self, extra_magnitude: float | np.ndarray = 0.0) -> float | np.ndarray:
        """For a ratio of two sums, each the product of a forward and a backward value."""
        log_value = abs(self.truth.log_likelihood) + extra_magnitude
        nearby = _REMEMBERED_STEPS * self.precision.roundoff * self.magnitude(log_value)
        cap = np.clip(nearby, 4 * DECIDABLE, _LARGEST_ODDS_DRIFT)
        return np.minimum(4 * self.worst_case(log_value, self.truth.length), cap) + 4 * self.model.per_position

    def training_drift(self, extra_magnitude: float | np.ndarray = 0.0) -> float | np.ndarray:
        """The relative change in a parameter's odds. It grows with the steps only while it stays small."""
        one_step = np.expm1(self.odds_drift(extra_magnitude))
        return np.minimum(one_step * self.truth.n_steps**2, np.maximum(one_step, math.expm1(4 * DECIDABLE)))

    def deviation(self, lengths: np.ndarray) -> np.ndarray:
        """What a path can lose by leaving the best one for so many positions: two paths, three roundings a step."""
        nats = 6 * self.precision.roundoff * (lengths + 1) * self.magnitude(self.truth.log_probability)
        return np.minimum(nats + 2 * lengths * self.model.per_position, _LARGEST_DEVIATION_LOSS)


def model_error(judge: Judge, decimals: int) -> ModelError:
    """A score's gradient times the rounding, plus the curvature, which is all that is left at a maximum."""
    judge.spec.require_plain("at this size, the bound on a model's rounding")
    if judge.spec.n_states > MOST_DENSE_STATES or (posteriors := judge.posteriors) is None:
        return NO_ERROR
    unit, family = 10.0**-decimals, judge.spec.emissions.numeric
    total, per_position = _error_of_rows(judge, unit)
    by_state, by_cell = np.zeros(judge.spec.n_states), np.zeros(posteriors.shape)
    for changes in _emission_changes(judge, family, unit / 2) if family else ():
        changes = np.where(posteriors > 0, changes, 0.0)
        by_state += np.abs((posteriors * changes).sum(1)).max(0)
        by_cell += np.abs(changes).max(0)
    return ModelError(total + by_state.sum(), per_position + by_cell[posteriors > _NOTABLE].max(initial=0.0))


def printed_decimals(judge: Judge) -> int | None:
    """How many decimals most of the transitions have, if they look rounded."""
    values = judge.spec.transition_model.stored_edges.probabilities
    values = values[(values > 0) & (values < 1)]
    is_round = (2 * np.count_nonzero(np.abs(values.round(n) - values) < 1e-12) > len(values) for n in range(2, 7))
    return next((decimals for decimals, found in enumerate(is_round, 2) if found), None)


def _error_of_rows(judge: Judge, unit: float) -> tuple[float, float]:
    """Of the probabilities that sum to 1. Each may be off by a whole unit, since a reader may rescale its row."""
    names = ("emissions",) if judge.varying else (*CHAIN_PARTS, "emissions")
    parts = {name: values for name, values in parameters_of(judge.spec).items() if name in names}
    counts, total, per_position = replace(judge, n_steps=1).counts, 0.0, 0.0
    for name, values in parts.items():
        if name not in counts:
            continue
        visits, sums = (row_totals(name, each, "ends" in parts) for each in (counts, parts))
        is_used, divisors = values > 0, np.where(values > 0, values, 1.0)
        # What one probability of a row gains, the others lose. So only differences between gradients count.
        is_normalised = np.abs(sums - 1) <= unit * values.shape[-1]
        gradients = counts[name] / divisors - visits * is_normalised
        shares = np.minimum(unit / divisors, 0.5)
        total += unit * np.abs(gradients[is_used]).sum() + (counts[name] * shares**2).sum()
        total += 0.0 if name == "ends" else (visits * is_normalised * np.abs(sums - 1)).sum()
        per_position += shares[counts[name] > _NOTABLE].max(initial=0.0)
    if any(not values.all() for values in parts.values()):  # a printed zero may hide half a unit
        raised = with_parts(judge.spec, {name: np.maximum(values, unit / 2) for name, values in parts.items()})
        total += replace(judge, spec=raised).log_likelihood - judge.log_likelihood
    return float(total), float(per_position)


def _emission_changes(judge: Judge, family: Emissions, half_unit: float) -> Iterator[Floats]:
    """For each parameter of a state, how the log emissions change as it goes up and down: (2, positions, states)."""
    for key, values in family.parameters.items():
        size = half_unit * np.ones(values.shape)
        if part_named(key) == "variances":  # which are often printed as standard deviations
            size *= np.maximum(1, 2 * np.sqrt(np.abs(values)))
        for cell in np.ndindex(values.shape[1:]):
            step = np.zeros(values.shape)
            step[:, *cell] = size[:, *cell]
            if family.constraint(key) is POSITIVE_DEFINITE:
                step = (step + step.mT) / 2
            changes = np.zeros((2, *judge.log_emissions.shape))
            for side, moved in enumerate((values + step, values - step)):
                moved = np.where(family.constraint(key).holds(moved), moved, values)
                try:
                    spec = judge.spec.replace(emissions=family.with_parameters({key: moved}), drawing=None)
                except InvalidModel:
                    continue
                with np.errstate(invalid="ignore"):
                    changes[side] = replace(judge, spec=spec).log_emissions - judge.log_emissions
            yield np.where(np.isfinite(changes), changes, 0.0)

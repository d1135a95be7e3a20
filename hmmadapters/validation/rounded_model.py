"""How far results can move when a model's own numbers were rounded, as they are in a paper.

The bound on a score is its gradient times the rounding, plus the curvature, which is all that is left at a maximum.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InvalidModel
from ..emissions.base import Emissions
from ..emissions.constraints import POSITIVE_DEFINITE
from .judge import MOST_DENSE_STATES, Judge
from .parameters import CHAIN_PARTS, parameters_of, part_named, row_totals, with_parts

_NOTABLE = 0.01  # a posterior or a count below this moves no path


class ModelError(NamedTuple):
    """In nats."""

    total: float = 0.0  # of the log-likelihood
    per_position: float = 0.0  # of one step's transition and emission


NO_ERROR = ModelError()


def model_error(judge: Judge, decimals: int) -> ModelError:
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

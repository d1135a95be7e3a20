"""A model's parts as the reference works them out, so that no family, form or compiler of ours vouches for itself."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import hmmreference as reference
from hmmreference import copying, densities, drawn, numeric, transitions

from ..core.arrays import Floats, Integers
from ..core.errors import InputError, InvalidSequence
from ..core.limits import check_array_size
from ..emissions.base import DEFINED, Emissions
from ..emissions.entries import description_of, entries_of
from ..emissions.symbols import as_symbols
from ..spec.model import STATIONARY, ModelSpec
from ..spec.sequences import Batch
from ..transitions.base import Transitions

if TYPE_CHECKING:
    from ..graph.state_graph import StateGraph

_MOST_SLOW_VALUES = 60_000  # for twins that take a value and a state at a time


def log_emissions(family: Emissions, sequences: Sequence[Floats]) -> Floats | None:
    """None for a family that the reference does not know, such as a user's own, or would take too long over."""
    if (twin := numeric.LOG_EMISSIONS.get(family.name)) and not family.covariates:
        return twin(*family.parameters.values(), np.concatenate(sequences))
    if family.name in DEFINED or sum(each.size for each in sequences) * family.n_states > _MOST_SLOW_VALUES:
        return None
    try:
        description, states = description_of(family), entries_of(family)
    except InputError:  # it cannot be described
        return None
    if not densities.is_known(description):
        return None
    names = [*(family.response_names or range(family.n_responses)), *family.covariates]
    columns = (dict(zip(names, each.T, strict=True)) for each in sequences)
    return np.concatenate([densities.log_emissions(description, states, each, family.n_responses) for each in columns])


def has_closed_form(family: Emissions) -> bool:
    """Whether the reference has the family's M step. Any other is found by an optimiser, and is less exact."""
    return family.name in numeric.M_STEPS and not (family.covariates or family.shared or family.fixed)


def updated_family(
    old: Emissions, values: Floats, bounds: Integers, posteriors: Floats, pseudocount: float
) -> Emissions:
    if not has_closed_form(old):
        return old.reestimated(old.density().statistics(old.extended(values, bounds), posteriors), pseudocount)
    ties = np.array(old.ties)
    pooled = posteriors @ (ties[:, None] == ties)  # each state counts what all that are tied to it emit
    prior = numeric.Prior(pseudocount, getattr(old, "min_variance", 0.0))
    new = numeric.M_STEPS[old.name](old.parameters, values, pooled, prior)
    return old.with_parameters({key: rows[ties] for key, rows in new.items()})


def start_of(spec: ModelSpec) -> Floats:
    """The start of every sequence, where it has no covariates."""
    form: Any = spec.transition_model
    if spec.start_model != STATIONARY:
        return spec.start
    if form.is_fixed:
        step = spec.transitions
    elif (name := getattr(form, "name", None)) == "continuous time":  # a short step has the same stationary start
        rates = transitions.rate_matrix(*_log_linear(form), np.ones(1))
        step = np.eye(form.n_states) + rates / (np.abs(rates).max() or 1)
    elif name == "logit":
        step = transitions.logit_matrix(*_log_linear(form), np.ones(1))
    else:
        return spec.start
    # Solving leaves rounding errors in place of the zeros of transient states.
    return np.where(spec.start > 0, transitions.stationary(step).clip(0), 0.0)


def varying_chains(spec: ModelSpec, batch: Batch) -> list[reference.Chain]:
    """Each sequence's chain, with a matrix for each step."""
    check_array_size(len(batch.values) * spec.n_states**2, "a matrix for each step, as the reference needs,")
    covariates, starts = batch.covariates, [start_of(spec)] * len(batch)
    if isinstance(covariates, list):  # the user's own arrays
        steps = [each if each.ndim == 3 else spec.edges.as_matrix(spec.n_states, each) for each in covariates]
    else:
        form = spec.transition_model
        matrices = spec.transitions[None] if form.is_fixed else _matrices(form, covariates.rows)
        steps = [matrices[index[1:]] for index in batch.split(covariates.index)]
        if isinstance(spec.start_model, Transitions):
            starts = _matrices(spec.start_model, covariates.start_rows)[covariates.index[batch.bounds[:-1]], 0]
    try:
        return [reference.Chain(start, each, spec.ends) for start, each in zip(starts, steps, strict=True)]
    except ValueError as error:
        raise InvalidSequence(str(error)) from None


def _matrices(form: Any, rows: Floats) -> Any:
    """For some of a form's `step_rows`. One that the reference does not know, such as a user's own, lends its own."""
    name, rows_with_intercept = getattr(form, "name", None), np.column_stack([np.ones(len(rows)), rows])
    if name == "stay or jump":
        return copying.stay_or_jump(form.rate * rows[:, 0], form.targets)[0]
    if name not in ("logit", "continuous time"):
        return form.matrices(rows)
    possible, effects = _log_linear(form)
    if name == "logit":
        return np.array([transitions.logit_matrix(possible, effects, terms) for terms in rows_with_intercept])
    matrices = []
    for *terms, is_exact, time in rows_with_intercept:
        rates = transitions.rate_matrix(possible, effects, np.array(terms))
        matrices.append(transitions.interval_matrix(rates, time, form.exact if is_exact else ()))
    return np.array(matrices)


def _log_linear(form: Any) -> tuple[Floats, Floats]:
    """A one for each possible edge, and a matrix of coefficients for the intercept and for each term."""
    possible = np.atleast_2d(np.array(form.settings()["possible"], np.float64))
    effects = np.zeros((len(form.coefficients), *possible.shape))
    effects[:, form.sources, form.targets] = form.coefficients
    return possible, effects


def graph_of(drawing: "StateGraph", spec: ModelSpec) -> drawn.Graph:
    symbols, states = as_symbols(spec.emissions), {}
    for index, state in enumerate(drawing.states):
        if state.length:
            table = drawing.tables.of_state(symbols, index) if symbols else np.empty(0)
            states[state.name] = drawn.State(table, state.length)
            if duration := state.duration:
                twin = getattr(drawn, type(duration).__name__)
                states[state.name] = states[state.name]._replace(duration=twin(**vars(duration)))
    return drawn.Graph(states, {(edge.source, edge.target): edge.probability for edge in drawing.edges})

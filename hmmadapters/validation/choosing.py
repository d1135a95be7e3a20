"""Which judge a model and its data get: the reference, or the engine where that would take too long."""

from typing import Any

import numpy as np

import hmmreference as reference

from ..core.errors import InvalidSequence
from ..core.limits import check_array_size
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from ..transitions.base import Transitions
from .judge import MOST_DENSE_STATES, Judge

REFERENCE_UP_TO = 200_000  # positions, times steps of training; beyond that the engine stands in
_REFERENCE_CELLS = 2 * 10**9  # positions x states x states


def judge_for(spec: ModelSpec, batch: Batch, n_steps: int = 0, pseudocount: float = 0.0) -> Judge:
    """`n_steps` is 0 unless training is to be judged."""
    work = len(batch.values) * max(n_steps, 1)
    is_long = spec.n_states > MOST_DENSE_STATES or work > REFERENCE_UP_TO or work * spec.n_states**2 > _REFERENCE_CELLS
    if not spec.is_plain:
        chains, typical = _varying_chains(spec, batch), spec.replace(start=spec.start, transitions=spec.edges)
        judge = Judge(typical, batch, varying=chains)
    elif is_long or (n_steps and not _reference_trains(spec)):
        judge = engine_judge(spec, batch, max(n_steps, 1), pseudocount)
    else:
        judge = Judge(spec, batch, max(n_steps, 1), pseudocount)
    if not spec.emissions.emits_symbols and not judge.log_emissions.max() < np.inf:
        position = int((judge.log_emissions < np.inf).all(1).argmin())
        raise InvalidSequence(f"a log emission at position {position} is NaN or +inf")
    return judge


def engine_judge(spec: ModelSpec, batch: Batch, n_steps: int, pseudocount: float) -> Judge:
    from .engine_judge import EngineJudge

    return EngineJudge(spec, batch, n_steps, pseudocount)


def best_routes_judge(compiled: Judge) -> Judge:
    """Compiling merges silent routes and splits durations, so the compiled model's best path is not the drawn one."""
    from ..inference.routes import over_best_routes

    def decode(routes: ModelSpec) -> tuple[list[np.ndarray], Judge]:
        judge = judge_for(routes, compiled.batch)
        return ([] if isinstance(judge.best, int) else [judge.best[0]]), judge

    return over_best_routes(compiled.spec, decode)[2]


def _reference_trains(spec: ModelSpec) -> bool:
    family = spec.emissions
    if spec.frozen or spec.start_model is not None or spec.drawing is not None:
        return False
    if family.emits_symbols:
        return len(set(family.ties)) == spec.n_states
    return family.numeric is family or family.is_by_state


def _varying_chains(spec: ModelSpec, batch: Batch) -> list[reference.Chain]:
    check_array_size(len(batch.values) * spec.n_states**2, "a matrix for each step, as the reference needs,")
    form: Any = spec.transition_model
    start_form: Any = spec.start_model
    covariates, starts = batch.covariates, [spec.start] * len(batch)
    if isinstance(covariates, list):  # the user's own arrays
        steps = [each if each.ndim == 3 else spec.edges.as_matrix(spec.n_states, each) for each in covariates]
    else:
        matrices = spec.transitions[None] if form.is_fixed else form.matrices(covariates.rows)
        steps = [matrices[index[1:]] for index in batch.split(covariates.index)]
        if isinstance(start_form, Transitions):
            starts = start_form.matrices(covariates.start_rows)[covariates.index[batch.bounds[:-1]], 0]  # type: ignore[attr-defined]
    try:
        return [reference.Chain(start, each, spec.ends) for start, each in zip(starts, steps, strict=True)]
    except ValueError as error:
        raise InvalidSequence(str(error)) from None

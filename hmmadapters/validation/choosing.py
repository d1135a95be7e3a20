"""Which judge a model and its data get: the reference, or the engine where that would take too long.

A model from the builder is judged again by the reference's own reading of its graph, which judges our compiler too.
"""

from typing import TYPE_CHECKING, cast

import numpy as np

import hmmreference as reference
from hmmreference import drawn, unfolding

from ..core.arrays import Floats, Integers, log
from ..core.errors import InvalidSequence
from ..emissions.symbols import as_symbols
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from ..transitions.stay_or_jump import StayOrJump
from . import twins
from .judge import MOST_DENSE_STATES, MOST_TABLE_CELLS, Judge

if TYPE_CHECKING:
    from ..graph.state_graph import StateGraph

REFERENCE_UP_TO = 200_000  # positions, times steps of training; beyond that the engine stands in
_REFERENCE_CELLS = 2 * 10**9  # positions x states x states
_GRAPH_CELLS, _GRAPH_STATES = 2 * 10**8, 3000  # of a graph once it is unfolded


def judge_for(spec: ModelSpec, batch: Batch, n_steps: int = 0, pseudocount: float = 0.0) -> Judge:
    """`n_steps` is 0 unless training is to be judged."""
    work = len(batch.values) * max(n_steps, 1)
    is_long = spec.n_states > MOST_DENSE_STATES or work > REFERENCE_UP_TO or work * spec.n_states**2 > _REFERENCE_CELLS
    if isinstance(spec.transition_model, StayOrJump) and len(batch.values) * spec.n_states**2 > MOST_TABLE_CELLS:
        from .engine_judge import JumpJudge

        judge: Judge = JumpJudge(spec, batch)
    elif not spec.is_plain:
        chains, typical = twins.varying_chains(spec, batch), spec.replace(start=spec.start, transitions=spec.edges)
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


def graph_judge(compiled: Judge, best: bool) -> Judge | None:
    """For sums over paths or, if `best`, for the best path. None if it would take too long."""
    spec, symbols = compiled.spec, as_symbols(compiled.spec.emissions)
    drawing = cast("StateGraph", spec.drawing)
    if compiled.name != "reference" or len(drawing.states) > _GRAPH_STATES:
        return None
    graph, longest = twins.graph_of(drawing, spec), max(compiled.batch.lengths)
    has_words = any(state.length > 1 for state in graph.states.values())
    if symbols and has_words and compiled.batch.values.max() >= symbols.n_symbols:
        return None  # only the compiled model says what an ambiguity code inside a word means
    n_states = unfolding.n_unfolded_states(graph, min(longest, _GRAPH_STATES + 1))
    if n_states > _GRAPH_STATES or compiled.length * n_states**2 > _GRAPH_CELLS:
        return None
    chain, log_emissions, owners = unfolding.unfold(graph, _log_words(graph, compiled), best)
    unfolded = ModelSpec(
        chain.start,
        chain.transitions,
        None,
        chain.ends,
        state_names=[f"{spec.named.names[owner]} ({state})" for state, owner in enumerate(owners)],
        labels=[spec.named.labels[owner] for owner in owners],
        part_of=[spec.named.names[owner] for owner in owners],
        check_sums=False,
    )
    return Judge(unfolded, Batch(log_emissions, compiled.batch.bounds))


def _log_words(graph: drawn.Graph, compiled: Judge) -> dict[str, Floats]:
    if not compiled.spec.emissions.emits_symbols:
        return {name: compiled.log_emissions[:, compiled.spec.part_of.index(name)] for name in graph.states}
    return {
        name: np.concatenate([_log_word(state, sequence) for sequence in compiled.sequences])
        for name, state in graph.states.items()
    }


def _log_word(state: drawn.State, sequence: Integers) -> Floats:
    """At each position, of the word that starts there."""
    if state.length == 1:
        return reference.symbol_log_emissions([state.table], sequence)[:, 0]
    return log([state.emits(sequence, start) for start in range(len(sequence))])  # type: ignore[arg-type]

"""Judge a model from the builder by the reference's own reading of its graph, so that our compiler is judged too."""

from typing import TYPE_CHECKING, cast

import numpy as np

import hmmreference as reference
from hmmreference import drawn, unfolding

from ..core.arrays import Floats, Integers, log
from ..emissions.symbols import as_symbols
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from .judge import Judge

if TYPE_CHECKING:
    from ..graph.state_graph import StateGraph

_MOST_CELLS = 2 * 10**8  # positions x states x states
_MOST_STATES = 3000


def graph_judge(compiled: Judge, best: bool) -> Judge | None:
    """For sums over paths or, if `best`, for the best path. None if it would take too long."""
    spec, symbols = compiled.spec, as_symbols(compiled.spec.emissions)
    drawing = cast("StateGraph", spec.drawing)
    if compiled.name != "reference" or len(drawing.states) > _MOST_STATES:
        return None
    graph, longest = _graph_of(drawing, spec), max(compiled.batch.lengths)
    if (
        symbols
        and compiled.batch.values.max() >= symbols.n_symbols
        and any(s.length > 1 for s in graph.states.values())
    ):
        return None  # only the compiled model says what an ambiguity code inside a word means
    n_states = unfolding.n_unfolded_states(graph, min(longest, _MOST_STATES + 1))
    if n_states > _MOST_STATES or compiled.length * n_states**2 > _MOST_CELLS:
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


def _graph_of(drawing: "StateGraph", spec: ModelSpec) -> drawn.Graph:
    symbols, states = as_symbols(spec.emissions), {}
    for index, state in enumerate(drawing.states):
        if state.length:
            table = drawing.tables.of_state(symbols, index) if symbols else np.empty(0)
            states[state.name] = drawn.State(table, state.length)
            if duration := state.duration:
                twin = getattr(drawn, type(duration).__name__)
                states[state.name] = states[state.name]._replace(duration=twin(**vars(duration)))
    return drawn.Graph(states, {(edge.source, edge.target): edge.probability for edge in drawing.edges})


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

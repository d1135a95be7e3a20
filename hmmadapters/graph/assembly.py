"""Join drafts, mirror them for the reverse strand, and turn a finished one into a state graph and a model."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.alphabets import DNA, RNA
from ..core.errors import InvalidModel
from ..core.probabilities import normalised
from ..emissions.parameters import first_of_each
from ..spec.model import ModelSpec
from .draft import Draft, DraftEdge, DraftState, Shared, check_known
from .emissions import numeric_emissions
from .state_graph import StateGraph
from .structure import BEGIN, END, State, TiedEdges
from .tables import reverse_complements


def graph_of(draft: Draft) -> StateGraph:
    """For a resolved draft. It reports any mistake in the graph."""
    entries: list[Any] = list(draft.states.values())
    emissions_of, duration_of = (
        first_of_each(getattr(each, what) for each in entries) for what in ("emissions", "duration")
    )
    states = []
    for name, state, first, first_duration in zip(draft.states, entries, emissions_of, duration_of, strict=True):
        length = state.emissions.length if state.emissions else 0
        order = state.emissions.value.ndim - 1 if length == 1 and _has_table(state) else 0
        if state.is_mirrored and (order or draft.alphabet not in (DNA, RNA)):
            raise InvalidModel(f"{name!r} cannot be mirrored: that needs the alphabet DNA or RNA, and no context")
        is_mirrored, duration = state.is_mirrored != entries[first].is_mirrored, state.duration and state.duration.value
        states.append(State(name, state.label or name, length, order, first, is_mirrored, duration, first_duration))
    indices, sizes = {name: index for index, name in enumerate(draft.states)}, Counter(e.tie for e in draft.edges)
    ties = {tie: number for number, tie in enumerate(tie for tie, size in sizes.items() if size > 1)}
    sources, targets = (
        np.array([indices.get(getattr(e, side), len(states)) for e in draft.edges], np.int64)
        for side in ("source", "target")
    )
    probabilities = np.array([edge.probability for edge in draft.edges], np.float64)
    return StateGraph(
        states, TiedEdges(sources, targets, probabilities, np.array([ties.get(e.tie, -1) for e in draft.edges]))
    )


def spec_of(draft: Draft, min_variance: Any, drop_tiny_routes: bool) -> ModelSpec:
    draft = draft.resolved()
    graph = graph_of(draft)
    if not drop_tiny_routes:
        graph.check_no_underflow()
    emitting: dict[str, Any] = {name: state for name, state in draft.states.items() if state.emissions}
    shapes = {name: state.emissions.value.shape[-1] if _has_table(state) else None for name, state in emitting.items()}
    first = next(iter(emitting))
    if unlike := [name for name, shape in shapes.items() if shape != shapes[first]]:
        kinds = ["numbers" if shapes[name] is None else f"{shapes[name]} symbols" for name in (first, unlike[0])]
        raise InvalidModel(f"{first!r} emits {kinds[0]}, but {unlike[0]!r} {kinds[1]}")
    if shapes[first] is None:
        return graph.compiled(numeric_emissions(list(emitting), [s.emissions for s in emitting.values()], min_variance))
    if min_variance is not None:
        raise InvalidModel("min_variance goes with a Gaussian family")
    tables = {
        index: reverse_complements(own.emissions.value[None])[0] if own.is_mirrored else own.emissions.value
        for index, state in enumerate(graph.states)
        if state.emissions_of == index and (own := emitting.get(state.name))
    }
    return graph.compiled(tables, draft.alphabet)


def _has_table(state: Any) -> bool:
    return isinstance(state.emissions.value, np.ndarray)


def include(whole: Draft, part: Draft, name: str, label: str | None, tied: bool) -> None:
    """The part's begin and end become silent states. Unless `tied`, it keeps only the ties within itself."""
    if part.alphabet != whole.alphabet:
        raise InvalidModel(f"{name!r} has the alphabet {part.alphabet!r}, but the model {whole.alphabet!r}")
    part, copies, ties = part.resolved(), dict[Shared, Shared](), defaultdict[object, object](object)

    def own(shared: Any) -> Any:
        return shared if tied or shared is None else copies.setdefault(shared, replace(shared))

    silent = DraftState(None, None)
    states = {BEGIN: silent, **part.states, **({END: silent} if any(edge.target == END for edge in part.edges) else {})}
    for each in (name, *(f"{name}.{inner}" for inner in states)):
        whole.claim(each)
    whole.parts |= {name, *(f"{name}.{inner}" for inner in part.parts)}
    for inner, state in states.items():
        shared = {"emissions": own(state.emissions), "duration": own(state.duration)}
        whole.states[f"{name}.{inner}"] = state._replace(label=label or state.label, **shared)
    whole.edges += [
        DraftEdge(f"{name}.{source}", f"{name}.{target}", probability, tie if tied else ties[tie])
        for source, target, probability, tie in part.edges
    ]


def mirror(draft: Draft, emissions: dict[str, Shared]) -> Draft:
    """The draft that gives each sequence's reverse complement the same probability. `emissions` replace some."""
    from scipy import sparse

    if draft.alphabet not in (DNA, RNA):
        raise InvalidModel("only a model with the alphabet DNA or RNA has a reverse strand")
    draft = draft.resolved()
    graph = graph_of(draft)
    (sources, targets, probabilities, _), boundary = graph.tied_edges, len(draft.states)
    if not probabilities[targets == boundary].any():
        raise InvalidModel(f"a model needs an edge to {END!r} to be mirrored, since that is where its mirror begins")
    for name in emissions:
        check_known(name, draft.states, "the mirror's emissions")
    if contextual := [state.name for state in graph.states if state.order and state.name not in emissions]:
        raise InvalidModel(
            f"{contextual[0]!r} depends on the symbols before it, which on the other strand lie ahead; "
            f"give its mirror a table of its own, with mirrored(emit={{{contextual[0]!r}: ...}})"
        )
    # Read backwards, a state is entered by each of its edges as often as that edge is used.
    nodes, inflows = np.arange(boundary + 1), probabilities * (targets < boundary)
    cells = np.append(nodes, targets), np.append(nodes, sources)
    system = sparse.csc_array((np.append(np.ones(len(nodes)), -inflows), cells))  # the identity less the inflows
    uses = sparse.linalg.spsolve(system, nodes == boundary).clip(0)[sources] * probabilities
    backwards = normalised(
        uses, np.bincount(targets, uses).astype(np.float64)[targets], 1 / np.bincount(targets)[targets]
    )

    def turned(name: str) -> str:
        """A part's begin and end change places, as the whole's do."""
        part, dot, last = name.rpartition(".")
        return part + dot + {BEGIN: END, END: BEGIN}.get(last, last) if not dot or part in draft.parts else name

    states = {
        turned(name): state._replace(emissions=emissions[name], is_mirrored=False)
        if name in emissions
        else state._replace(is_mirrored=state.emissions is not None and not state.is_mirrored)
        for name, state in reversed(draft.states.items())
    }
    edges = [
        DraftEdge(turned(edge.target), turned(edge.source), probability, object())
        for edge, probability in zip(draft.edges, backwards.tolist(), strict=True)
    ]
    return Draft(draft.alphabet, states, edges, draft.parts)

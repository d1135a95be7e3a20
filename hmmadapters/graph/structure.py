"""The states and edges of a state graph, and the checks that report a mistake in them by name."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.edges import reachable
from ..core.errors import InvalidModel
from ..core.probabilities import check_totals, check_weights
from .durations import Duration

BEGIN, END = "begin", "end"


class State(NamedTuple):
    """What a named state is, apart from its edges and the values of its emissions."""

    name: str
    label: str
    length: int  # of what it emits at a time: 0 if silent, 3 for a codon
    order: int  # the symbols of context, if it emits one symbol
    emissions_of: int  # the first state that shares its emissions
    is_mirrored: bool  # whether it emits their reverse complement
    duration: Duration | None
    duration_of: int  # the first state that shares its duration


class TiedEdges(NamedTuple):
    """Edges between nodes. One node is both the begin, as a source, and the end, as a target.

    Edges with the same `ties` number share one probability; -1 is untied.
    """

    sources: Integers
    targets: Integers
    probabilities: Floats
    ties: Integers


def check_graph(states: Sequence[State], edges: TiedEdges) -> None:
    sources, targets, probabilities, _ = edges
    boundary, names = len(states), [repr(state.name) for state in states]
    as_source, as_target = [*names, repr(BEGIN)], [*names, repr(END)]

    def describe(edge: int) -> str:
        return f"the edge from {as_source[sources[edge]]} to {as_target[targets[edge]]}"

    if not any(state.length for state in states):
        raise InvalidModel("the model has no state that emits")
    check_weights(probabilities, describe)
    if boundary not in sources:
        raise InvalidModel(f"no edge leaves {BEGIN!r}: give some state a start probability")
    if (stuck := np.flatnonzero(np.bincount(sources) == 0)).size:
        raise InvalidModel(f"{names[stuck[0]]} is a dead end: no edge leaves it")
    check_totals(
        np.bincount(sources, probabilities).astype(np.float64), lambda state: f"the edges out of {as_source[state]}"
    )
    for state in sources[(sources == targets) & (sources < boundary)]:
        if states[state].duration is not None:
            raise InvalidModel(f"{names[state]} has a duration, which says how long it stays, so it cannot loop too")
    _check_silent_cycles(states, edges)
    at_boundary = np.arange(boundary + 1) == boundary
    if not (reached := reachable(at_boundary, sources, targets)).all():
        raise InvalidModel(f"no path leads from {BEGIN!r} to {names[reached.argmin()]}")
    if boundary in targets and not (reached := reachable(at_boundary, targets, sources)).all():
        raise InvalidModel(f"{names[reached.argmin()]} is a dead end: no path leads from it to {END!r}")
    _check_ties(edges, as_source, [describe(edge) for edge in np.flatnonzero(edges.ties >= 0).tolist()])


def _check_silent_cycles(states: Sequence[State], edges: TiedEdges) -> None:
    is_silent = np.array([not state.length for state in states] + [False])
    order = TopologicalSorter[int]()
    for edge in np.flatnonzero(is_silent[edges.sources] & is_silent[edges.targets]):
        order.add(int(edges.targets[edge]), int(edges.sources[edge]))
    try:
        order.prepare()
    except CycleError as error:
        cycle = " -> ".join(repr(states[state].name) for state in error.args[1])
        raise InvalidModel(f"silent states form a cycle, which emits nothing: {cycle}") from None


def _check_ties(edges: TiedEdges, names: list[str], descriptions: list[str]) -> None:
    sources, _, probabilities, ties = (each[edges.ties >= 0].tolist() for each in edges)
    ties_of: dict[int, list[int]] = {}
    for source, tie in sorted(zip(sources, ties, strict=True)):
        ties_of.setdefault(source, []).append(tie)
    kinds: dict[tuple[int, ...], int] = {}
    kind_of = {source: kinds.setdefault(tuple(own), source) for source, own in ties_of.items()}
    firsts: dict[int, int] = {}
    for edge, tie in enumerate(ties):
        first = firsts.setdefault(tie, edge)
        if probabilities[edge] != probabilities[first]:
            raise InvalidModel(f"{descriptions[edge]} is tied to {descriptions[first]}, but their probabilities differ")
        if kind_of[sources[edge]] != kind_of[sources[first]]:
            raise InvalidModel(
                f"{names[sources[edge]]} and {names[sources[first]]} share one tie, so they must share all their ties"
            )

"""Find the mistakes in a drawing's edges, and report them by state name."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from ..core.edges import reachable
from ..core.errors import InvalidModel
from ..core.probabilities import check_totals, check_weights
from .states import BEGIN, END, Arrows, State


def check_graph(states: Sequence[State], arrows: Arrows) -> None:
    sources, targets, probabilities, _ = arrows
    boundary, names = len(states), [repr(state.name) for state in states]
    as_source, as_target = [*names, repr(BEGIN)], [*names, repr(END)]

    def describe(arrow: int) -> str:
        return f"the edge from {as_source[sources[arrow]]} to {as_target[targets[arrow]]}"

    if not any(state.length for state in states):
        raise InvalidModel("the model has no state that emits")
    check_weights(probabilities, describe)
    if boundary not in sources:
        raise InvalidModel(f"no edge leaves {BEGIN!r}: give some state a start probability")
    if (stuck := np.setdiff1d(np.arange(boundary), sources)).size:
        raise InvalidModel(f"{names[stuck[0]]} is a dead end: no edge leaves it")
    check_totals(
        np.bincount(sources, probabilities).astype(np.float64), lambda state: f"the edges out of {as_source[state]}"
    )
    for state in sources[(sources == targets) & (sources < boundary)]:
        if states[state].duration is not None:
            raise InvalidModel(f"{names[state]} has a duration, which says how long it stays, so it cannot loop too")
    _check_silent_cycles(states, arrows)
    at_boundary = np.arange(boundary + 1) == boundary
    if not (reached := reachable(at_boundary, sources, targets)).all():
        raise InvalidModel(f"no path leads from {BEGIN!r} to {names[reached.argmin()]}")
    if boundary in targets and not (reached := reachable(at_boundary, targets, sources)).all():
        raise InvalidModel(f"{names[reached.argmin()]} is a dead end: no path leads from it to {END!r}")
    _check_ties(arrows, as_source, [describe(arrow) for arrow in np.flatnonzero(arrows.ties >= 0).tolist()])


def _check_silent_cycles(states: Sequence[State], arrows: Arrows) -> None:
    is_silent = np.array([not state.length for state in states] + [False])
    order = TopologicalSorter[int]()
    for arrow in np.flatnonzero(is_silent[arrows.sources] & is_silent[arrows.targets]):
        order.add(int(arrows.targets[arrow]), int(arrows.sources[arrow]))
    try:
        order.prepare()
    except CycleError as error:
        cycle = " -> ".join(repr(states[state].name) for state in error.args[1])
        raise InvalidModel(f"silent states form a cycle, which emits nothing: {cycle}") from None


def _check_ties(arrows: Arrows, names: list[str], descriptions: list[str]) -> None:
    sources, _, probabilities, ties = (each[arrows.ties >= 0].tolist() for each in arrows)
    ties_of: dict[int, list[int]] = {}
    for source, tie in sorted(zip(sources, ties, strict=True)):
        ties_of.setdefault(source, []).append(tie)
    firsts: dict[int, int] = {}
    for arrow, tie in enumerate(ties):
        first = firsts.setdefault(tie, arrow)
        if probabilities[arrow] != probabilities[first]:
            raise InvalidModel(
                f"{descriptions[arrow]} is tied to {descriptions[first]}, but their probabilities differ"
            )
        if ties_of[sources[arrow]] != ties_of[sources[first]]:
            raise InvalidModel(
                f"{names[sources[arrow]]} and {names[sources[first]]} share one tie, so they must share all their ties"
            )

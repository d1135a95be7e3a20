"""A state graph in the making. Names are not looked up yet, so that states and edges can come in any order."""

import difflib
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..core.alphabets import Alphabet
from ..core.errors import InvalidModel
from .durations import Duration
from .structure import BEGIN, END


@dataclass(eq=False)
class Shared:
    """Emissions or a duration. States that hold the same one of these are tied."""

    value: Any
    length: int = 1  # of the words, for emissions


class DraftState(NamedTuple):
    label: str | None
    emissions: Shared | str | None  # or the name of a state whose emissions it shares; None if silent
    is_mirrored: bool = False
    duration: Shared | str | None = None


class DraftEdge(NamedTuple):
    source: str
    target: str
    probability: float
    tie: object  # edges with equal ties share one probability


@dataclass
class Draft:
    alphabet: Alphabet | None
    states: dict[str, DraftState] = field(default_factory=dict)
    edges: list[DraftEdge] = field(default_factory=list)
    parts: set[str] = field(default_factory=set)  # the names under which other drafts were added

    def claim(self, name: str) -> None:
        if not isinstance(name, str) or not name:
            raise InvalidModel(f"a name must be non-empty text, not {name!r}")
        if name in (BEGIN, END):
            raise InvalidModel(f"{name!r} is where sequences {name}, so it cannot name a state")
        if name in self.states or name in self.parts:
            raise InvalidModel(f"two states are named {name!r}")

    def resolved(self) -> "Draft":
        """A copy whose edges join states, begin and end, and whose states hold what they share."""
        states = {name: self._followed(name) for name in self.states}
        edges = {}
        for edge in self.edges:
            place = f"the edge from {edge.source!r} to {edge.target!r}"
            if edge.source == END or edge.target == BEGIN:
                raise InvalidModel(f"{place}: nothing leaves {END!r} or enters {BEGIN!r}")
            source = f"{edge.source}.{END}" if edge.source in self.parts else edge.source
            target = f"{edge.target}.{BEGIN}" if edge.target in self.parts else edge.target
            for name in (source, target):
                if name not in (BEGIN, END):
                    check_known(name, self.states, place)
            if (source, target) in edges:
                raise InvalidModel(f"{place} is given twice")
            edges[source, target] = DraftEdge(source, target, edge.probability, edge.tie)
        return Draft(self.alphabet, states, list(edges.values()), set(self.parts))

    def _followed(self, name: str) -> DraftState:
        state = self.states[name]
        for what in ("emissions", "duration"):
            visited = [name]
            while isinstance(other := getattr(state, what), str):
                check_known(other, self.states, f"{name!r} shares the {what} of another state")
                if other in visited or getattr(self.states[other], what) is None:
                    raise InvalidModel(f"{name!r} shares the {what} of {other!r}, which has none of its own")
                visited.append(other)
                flips = what == "emissions" and self.states[other].is_mirrored
                state = state._replace(
                    **{what: getattr(self.states[other], what)}, is_mirrored=state.is_mirrored ^ flips
                )
        return state


def check_known(name: str, names: Collection[str], place: str) -> None:
    if name not in names:
        close = difflib.get_close_matches(str(name), names, n=1)
        raise InvalidModel(f"{place}: there is no state {name!r}" + (f"; is it {close[0]!r}?" if close else ""))


def shared_duration(duration: Duration | str | None) -> Shared | str | None:
    if duration is not None and not isinstance(duration, Duration | str):
        raise InvalidModel(f"a duration is a Minimum, NegativeBinomial, Empirical or a state's name, not {duration!r}")
    return Shared(duration) if isinstance(duration, Duration) else duration

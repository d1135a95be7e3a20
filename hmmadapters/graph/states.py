"""The states and edges of a drawing."""

from typing import NamedTuple

from ..core.arrays import Floats, Integers
from .durations import Duration

BEGIN, END = "begin", "end"


class State(NamedTuple):
    """What a drawn state is, apart from its edges and the values of its emissions."""

    name: str
    label: str
    length: int  # of what it emits at a time: 0 if silent, 3 for a codon
    order: int  # the symbols of context, if it emits one symbol
    emissions_of: int  # the first state that shares its emissions
    is_mirrored: bool  # whether it emits their reverse complement
    duration: Duration | None
    duration_of: int  # the first state that shares its duration


class Arrows(NamedTuple):
    """Edges between nodes. One node is both the begin, as a source, and the end, as a target.

    Edges with the same `ties` number share one probability; -1 is untied.
    """

    sources: Integers
    targets: Integers
    probabilities: Floats
    ties: Integers

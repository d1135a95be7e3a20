"""Put one sketch inside another, or turn it round for the reverse strand."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.alphabets import DNA, RNA
from ..core.errors import InvalidModel
from ..core.probabilities import normalised
from .assembling import drawing_of
from .sketch import Shared, Sketch, SketchedEdge, SketchedState, check_known
from .states import BEGIN, END


def include(whole: Sketch, part: Sketch, name: str, label: str | None, tied: bool) -> None:
    """The part's begin and end become silent states. Unless `tied`, it keeps only the ties within itself."""
    if part.alphabet != whole.alphabet:
        raise InvalidModel(f"{name!r} has the alphabet {part.alphabet!r}, but the model {whole.alphabet!r}")
    part, copies, ties = part.resolved(), dict[Shared, Shared](), defaultdict[object, object](object)

    def own(shared: Any) -> Any:
        return shared if tied or shared is None else copies.setdefault(shared, replace(shared))

    silent = SketchedState(None, None)
    states = {BEGIN: silent, **part.states, **({END: silent} if any(edge.target == END for edge in part.edges) else {})}
    for each in (name, *(f"{name}.{inner}" for inner in states)):
        whole.claim(each)
    whole.parts |= {name, *(f"{name}.{inner}" for inner in part.parts)}
    for inner, state in states.items():
        shared = {"emissions": own(state.emissions), "duration": own(state.duration)}
        whole.states[f"{name}.{inner}"] = state._replace(label=label or state.label, **shared)
    whole.edges += [
        SketchedEdge(f"{name}.{source}", f"{name}.{target}", probability, tie if tied else ties[tie])
        for source, target, probability, tie in part.edges
    ]


def mirror(sketch: Sketch, emissions: dict[str, Shared]) -> Sketch:
    """The sketch that gives each sequence's reverse complement the same probability. `emissions` replace some."""
    from scipy import sparse

    if sketch.alphabet not in (DNA, RNA):
        raise InvalidModel("only a model with the alphabet DNA or RNA has a reverse strand")
    sketch = sketch.resolved()
    drawing = drawing_of(sketch)
    (sources, targets, probabilities, _), boundary = drawing.arrows, len(sketch.states)
    if not probabilities[targets == boundary].any():
        raise InvalidModel(f"a model needs an edge to {END!r} to be mirrored, since that is where its mirror begins")
    for name in emissions:
        check_known(name, sketch.states, "the mirror's emissions")
    if contextual := [state.name for state in drawing.states if state.order and state.name not in emissions]:
        raise InvalidModel(
            f"{contextual[0]!r} depends on the symbols before it, which on the other strand lie ahead; "
            f"give its mirror a table of its own, with mirrored(emit={{{contextual[0]!r}: ...}})"
        )
    # Read backwards, a state is entered by each of its edges as often as that edge is used.
    inflows = sparse.csc_array((probabilities * (targets < boundary), (targets, sources)), (boundary + 1,) * 2)
    system = sparse.eye_array(boundary + 1, format="csc") - inflows
    uses = sparse.linalg.spsolve(system, np.arange(boundary + 1) == boundary).clip(0)[sources] * probabilities
    backwards = normalised(
        uses, np.bincount(targets, uses).astype(np.float64)[targets], 1 / np.bincount(targets)[targets]
    )

    def turned(name: str) -> str:
        """A part's begin and end change places, as the whole's do."""
        part, dot, last = name.rpartition(".")
        return part + dot + {BEGIN: END, END: BEGIN}.get(last, last) if not dot or part in sketch.parts else name

    states = {
        turned(name): state._replace(emissions=emissions[name], is_mirrored=False)
        if name in emissions
        else state._replace(is_mirrored=state.emissions is not None and not state.is_mirrored)
        for name, state in reversed(sketch.states.items())
    }
    edges = [
        SketchedEdge(turned(edge.target), turned(edge.source), probability, object())
        for edge, probability in zip(sketch.edges, backwards.tolist(), strict=True)
    ]
    return Sketch(sketch.alphabet, states, edges, sketch.parts)

"""Turn a finished sketch into a drawing, and that into a model."""

from collections import Counter
from typing import Any

import numpy as np

from ..core.alphabets import DNA, RNA
from ..core.errors import InvalidModel
from ..emissions.base import first_of_each
from ..spec.model import ModelSpec
from .drawing import Drawing
from .emissions import numeric_emissions
from .sketch import Sketch
from .states import Arrows, State
from .tables import reverse_complement


def drawing_of(sketch: Sketch) -> Drawing:
    """For a resolved sketch. It reports any mistake in the graph."""
    drawn: list[Any] = list(sketch.states.values())
    emissions_of, duration_of = (
        first_of_each(getattr(each, what) for each in drawn) for what in ("emissions", "duration")
    )
    states = []
    for name, state, first, first_duration in zip(sketch.states, drawn, emissions_of, duration_of, strict=True):
        length = state.emissions.length if state.emissions else 0
        order = state.emissions.value.ndim - 1 if length == 1 and _has_table(state) else 0
        if state.is_mirrored and (order or sketch.alphabet not in (DNA, RNA)):
            raise InvalidModel(f"{name!r} cannot be mirrored: that needs the alphabet DNA or RNA, and no context")
        is_mirrored, duration = state.is_mirrored != drawn[first].is_mirrored, state.duration and state.duration.value
        states.append(State(name, state.label or name, length, order, first, is_mirrored, duration, first_duration))
    indices, sizes = {name: index for index, name in enumerate(sketch.states)}, Counter(e.tie for e in sketch.edges)
    ties = {tie: number for number, tie in enumerate(tie for tie, size in sizes.items() if size > 1)}
    sources, targets = (
        np.array([indices.get(getattr(e, side), len(states)) for e in sketch.edges], np.int64)
        for side in ("source", "target")
    )
    probabilities = np.array([edge.probability for edge in sketch.edges], np.float64)
    return Drawing(
        states, Arrows(sources, targets, probabilities, np.array([ties.get(e.tie, -1) for e in sketch.edges]))
    )


def spec_of(sketch: Sketch, min_variance: Any, drop_tiny_routes: bool) -> ModelSpec:
    sketch = sketch.resolved()
    drawing = drawing_of(sketch)
    if not drop_tiny_routes:
        drawing.check_no_underflow()
    emitting: dict[str, Any] = {name: state for name, state in sketch.states.items() if state.emissions}
    shapes = {name: state.emissions.value.shape[-1] if _has_table(state) else None for name, state in emitting.items()}
    first = next(iter(emitting))
    if unlike := [name for name, shape in shapes.items() if shape != shapes[first]]:
        kinds = ["numbers" if shapes[name] is None else f"{shapes[name]} symbols" for name in (first, unlike[0])]
        raise InvalidModel(f"{first!r} emits {kinds[0]}, but {unlike[0]!r} {kinds[1]}")
    if shapes[first] is None:
        return drawing.compiled(
            numeric_emissions(list(emitting), [s.emissions for s in emitting.values()], min_variance)
        )
    if min_variance is not None:
        raise InvalidModel("min_variance goes with a Gaussian family")
    tables = {
        index: reverse_complement(own.emissions.value) if own.is_mirrored else own.emissions.value
        for index, state in enumerate(drawing.states)
        if state.emissions_of == index and (own := emitting.get(state.name))
    }
    return drawing.compiled(tables, sketch.alphabet)


def _has_table(state: Any) -> bool:
    return isinstance(state.emissions.value, np.ndarray)

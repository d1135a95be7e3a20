"""A pomegranate model's link to the drawing that it was compiled from."""

from typing import Any

import numpy as np
import torch

from ...graph.drawing import Drawing
from ...spec.model import ModelSpec
from .tensors import as_array


class DrawingHolder(torch.nn.Module):
    """Carries the drawn probabilities in `state_dict`: the compiled ones, summed over routes, do not determine them."""

    def __init__(self, drawing: Drawing) -> None:
        super().__init__()
        self.drawing = drawing

    def get_extra_state(self) -> torch.Tensor:
        return torch.tensor(self.drawing.probabilities)

    def set_extra_state(self, state: Any) -> None:
        if (probabilities := as_array(state).copy()).shape != self.drawing.probabilities.shape:
            raise RuntimeError("the state is that of a model with another drawing")
        self.drawing = self.drawing.with_probabilities(probabilities)


def held_drawing(model: Any) -> Drawing | None:
    holder = model._modules.get("drawn")
    return None if holder is None else holder.drawing


def with_current_drawing(model: Any, spec: ModelSpec) -> ModelSpec:
    """The spec with the model's drawing, unless an optimiser or an edit has since changed the chain."""
    if (drawing := held_drawing(model)) is None:
        return spec
    tolerance = -np.log(np.finfo(float).tiny) * 2 * torch.finfo(model.dtype).eps  # logs are what is rounded
    return spec.replace(drawing=drawing) if drawing.describes(spec, tolerance) else spec

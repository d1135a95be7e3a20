"""Group a model's states by their labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, index_type
from .model import ModelSpec


class Labelling:
    """A model's distinct labels, in the order of its states."""

    def __init__(self, spec: ModelSpec) -> None:
        indices = {label: index for index, label in enumerate(dict.fromkeys(spec.named.labels))}
        self.names = tuple(indices)
        self.of_drawn: Integers = np.array([indices[label] for label in spec.named.labels], index_type(len(indices)))
        self.of_state = self.of_drawn[spec.named.of_state]

    def lanes(self, table: NDArray[Any]) -> Floats:
        """Values for (positions, states), drawn or not, summed as (labels, positions)."""
        owners = self.of_state if table.shape[1] == len(self.of_state) else self.of_drawn
        if len(owners) == len(self.names):
            return np.ascontiguousarray(table.T)
        lanes = np.zeros((len(self.names), len(table)))
        for state, label in enumerate(owners.tolist()):
            lanes[label] += table[:, state]
        return lanes

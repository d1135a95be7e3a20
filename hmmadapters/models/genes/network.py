"""A small network that corrects scores. It runs on NumPy alone."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from .parameters import check_shapes


class Network(NamedTuple):
    """A perceptron with one hidden layer of rectifiers, over inputs that are squashed by arcsinh."""

    hidden: Floats  # (units, inputs)
    biases: Floats
    output: Floats  # (units + 2): of each unit, of the score that is corrected, and a constant

    def scores(self, inputs: Floats) -> Floats:
        """`inputs` has a column for each candidate. Its first row is the score that is corrected."""
        units = np.maximum(self.hidden @ np.arcsinh(inputs) + self.biases[:, None], 0)
        return np.asarray(self.output[:-2] @ units + self.output[-2] * inputs[0] + self.output[-1])

    def check(self, n_inputs: int) -> None:
        units = self.biases.size
        check_shapes(self, hidden=(units, n_inputs), biases=(units,), output=(units + 2,))


def averaged(networks: list[Network]) -> Network:
    """One wider network, whose score is the mean of theirs."""
    hidden, biases, outputs = (np.array(each) for each in zip(*networks, strict=True))
    output = np.append(outputs[:, :-2], outputs[:, -2:].sum(axis=0)) / len(networks)
    return Network(hidden.reshape(biases.size, -1), biases.ravel(), output)

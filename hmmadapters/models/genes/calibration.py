"""Correct a model's own scores and posteriors, which are too sure: by logistic regression, or by a small network."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats
from .parameters import check_shapes

_SUREST = 1e-9
_PRIOR_PRECISION = 1.0


def squashed_logits(posteriors: Floats) -> Floats:
    """The log-odds, damped where they are large: beyond a few nats, more of them say little."""
    bounded = np.clip(posteriors, _SUREST, 1 - _SUREST)
    return np.asarray(2 * np.arcsinh(np.log(bounded / (1 - bounded)) / 2))


def logistic(weights: Floats, features: Floats) -> Floats:
    """The first weight is the intercept. `features` has a row for each of the others."""
    return np.asarray(np.exp(-np.logaddexp(0, -weights[0] - weights[1:] @ features)))


def calibrated_posteriors(weights: Floats | None, posteriors: Floats) -> Floats:
    """By an intercept and a slope, if there are any."""
    return posteriors if weights is None else logistic(weights, squashed_logits(posteriors)[None])


def fit_logistic(features: Floats, right: NDArray[np.bool_], prior: Floats) -> Floats:
    """Logistic regression (Platt scaling) by Newton's method, with a normal prior around `prior`."""
    weights, rows = prior.astype(np.float64), np.vstack([np.ones(len(right)), features])
    for _ in range(25):
        chances = logistic(weights, features)
        curvature = (rows * chances * (1 - chances)) @ rows.T + _PRIOR_PRECISION * np.eye(len(weights))
        step = np.linalg.solve(curvature, rows @ (right - chances) - _PRIOR_PRECISION * (weights - prior))
        weights += step / max(1, abs(step).max())
    return weights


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

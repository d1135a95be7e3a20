"""Turn a model's own posteriors, which are too sure, into the chance that a call is right."""

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats

_SUREST = 1e-9
_PRIOR_PRECISION = 1.0


def squashed_logits(posteriors: Floats) -> Floats:
    """The log-odds, damped where they are large: beyond a few nats, more of them say little."""
    bounded = np.clip(posteriors, _SUREST, 1 - _SUREST)
    return np.asarray(2 * np.arcsinh(np.log(bounded / (1 - bounded)) / 2))


def logistic(weights: Floats, features: Floats) -> Floats:
    """The first weight is the intercept. `features` has a row for each of the others."""
    return np.asarray(np.exp(-np.logaddexp(0, -weights[0] - weights[1:] @ features)))


def fit_logistic(features: Floats, right: NDArray[np.bool_], prior: Floats) -> Floats:
    """Logistic regression (Platt scaling) by Newton's method, with a normal prior around `prior`."""
    weights, rows = prior.astype(np.float64), np.vstack([np.ones(len(right)), features])
    for _ in range(25):
        chances = logistic(weights, features)
        curvature = (rows * chances * (1 - chances)) @ rows.T + _PRIOR_PRECISION * np.eye(len(weights))
        step = np.linalg.solve(curvature, rows @ (right - chances) - _PRIOR_PRECISION * (weights - prior))
        weights += step / max(1, abs(step).max())
    return weights

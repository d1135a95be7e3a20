"""The values that a parameter may take, and the link function that maps them onto the whole real line."""

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, log
from ..core.probabilities import normalised

Mask = NDArray[np.bool_]

LARGEST = 1e100  # of a value or a mean, so that sums of squares cannot overflow
_LARGEST_LOG = float(np.log(LARGEST))
_LARGEST_LOGIT = 36.0  # beyond it a probability rounds to 1, where training would have to leave it
_MARGIN = 1e-6


class Constraint:
    """Any real number, with the identity link. The other constraints override this one."""

    rule = f"a number within ±{LARGEST:g}"
    default = 0.0

    def holds(self, values: Floats) -> Mask:
        return np.abs(values) <= LARGEST

    def link(self, values: Floats) -> Floats:
        return values

    def inverse(self, links: Floats) -> Floats:
        return links

    def is_estimated(self, values: Floats) -> Mask:
        """False on the boundary: a zero is part of a model's structure, and training leaves it alone."""
        return np.ones(values.shape, bool)

    def is_free(self, values: Floats) -> Mask:
        """The estimated values, less any that the others determine."""
        return self.is_estimated(values)

    def interior(self, values: Floats) -> Floats:
        """The nearest values that are off the boundary."""
        return values


class _Angle(Constraint):
    rule = "an angle in radians, within ±2 pi"

    def holds(self, values: Floats) -> Mask:
        return np.abs(values) <= 2 * np.pi

    def inverse(self, links: Floats) -> Floats:
        return np.where(np.abs(links) <= np.pi, links, (links + np.pi) % (2 * np.pi) - np.pi)


class _Positive(Constraint):
    rule, default = "a finite number above 0", 1.0

    def holds(self, values: Floats) -> Mask:
        return (values > 0) & (values < np.inf)

    def link(self, values: Floats) -> Floats:
        return log(values)

    def inverse(self, links: Floats) -> Floats:
        return np.where(links == -np.inf, 0.0, np.exp(np.clip(links, -3 * _LARGEST_LOG, 3 * _LARGEST_LOG)))


class _NonNegative(_Positive):
    rule = "a finite number of at least 0"

    def holds(self, values: Floats) -> Mask:
        return (values >= 0) & (values < np.inf)

    def is_estimated(self, values: Floats) -> Mask:
        return values > 0

    def interior(self, values: Floats) -> Floats:
        return values.clip(_MARGIN)


class _Probability(Constraint):
    rule, default = "between 0 and 1", 0.5

    def holds(self, values: Floats) -> Mask:
        return (values >= 0) & (values <= 1)

    def link(self, values: Floats) -> Floats:
        return log(values) - log(1 - values)

    def inverse(self, links: Floats) -> Floats:
        inside = 1 / (1 + np.exp(-np.clip(links, -_LARGEST_LOG, _LARGEST_LOGIT)))
        return np.where(np.isinf(links), links > 0, inside)

    def is_estimated(self, values: Floats) -> Mask:
        return (values > 0) & (values < 1)

    def interior(self, values: Floats) -> Floats:
        return values.clip(_MARGIN, 1 - _MARGIN)


class _Proportion(_Probability):
    rule = "above 0 and below 1"

    def holds(self, values: Floats) -> Mask:
        return self.is_estimated(values)


class _Simplex(_NonNegative):
    """Probabilities that sum to 1 along the last axis. The largest is the reference of a multinomial logit."""

    def inverse(self, links: Floats) -> Floats:
        top = links.max(-1, keepdims=True)
        weights = super().inverse(links - np.where(top > -np.inf, top, 0.0))
        return normalised(weights, weights.sum(-1, keepdims=True), weights)

    def is_estimated(self, values: Floats) -> Mask:
        return (values > 0) & (np.count_nonzero(values, axis=-1, keepdims=True) > 1)

    def is_free(self, values: Floats) -> Mask:
        return (values > 0) & (np.arange(values.shape[-1]) != values.argmax(-1, keepdims=True))

    def interior(self, values: Floats) -> Floats:
        return (1 - _MARGIN) * values + _MARGIN / values.shape[-1]


class _PositiveDefinite(Constraint):
    """Covariance matrices on the last two axes, by the log-Cholesky parametrisation (Pinheiro and Bates 1996)."""

    def link(self, values: Floats) -> Floats:
        factors = np.linalg.cholesky(values)
        return np.where(np.eye(values.shape[-1], dtype=bool), log(np.abs(factors)), factors)

    def inverse(self, links: Floats) -> Floats:
        factors = np.where(np.eye(links.shape[-1], dtype=bool), POSITIVE.inverse(links), links)
        return factors @ factors.mT

    def is_estimated(self, values: Floats) -> Mask:
        return np.broadcast_to(np.tri(values.shape[-1], dtype=bool), values.shape)


REAL, ANGLE, POSITIVE, NON_NEGATIVE = Constraint(), _Angle(), _Positive(), _NonNegative()
PROBABILITY, PROPORTION, SIMPLEX, POSITIVE_DEFINITE = _Probability(), _Proportion(), _Simplex(), _PositiveDefinite()

CONSTRAINTS = {
    "real": REAL,
    "angle": ANGLE,
    "positive": POSITIVE,
    "nonnegative": NON_NEGATIVE,
    "probability": PROBABILITY,
    "proportion": PROPORTION,
    "simplex": SIMPLEX,
    "positive definite": POSITIVE_DEFINITE,
}

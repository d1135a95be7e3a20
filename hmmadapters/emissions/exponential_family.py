"""Continuous families whose log density is linear in a few statistics of a value. One kernel serves them all."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.arrays import Floats
from .arguments import rounding_variance
from .base import Emissions, Limits, Parameters
from .density import Density

_SHARPEST = 1e8  # the largest shape or concentration that training reaches: beyond it, the kernel would lose digits
_NEWTON_STEPS = 6
_BELOW_ONE = 1 - np.finfo(float).epsneg
_TINY = np.finfo(float).tiny


class _ExponentialFamily(Emissions, ABC):
    """log density = sum(slopes * statistics) + constant."""

    @abstractmethod
    def sufficient(self, x: Floats) -> list[Floats]:
        """The statistics of each value."""

    @abstractmethod
    def natural(self, *args: Any, **parameters: Any) -> tuple[list[Floats], Floats]:
        """The slopes and the constant."""

    @abstractmethod
    def scores_of(self, statistics: list[Floats], /, *args: Any, **parameters: Any) -> Parameters:
        """`scores`, from the statistics. They are linear in them, so the statistics' means give the mean scores."""

    @abstractmethod
    def matching(self, means: list[Floats]) -> Parameters:
        """The maximum-likelihood parameters, from the means of the statistics."""

    def log_density(self, x: Floats, /, **parameters: Floats) -> Floats:
        return self._linear(self.sufficient(x), parameters)

    def _linear(self, statistics: list[Floats], parameters: Parameters) -> Floats:
        slopes, constant = self.natural(**parameters)
        return sum((slope * each for slope, each in zip(slopes, statistics, strict=True)), constant)

    def scores(self, x: Floats, /, **parameters: Floats) -> Parameters:
        return self.scores_of(self.sufficient(x), **parameters)

    def initial(self, x: Floats) -> Mapping[str, ArrayLike]:
        with np.errstate(all="ignore"):
            found = self.matching([each.mean() for each in self.sufficient(x)])
        return {key: each if np.isfinite(each) else self.constraint(key).default for key, each in found.items()}

    def density(self) -> Density:
        if not self.is_plain:
            return super().density()
        from .densities import linear

        return linear(lambda values: self.sufficient(np.asarray(values, np.float64)), *self.natural(**self.parameters))

    def _means(self, statistics: Any) -> tuple[Floats, list[Floats]]:
        """The weight behind each state's feature, and the means of its statistics."""
        width = self.n_responses
        return statistics.counts[:, :width], np.hsplit(statistics.means, statistics.means.shape[1] // width)

    def link_gradients(self, statistics: Any) -> Parameters:
        if not self.is_plain:
            return super().link_gradients(statistics)
        counts, means = self._means(statistics)
        return {key: counts * each for key, each in self.scores_of(means, **self.parameters).items()}

    def reestimated(self, statistics: Any, pseudocount: Any) -> Emissions:
        if not self.is_plain:
            return super().reestimated(statistics, pseudocount)
        counts, means = self._means(statistics.pooled(self.ties))
        with np.errstate(all="ignore"):
            new = self.matching(means)
            new |= {key: np.clip(new[key], *limits) for key, limits in self.limits().items()}
            gains = self._linear(means, new) >= self._linear(means, self.parameters)
        is_better = gains & (counts > _TINY)  # not so at the cap, or without data
        for key, values in new.items():
            is_better &= self.constraint(key).holds(values)
        return self.with_parameters({key: np.where(is_better, new[key], old) for key, old in self.parameters.items()})


class ExponentialEmissions(_ExponentialFamily):
    """Waiting times with a `rate`, which is one over their mean. The arguments are as for `Emissions`."""

    name, constraints, support = "exponential", {"rate": "positive"}, "nonnegative"

    def sufficient(self, x: Floats) -> list[Floats]:
        return [x]

    def natural(self, rate: Floats) -> tuple[list[Floats], Floats]:
        return [-rate], np.log(rate)

    def scores_of(self, statistics: list[Floats], /, rate: Floats) -> Parameters:
        return {"rate": 1 - rate * statistics[0]}

    def matching(self, means: list[Floats]) -> Parameters:
        return {"rate": 1 / means[0]}

    def rounding_bounds(self, x: Floats) -> Limits:
        return {"rate": (0, rounding_variance(x) ** -0.5)}

    def cdf(self, x: Floats, /, rate: Floats) -> Floats:
        return -np.expm1(-rate * x)

    def random(self, rng: np.random.Generator, /, rate: Floats) -> NDArray[Any]:
        return rng.exponential(1 / rate)


class GammaEmissions(_ExponentialFamily):
    """Positive values with a `mean` and a standard deviation, `sd`. The shape is (mean / sd)**2."""

    name, constraints, support = "gamma", {"mean": "positive", "sd": "positive"}, "positive"

    def sufficient(self, x: Floats) -> list[Floats]:
        return [x, np.log(x)]

    def natural(self, mean: Floats, sd: Floats) -> tuple[list[Floats], Floats]:
        from scipy.special import gammaln

        shape = (mean / sd) ** 2
        return [-shape / mean, shape - 1], shape * np.log(shape / mean) - gammaln(shape)

    def scores_of(self, statistics: list[Floats], /, mean: Floats, sd: Floats) -> Parameters:
        from scipy.special import digamma

        (x, log_x), shape = statistics, (mean / sd) ** 2
        in_rate, in_shape = shape * (1 - x / mean), shape * (np.log(shape / mean) - digamma(shape) + log_x)
        return {"mean": 2 * in_shape + in_rate, "sd": -2 * (in_shape + in_rate)}

    def matching(self, means: list[Floats]) -> Parameters:
        """Newton's method in 1 / shape (Minka 2002, "Estimating a Gamma distribution")."""
        from scipy.special import digamma, zeta

        gap = np.maximum(np.log(means[0]) - means[1], 0.5 / _SHARPEST)
        shape = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
        for _ in range(_NEWTON_STEPS // 2):
            shape = 1 / (1 / shape + (np.log(shape) - digamma(shape) - gap) / (shape - shape**2 * zeta(2, shape)))
        return {"mean": means[0], "sd": means[0] / np.sqrt(shape)}

    def rounding_bounds(self, x: Floats) -> Limits:
        return {"sd": (rounding_variance(x) ** 0.5, np.inf)}

    def cdf(self, x: Floats, /, mean: Floats, sd: Floats) -> Floats:
        from scipy.special import gammainc

        return gammainc((mean / sd) ** 2, x * mean / sd**2)

    def random(self, rng: np.random.Generator, /, mean: Floats, sd: Floats) -> NDArray[Any]:
        return rng.gamma((mean / sd) ** 2, sd**2 / mean).clip(_TINY)


class BetaEmissions(_ExponentialFamily):
    """Proportions with a `mean` and a `concentration`: the usual shapes are mean and 1 - mean times that."""

    name, constraints, support = "beta", {"mean": "proportion", "concentration": "positive"}, "proportion"

    def sufficient(self, x: Floats) -> list[Floats]:
        return [np.log(x), np.log1p(-x)]

    def natural(self, mean: Floats, concentration: Floats) -> tuple[list[Floats], Floats]:
        from scipy.special import betaln

        a, b = mean * concentration, (1 - mean) * concentration
        return [a - 1, b - 1], -betaln(a, b)

    def scores_of(self, statistics: list[Floats], /, mean: Floats, concentration: Floats) -> Parameters:
        from scipy.special import digamma

        shapes = mean * concentration, (1 - mean) * concentration
        in_a, in_b = (
            shape * (each - digamma(shape) + digamma(concentration))
            for shape, each in zip(shapes, statistics, strict=True)
        )
        return {"mean": (1 - mean) * in_a - mean * in_b, "concentration": in_a + in_b}

    def matching(self, means: list[Floats]) -> Parameters:
        """Newton's method, from the approximation in the geometric means (Johnson, Kotz and Balakrishnan 1995)."""
        from scipy.special import digamma, zeta

        logs = np.array(means)
        shapes = 0.5 + np.exp(logs) / np.maximum(2 - 2 * np.exp(logs).sum(0), 1 / _SHARPEST)
        for _ in range(3 * _NEWTON_STEPS):
            slopes, curvatures = logs - digamma(shapes) + digamma(shapes.sum(0)), zeta(2, shapes)
            coupling = (slopes / curvatures).sum(0) / (1 / zeta(2, shapes.sum(0)) - (1 / curvatures).sum(0))
            shapes, before = np.clip(shapes + (slopes + coupling) / curvatures, shapes / 4, _SHARPEST), shapes
            if not np.any(np.abs(shapes - before) > 1e-9 * before):
                break
        return {"mean": shapes[0] / shapes.sum(0), "concentration": shapes.sum(0)}

    def rounding_bounds(self, x: Floats) -> Limits:
        return {"concentration": (0, 0.25 / rounding_variance(x))}

    def cdf(self, x: Floats, /, mean: Floats, concentration: Floats) -> Floats:
        from scipy.special import betainc

        return betainc(mean * concentration, (1 - mean) * concentration, x)

    def random(self, rng: np.random.Generator, /, mean: Floats, concentration: Floats) -> NDArray[Any]:
        return rng.beta(mean * concentration, (1 - mean) * concentration).clip(_TINY, _BELOW_ONE)


class VonMisesEmissions(_ExponentialFamily):
    """Angles in radians, with a `mean` direction and a `concentration`."""

    name, constraints, support = "von_mises", {"mean": "angle", "concentration": "positive"}, "angle"

    def sufficient(self, x: Floats) -> list[Floats]:
        tangents = np.tan(x / 2)  # one transcendental function in place of two
        scale = 2 / (1 + tangents * tangents)
        return [scale - 1, scale * tangents]

    def natural(self, mean: Floats, concentration: Floats) -> tuple[list[Floats], Floats]:
        from scipy.special import i0e

        slopes = [concentration * np.cos(mean), concentration * np.sin(mean)]
        return slopes, -concentration - np.log(2 * np.pi * i0e(concentration))

    def scores_of(self, statistics: list[Floats], /, mean: Floats, concentration: Floats) -> Parameters:
        (cosines, sines), along, across = statistics, np.cos(mean), np.sin(mean)
        return {
            "mean": concentration * (sines * along - cosines * across),
            "concentration": concentration * (cosines * along + sines * across - _resultant(concentration)),
        }

    def matching(self, means: list[Floats]) -> Parameters:
        """Newton's method, from the approximation of Banerjee, Dhillon, Ghosh and Sra (2005)."""
        length = np.clip(np.hypot(*means), 1e-12, 1 - 0.5 / _SHARPEST)
        concentration = length * (2 - length**2) / (1 - length**2)
        for _ in range(_NEWTON_STEPS - 2):
            found = _resultant(concentration)
            slope = np.where(concentration < 1e4, 1 - found**2 - found / concentration, 0.5 / concentration**2)
            concentration = concentration + (length - found) / slope
        return {"mean": np.arctan2(means[1], means[0]), "concentration": concentration}

    def rounding_bounds(self, x: Floats) -> Limits:
        return {"concentration": (0, 1 / rounding_variance(x))}

    def cdf(self, x: Floats, /, mean: Floats, concentration: Floats) -> Floats:
        """From -pi."""
        from scipy.stats import vonmises

        x = self.constraint("mean").inverse(x)
        return vonmises.cdf(x, concentration, mean) - vonmises.cdf(-np.pi, concentration, mean)

    def random(self, rng: np.random.Generator, /, mean: Floats, concentration: Floats) -> NDArray[Any]:
        return rng.vonmises(mean, concentration)


def _resultant(concentration: Floats) -> Floats:
    """The mean cosine of a von Mises angle about its mean."""
    from scipy.special import i0e, i1e

    return i1e(concentration) / i0e(concentration)

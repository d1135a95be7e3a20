"""Independent tracks of counts, or of marks that are present or absent."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.arrays import Floats, log
from ..core.probabilities import normalised
from .arguments import by_feature, require
from .base import Emissions, Parameters
from .columns import LARGEST_COUNT
from .density import Density, Moments
from .parameters import weighted_logs


class _Tracks(Emissions):
    """Independent features with one parameter, which is their mean."""

    def link_gradients(self, statistics: Moments) -> Parameters:
        return {key: statistics.counts * (statistics.means - each) for key, each in self.parameters.items()}

    def displayed(self) -> dict[str, tuple[str, Floats]]:
        return {key: (key, each) for key, each in self.parameters.items()}

    def brief(self, state: int) -> list[str]:
        return [line.replace("rates", "rate").replace("probabilities", "P(1)") for line in super().brief(state)]


class PoissonEmissions(_Tracks):
    """Independent Poisson counts.

    Args:
        rates: the mean counts, as (states,) or (states, features). A rate of 0 emits only 0.
        ties, feature_names: as for `Emissions`.
    """

    name, constraints, support = "poisson", {"rates": "nonnegative"}, "count"
    titles = {"rates": "rate"}
    rates: Floats

    def __init__(
        self, rates: ArrayLike, *, ties: Sequence[int] | None = None, feature_names: Sequence[str] | None = None
    ) -> None:
        rates = by_feature(rates, "rates")
        self._set_up({"rates": rates}, rates.shape[1], ties, feature_names)

    def check(self, state_names: Sequence[str], check_sums: bool) -> None:
        valid = (self.rates >= 0) & (self.rates <= LARGEST_COUNT)
        require(valid, self.rates, "rate", list(map(repr, state_names)), "a number from 0 to 2**53")

    def log_density(self, x: Floats, /, rates: Floats) -> Floats:
        from scipy.special import gammaln, xlogy

        return xlogy(x, rates) - rates - gammaln(x + 1)

    def scores(self, x: Floats, /, rates: Floats) -> Parameters:
        return {"rates": x - rates}

    def cdf(self, x: Floats, /, rates: Floats) -> Floats:
        from scipy.special import pdtr

        return np.where(x < 0, 0.0, pdtr(x, rates))

    def random(self, rng: np.random.Generator, /, rates: Floats) -> NDArray[Any]:
        return rng.poisson(rates)

    def density(self) -> Density:
        from . import kernels
        from .densities import Independent

        return Independent(kernels.poisson, [self.rates, log(self.rates)], kernels.poisson_shared)

    def reestimated(self, statistics: Moments, pseudocount: Any) -> "PoissonEmissions":
        pooled = statistics.pooled(self.ties)
        return self.with_parameters({"rates": np.where(pooled.counts > 0, pooled.means, self.rates)})

    @classmethod
    def flat(cls, values: Floats, n_states: int) -> Emissions:
        return cls(np.ones((n_states, values.shape[1])))


class BernoulliEmissions(_Tracks):
    """Independent tracks of 0 and 1.

    Args:
        probabilities: P(1), as (states,) or (states, features).
        ties, feature_names: as for `Emissions`.
    """

    name, constraints, support = "bernoulli", {"probabilities": "probability"}, "binary"
    titles = {"probabilities": "probability"}
    probabilities: Floats

    def __init__(
        self, probabilities: ArrayLike, *, ties: Sequence[int] | None = None, feature_names: Sequence[str] | None = None
    ) -> None:
        probabilities = by_feature(probabilities, "probabilities")
        self._set_up({"probabilities": probabilities}, probabilities.shape[1], ties, feature_names)

    @property
    def has_binary_tracks(self) -> bool:
        return True

    def log_density(self, x: Floats, /, probabilities: Floats) -> Floats:
        return np.where(x > 0, log(probabilities), np.log1p(-probabilities))

    def scores(self, x: Floats, /, probabilities: Floats) -> Parameters:
        return {"probabilities": x - probabilities}

    def cdf(self, x: Floats, /, probabilities: Floats) -> Floats:
        return np.where(x < 0, 0.0, np.where(x < 1, 1 - probabilities, 1.0))

    def random(self, rng: np.random.Generator, /, probabilities: Floats) -> NDArray[Any]:
        return (rng.random(probabilities.shape) < probabilities).astype(np.int8)

    def density(self) -> Density:
        from . import kernels
        from .densities import Independent

        with np.errstate(divide="ignore"):
            return Independent(kernels.bernoulli, [np.log1p(-self.probabilities), np.log(self.probabilities)])

    def reestimated(self, statistics: Moments, pseudocount: Any) -> "BernoulliEmissions":
        old, (_, counts, means, _) = self.probabilities, statistics.pooled(self.ties)
        ones = counts * means.clip(0, 1) + pseudocount * (old > 0)
        zeros = counts * (1 - means.clip(0, 1)) + pseudocount * (old < 1)
        return self.with_parameters({"probabilities": normalised(ones, (ones + zeros) * (counts > 0), old)})

    @property
    def pseudocount_shape(self) -> tuple[int, ...]:
        return self.probabilities.shape

    def log_prior(self, pseudocount: Any) -> float:
        return sum(weighted_logs(pseudocount, each, self.ties) for each in (self.probabilities, 1 - self.probabilities))

    @classmethod
    def flat(cls, values: Floats, n_states: int) -> Emissions:
        return cls(np.full((n_states, values.shape[1]), 0.5))

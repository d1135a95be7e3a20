"""Independent tracks of counts, or of marks that are present or absent."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.arrays import Integers
from ..core.probabilities import normalised
from .moments import Moments
from .numeric import NumericEmissions, by_feature, require

LARGEST_COUNT = 2.0**53  # beyond it, float64 skips whole numbers


class PoissonEmissions(NumericEmissions):
    """Independent Poisson counts.

    Args:
        rates: the mean counts, as (states,) or (states, features). A rate of 0 emits only 0.
        ties: for each state, the first state that shares its emissions.
    """

    name, parameter_names, support = "poisson", ("rates",), "a whole number from 0 to 2**53"

    def __init__(self, rates: ArrayLike, *, ties: Sequence[int] | None = None) -> None:
        self.rates = by_feature(rates, "rates")
        super().__init__(len(self.rates), self.rates.shape[1], ties)

    def check(self, state_names: Sequence[str], check_sums: bool) -> None:
        valid = (self.rates >= 0) & (self.rates <= LARGEST_COUNT)
        require(valid, self.rates, "rate", list(map(repr, state_names)), "a number from 0 to 2**53")

    def _outside_support(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        outside = (values < 0) | (values > np.float64(LARGEST_COUNT))
        return outside | (values > np.floor(values)) if values.dtype.kind == "f" else outside

    def reestimated(self, tally: Moments, pseudocount: float) -> "PoissonEmissions":
        pooled = tally.pooled(self.ties)
        return PoissonEmissions(np.where(pooled.counts > 0, pooled.means, self.rates), ties=self.ties)

    def sample(self, path: Integers, rng: np.random.Generator) -> NDArray[Any]:
        return rng.poisson(self.rates[path])


class BernoulliEmissions(NumericEmissions):
    """Independent tracks of 0 and 1.

    Args:
        probabilities: P(1), as (states,) or (states, features).
        ties: for each state, the first state that shares its emissions.
    """

    name, parameter_names, support = "bernoulli", ("probabilities",), "0 or 1"

    def __init__(self, probabilities: ArrayLike, *, ties: Sequence[int] | None = None) -> None:
        self.probabilities = by_feature(probabilities, "probabilities")
        super().__init__(len(self.probabilities), self.probabilities.shape[1], ties)

    def check(self, state_names: Sequence[str], check_sums: bool) -> None:
        valid = (self.probabilities >= 0) & (self.probabilities <= 1)
        require(valid, self.probabilities, "probability", list(map(repr, state_names)), "between 0 and 1")

    def _outside_support(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        return (values != 0) & (values != 1) & (values == values)

    def reestimated(self, tally: Moments, pseudocount: float) -> "BernoulliEmissions":
        old, (_, counts, means, _) = self.probabilities, tally.pooled(self.ties)
        ones = counts * means.clip(0, 1) + pseudocount * (old > 0)
        zeros = counts * (1 - means.clip(0, 1)) + pseudocount * (old < 1)
        return BernoulliEmissions(normalised(ones, (ones + zeros) * (counts > 0), old), ties=self.ties)

    def sample(self, path: Integers, rng: np.random.Generator) -> NDArray[Any]:
        return (rng.random((len(path), self.n_features)) < self.probabilities[path]).astype(np.int8)

"""Families of counts: marks that are present or absent, Poisson's, wider ones, and successes out of some trials."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.arrays import Floats, log
from ..core.errors import InvalidModel
from ..core.probabilities import normalised
from .arguments import by_feature, require
from .base import Emissions, Parameters
from .columns import LARGEST_COUNT, SUPPORTS
from .density import Density, Moments
from .parameters import weighted_logs
from .special import log_choose, log_multiset, log_rising, log_rising_slope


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


class NegativeBinomialEmissions(Emissions):
    """Counts with a `mean`, and the variance mean + mean**2 / `size`. The arguments are as for `Emissions`."""

    name, constraints, support = "negative_binomial", {"mean": "positive", "size": "positive"}, "count"

    def log_density(self, x: Floats, /, mean: Floats, size: Floats) -> Floats:
        return log_multiset(size, x) + x * np.log(mean) - (size + x) * np.log1p(mean / size)

    def log_density_of_links(self, x: Floats, links: Parameters, arguments: dict[str, Any]) -> Floats:
        if links.keys() != {"mean"} or len(x) > 1:
            return super().log_density_of_links(x, links, arguments)
        from .kernels import add_negative_binomial

        size = arguments["size"]
        logs = log_multiset(size, x)
        add_negative_binomial()(x.copy(), links["mean"][:, 0], size.ravel().copy(), logs[:, 0])
        return logs

    def scores(self, x: Floats, /, mean: Floats, size: Floats) -> Parameters:
        share = mean / (size + mean)
        in_size = log_rising_slope(size, x) + (size + x) * share - size * np.log1p(mean / size)
        return {"mean": x - (size + x) * share, "size": in_size}

    def cdf(self, x: Floats, /, mean: Floats, size: Floats) -> Floats:
        from scipy.special import betaincc

        return np.where(x < 0, 0.0, betaincc(x + 1, size, mean / (size + mean)))

    def random(self, rng: np.random.Generator, /, mean: Floats, size: Floats) -> NDArray[Any]:
        return rng.poisson(rng.gamma(size, mean / size))

    def initial(self, x: Floats) -> Mapping[str, ArrayLike]:
        mean = x.mean() or 0.5 / len(x)
        return {"mean": mean, "size": mean**2 / max(x.var() - mean, mean / 10)}


class _Successes(Emissions):
    """Counts out of `trials`: a whole number, or the name of a column that gives one for each position."""

    support = "count"

    def __init__(self, *values: ArrayLike, trials: int | str, **arguments: Any) -> None:
        if not isinstance(trials, str) and not (isinstance(trials, Integral) and trials > 0):
            raise InvalidModel(f"trials must be a whole number above 0 or the name of a column, not {trials!r:.60}")
        self.trials = trials if isinstance(trials, str) else int(trials)
        self.covariates = (trials,) if isinstance(trials, str) else ()
        super().__init__(*values, **arguments)

    def check_values(self, values: NDArray[Any]) -> None:
        super().check_values(values)
        trials, is_count = values[:, -1:] if isinstance(self.trials, str) else self.trials, SUPPORTS["count"]
        self.refuse(is_count.excludes(values), values, is_count.rule)
        self.refuse(values > trials, values, "at most the number of trials")

    def arguments(self, covariates: Mapping[str, Floats]) -> dict[str, Any]:
        trials = covariates[self.trials][None] if isinstance(self.trials, str) else np.full((1, 1), float(self.trials))
        return super().arguments(covariates) | {"trials": trials}

    def coordinates(self, values: NDArray[Any]) -> Floats:
        x, arguments = self.unpacked(values)
        return np.arcsin(np.sqrt((x + 0.375) / (arguments["trials"] + 0.75))).T * 4  # Anscombe's transform

    @classmethod
    def flat(cls, values: Floats, n_states: int, trials: int | str | None = None) -> Emissions:
        if trials is None:
            raise InvalidModel(f"give the number of trials, or their column, as in '{cls.name}(trials=depth)'")
        start = np.full((n_states, values.shape[1] - isinstance(trials, str)), 0.5)
        return cls(start, *[10.0] * (len(cls.constraints) - 1), trials=trials)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"trials": self.trials}


class BinomialEmissions(_Successes):
    """Successes out of `trials`, each with a `probability`. `trials` is a whole number or the name of a column."""

    name, constraints = "binomial", {"probability": "probability"}
    probability: Floats

    def log_density(self, x: Floats, /, probability: Floats, trials: Floats) -> Floats:
        failures = np.where(x < trials, (trials - x) * np.log1p(-probability), 0.0)
        return log_choose(trials, x) + np.where(x > 0, x * np.log(probability), 0.0) + failures

    def scores(self, x: Floats, /, probability: Floats, trials: Floats) -> Parameters:
        return {"probability": x - trials * probability}

    def cdf(self, x: Floats, /, probability: Floats, trials: Floats) -> Floats:
        from scipy.special import betaincc

        return np.where(x < 0, 0.0, np.where(x < trials, betaincc(x + 1, trials - x, probability), 1.0))

    def random(self, rng: np.random.Generator, /, probability: Floats, trials: Floats) -> NDArray[Any]:
        return rng.binomial(trials.astype(np.int64), probability)

    def density(self) -> Density:
        if self.n_features == 1 or not self.is_plain:  # one fixed number of trials has a table
            return super().density()
        from . import kernels
        from .densities import Independent

        def outcomes(values: NDArray[Any]) -> Floats:
            """The successes, the failures, and minus the trials, which `binomial_shared` tells by their sign."""
            x = np.asarray(values[:, : self.n_responses], np.float64)
            minus_trials = 0 * x - (values[:, -1:] if isinstance(self.trials, str) else self.trials)
            return np.hstack([x, -minus_trials - x, minus_trials])

        with np.errstate(divide="ignore"):
            slopes = np.hstack([np.log(self.probability), np.log1p(-self.probability), 0 * self.probability])
        rows, weighted = [slopes, np.zeros_like(slopes)], super().density()
        return Independent(kernels.linear, rows, kernels.binomial_shared, transform=outcomes, statistics_of=weighted)


class BetaBinomialEmissions(_Successes):
    """Binomial counts whose chance is beta distributed at each position, with a mean and a `concentration`, a + b."""

    name, constraints = "beta_binomial", {"probability": "proportion", "concentration": "positive"}

    def log_density(self, x: Floats, /, probability: Floats, concentration: Floats, trials: Floats) -> Floats:
        a, b = probability * concentration, (1 - probability) * concentration
        binomial = log_choose(trials, x) + x * np.log(probability) + (trials - x) * np.log1p(-probability)
        return binomial + log_rising(a, x) + log_rising(b, trials - x) - log_rising(concentration, trials)

    def scores(self, x: Floats, /, probability: Floats, concentration: Floats, trials: Floats) -> Parameters:
        in_a = log_rising_slope(probability * concentration, x)
        in_b = log_rising_slope((1 - probability) * concentration, trials - x)
        return {
            "probability": x - trials * probability + (1 - probability) * in_a - probability * in_b,
            "concentration": in_a + in_b - log_rising_slope(concentration, trials),
        }

    def cdf(self, x: Floats, /, probability: Floats, concentration: Floats, trials: Floats) -> Floats:
        total = np.zeros(np.broadcast_shapes(x.shape, probability.shape, concentration.shape))
        for count in range(int(np.nanmax(x, initial=-1)) + 1):
            logs = self.log_density(np.minimum(count, trials), probability, concentration, trials)
            total += np.where(count <= x, np.exp(logs), 0.0)
        return total

    def random(
        self, rng: np.random.Generator, /, probability: Floats, concentration: Floats, trials: Floats
    ) -> NDArray[Any]:
        chances = rng.beta(probability * concentration, (1 - probability) * concentration)
        return rng.binomial(trials.astype(np.int64), chances)

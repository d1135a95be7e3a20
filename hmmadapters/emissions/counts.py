"""Counts that vary more than Poisson's do, and successes out of a number of trials."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.arrays import Floats
from ..core.errors import InvalidModel
from .base import Emissions, Parameters
from .columns import SUPPORTS
from .density import Density
from .special import log_choose, log_multiset, log_rising, log_rising_slope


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

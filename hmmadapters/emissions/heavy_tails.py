"""Two relatives of the Gaussian for values with outliers: the log-normal and Student's t."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.arrays import Floats
from .arguments import rounding_variance
from .base import Emissions, Limits, Parameters
from .density import Density
from .gaussians import GaussianEmissions
from .special import log_rising, log_rising_slope

_LOG_ROOT_2_PI = 0.5 * np.log(2 * np.pi)
_LEAST_SDLOG = 1e-6  # that training reaches


class LogNormalEmissions(Emissions):
    """Positive values whose logs are normal, with the mean `meanlog` and the standard deviation `sdlog`."""

    name, constraints, support = "log_normal", {"meanlog": "real", "sdlog": "positive"}, "positive"
    meanlog: Floats
    sdlog: Floats

    def log_density(self, x: Floats, /, meanlog: Floats, sdlog: Floats) -> Floats:
        return -0.5 * (((logs := np.log(x)) - meanlog) / sdlog) ** 2 - logs - (np.log(sdlog) + _LOG_ROOT_2_PI)

    def scores(self, x: Floats, /, meanlog: Floats, sdlog: Floats) -> Parameters:
        distances = (np.log(x) - meanlog) / sdlog
        return {"meanlog": distances / sdlog, "sdlog": distances**2 - 1}

    def cdf(self, x: Floats, /, meanlog: Floats, sdlog: Floats) -> Floats:
        from scipy.special import ndtr

        return ndtr((np.log(x) - meanlog) / sdlog)

    def random(self, rng: np.random.Generator, /, meanlog: Floats, sdlog: Floats) -> NDArray[Any]:
        return rng.lognormal(meanlog, sdlog)

    def initial(self, x: Floats) -> Mapping[str, ArrayLike]:
        return {"meanlog": np.log(x).mean(), "sdlog": max(np.log(x).std(), _LEAST_SDLOG)}

    def rounding_bounds(self, x: Floats) -> Limits:
        return {"sdlog": (rounding_variance(np.log(x)) ** 0.5, np.inf)}

    def density(self) -> Density:
        if not self.is_plain:
            return super().density()
        from . import kernels
        from .densities import Independent

        rows = [self.meanlog, np.sqrt(0.5) / self.sdlog, -np.log(self.sdlog) - _LOG_ROOT_2_PI]
        return Independent(
            kernels.log_normal, rows, centres=self.meanlog, transform=lambda values: np.log(values, dtype=np.float64)
        )

    def limits(self) -> Limits:
        return {"sdlog": (np.minimum(_LEAST_SDLOG, self.sdlog), np.inf)} | super().limits()

    def _of_logs(self) -> GaussianEmissions:
        return GaussianEmissions(self.meanlog, self.sdlog**2, ties=self.ties, min_variance=_LEAST_SDLOG**2)

    def link_gradients(self, statistics: Any) -> Parameters:
        if not self.is_plain:
            return super().link_gradients(statistics)
        of_logs = self._of_logs().link_gradients(statistics)
        return {"meanlog": of_logs["means"], "sdlog": 2 * of_logs["covariances"]}

    def reestimated(self, statistics: Any, pseudocount: Any) -> Emissions:
        if not self.is_plain:
            return super().reestimated(statistics, pseudocount)
        of_logs = self._of_logs().reestimated(statistics, pseudocount)
        meanlog = np.clip(of_logs.means, *self.limits().get("meanlog", (-np.inf, np.inf)))
        sdlog = np.sqrt(of_logs.covariances + (meanlog - of_logs.means) ** 2)
        return self.with_parameters({"meanlog": meanlog, "sdlog": np.clip(sdlog, *self.limits()["sdlog"])})


class StudentTEmissions(Emissions):
    """Student's t, with a `location`, a `scale` and `df` degrees of freedom. The arguments are as for `Emissions`."""

    name, constraints = "student_t", {"location": "real", "scale": "positive", "df": "positive"}
    location: Floats
    scale: Floats
    df: Floats

    def log_density(self, x: Floats, /, location: Floats, scale: Floats, df: Floats) -> Floats:
        return _log_peak(scale, df) - (df + 1) / 2 * np.log1p(((x - location) / scale) ** 2 / df)

    def scores(self, x: Floats, /, location: Floats, scale: Floats, df: Floats) -> Parameters:
        distances = (x - location) / scale
        pulls = (df + 1) * distances / (df + (squares := distances**2))
        in_df = log_rising_slope(df / 2, np.array(0.5)) + (pulls * distances - df * np.log1p(squares / df)) / 2
        return {"location": pulls / scale, "scale": pulls * distances - 1, "df": in_df}

    def cdf(self, x: Floats, /, location: Floats, scale: Floats, df: Floats) -> Floats:
        from scipy.special import stdtr

        return stdtr(df, (x - location) / scale)

    def random(self, rng: np.random.Generator, /, location: Floats, scale: Floats, df: Floats) -> NDArray[Any]:
        return location + scale * rng.standard_t(df)

    def initial(self, x: Floats) -> Mapping[str, ArrayLike]:
        location = np.median(x)
        return {"location": location, "scale": np.abs(x - location).mean() or 1.0, "df": 5.0}

    def rounding_bounds(self, x: Floats) -> Limits:
        return {"scale": (rounding_variance(x) ** 0.5, np.inf)}

    def density(self) -> Density:
        from . import kernels
        from .densities import Independent

        rows = [self.location, 1 / (self.scale * np.sqrt(self.df)), _log_peak(self.scale, self.df), (self.df + 1) / 2]
        return Independent(kernels.student_t, rows, statistics_of=super().density())


def _log_peak(scale: Floats, df: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return log_rising(df / 2, np.array(0.5)) - np.log(scale) - _LOG_ROOT_2_PI

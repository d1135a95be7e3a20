"""Ratios of gamma functions that stay accurate when a dispersion parameter is huge, as it is near a limiting family."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Floats

_LARGE = 100.0  # from here on Stirling's series is exact to rounding, and a difference of log gammas is not


def log_factorial(x: Floats) -> Floats:
    from scipy.special import gammaln

    return _looked_up(lambda _, counts: gammaln(counts + 1), np.zeros((1, 1, 1)), x)


def log_choose(n: Floats, x: Floats) -> Floats:
    return log_factorial(n) - log_factorial(x) - log_factorial(n - x)


def log_rising(a: Floats, x: Floats) -> Floats:
    """log(gamma(a + x) / gamma(a) / a**x), which tends to 0 as a grows."""
    return _looked_up(_log_rising, a, x)


def log_multiset(a: Floats, x: Floats) -> Floats:
    """`log_rising` less log x!: the part of a negative binomial's log density that is free of its mean."""
    from scipy.special import gammaln

    return _looked_up(lambda a, x: _log_rising(a, x) - gammaln(x + 1), a, x)


def log_rising_slope(a: Floats, x: Floats) -> Floats:
    """The derivative of `log_rising` in log a."""
    return _looked_up(_log_rising_slope, a, x)


def _log_rising(a: Floats, x: Floats) -> Floats:
    from scipy.special import gammaln

    def remainder(z: Floats) -> Floats:
        return (1 / 12 - (1 / 360 - z**-2 / 1260) / z**2) / z

    direct = gammaln(a + x) - gammaln(a) - x * np.log(a)
    if not np.any(a > _LARGE):
        return direct
    return np.where(a > _LARGE, (a + x - 0.5) * np.log1p(x / a) - x + remainder(a + x) - remainder(a), direct)


def _log_rising_slope(a: Floats, x: Floats) -> Floats:
    from scipy.special import digamma

    def remainder(z: Floats) -> Floats:
        return -0.5 / z - (1 / 12 - (1 / 120 - z**-2 / 252) / z**2) / z**2

    direct = a * (digamma(a + x) - digamma(a)) - x
    if not np.any(a > _LARGE):
        return direct
    return np.where(a > _LARGE, a * (np.log1p(x / a) + remainder(a + x) - remainder(a)) - x, direct)


def _looked_up(function: Callable[[Floats, Floats], Floats], a: Floats, x: Floats) -> Floats:
    """function(a, x). Where a is (states, 1, 1) and x many small counts, each count is evaluated once."""
    if np.shape(a)[1:] == (1, 1) and np.shape(x)[:-1] == (1,) and 0 <= (largest := np.fmax.reduce(x[0])) < x.size / 4:
        counts = x[0] if x.min() >= 0 else np.nan_to_num(x[0])  # what a missing value gets is never used
        if np.array_equal(codes := counts.astype(np.intp), counts) and codes.min() >= 0:
            return function(a, np.arange(largest + 1)).take(codes, -1, mode="clip")
    return function(a, x)

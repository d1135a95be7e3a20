"""The values that a family can emit."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from .constraints import LARGEST, Mask

LARGEST_COUNT = 2.0**53  # beyond it, float64 skips whole numbers


class Support(NamedTuple):
    rule: str  # what a value must be, for messages
    excludes: Callable[[NDArray[Any]], Mask]  # False for NaN, which marks a missing value
    coordinates: Callable[[Floats], Floats]  # (positions, features) values on a scale that suits clustering
    is_discrete: bool = False


def _beyond(values: NDArray[Any], least: float, most: float) -> Mask:
    return (values < np.float64(least)) | (values > np.float64(most))


def _is_no_count(values: NDArray[Any]) -> Mask:
    outside = _beyond(values, 0, LARGEST_COUNT)
    return outside | (values > np.floor(values)) if values.dtype.kind == "f" else outside


def _standardised(values: Floats) -> Floats:
    deviations = np.ma.masked_invalid(values).std(0).filled(0.0)
    return values / np.where(deviations > 0, deviations, 1.0)


SUPPORTS = {
    "real": Support(f"a number within ±{LARGEST:g}", lambda x: _beyond(x, -LARGEST, LARGEST), _standardised),
    "positive": Support(
        f"a number above 0, up to {LARGEST:g}",
        lambda x: (x <= 0) | (x > np.float64(LARGEST)),
        lambda x: _standardised(np.log(x)),
    ),
    "nonnegative": Support(
        f"a number from 0 to {LARGEST:g}", lambda x: _beyond(x, 0, LARGEST), lambda x: _standardised(np.cbrt(x))
    ),
    "proportion": Support(
        "a number above 0 and below 1", lambda x: (x <= 0) | (x >= 1), lambda x: _standardised(np.log(x / (1 - x)))
    ),
    "angle": Support(
        "an angle in radians, within ±2 pi",
        lambda x: _beyond(x, -2 * np.pi - 1e-3, 2 * np.pi + 1e-3),  # room for angles that were rounded
        lambda x: np.hstack([np.cos(x), np.sin(x)]),
    ),
    # Twice the square root gives Poisson counts of any size a variance of about 1.
    "count": Support("a whole number from 0 to 2**53", _is_no_count, lambda x: 2 * np.sqrt(x), is_discrete=True),
    "binary": Support("0 or 1", lambda x: (x != 0) & (x != 1) & (x == x), np.asarray, is_discrete=True),
}

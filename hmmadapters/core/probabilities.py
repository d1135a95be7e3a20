"""Check and normalise arrays of probabilities."""

import math
import warnings
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Floats
from .errors import InvalidModel
from .limits import check_array_size

SUM_TOLERANCE = 1e-6  # lets float32 parameters pass
_FEWEST_DECIMALS = 2  # with one, a typing mistake would pass for rounding


def as_floats(values: ArrayLike, what: str) -> Floats:
    """A read-only float64 copy, so that a model cannot change once it has been checked."""
    if isinstance(shape := getattr(values, "shape", None), tuple):  # a view or a mapped file may be of any size
        check_array_size(math.prod(shape), what)
    try:
        array = np.array(values.toarray() if hasattr(values, "toarray") else values, np.float64)  # SciPy's are sparse
    except (TypeError, ValueError, OverflowError):
        raise InvalidModel(f"{what} must be numbers, in rows of equal length") from None
    array.flags.writeable = False
    return array


def check_weights(values: Floats, describe: Callable[..., str]) -> None:
    """Refuse a value that is negative or not finite. `describe(*index)` names a cell."""
    if values.size and not (values.min() >= 0 and values.max() < np.inf):
        index = tuple(np.argwhere(~((values >= 0) & (values < np.inf)))[0])
        hint = "; give probabilities, not logs" if values[index] < 0 else ""
        raise InvalidModel(f"{describe(*index)} is {values[index]:g}{hint}")


def sums_to_one(totals: NDArray[Any]) -> bool:
    return bool(np.abs(totals - 1).max() <= SUM_TOLERANCE)


def check_totals(totals: Floats, describe: Callable[..., str], hint: str = "") -> None:
    """Refuse the first total that is not 1. `describe(*index)` names what was summed."""
    if not sums_to_one(totals):
        index = tuple(np.argwhere(np.abs(totals - 1) > SUM_TOLERANCE)[0])
        raise InvalidModel(f"{describe(*index)} sum to {totals[index]:.8g}, not 1{hint}", total=float(totals[index]))


def warn_if_probabilities(log_emissions: Any) -> None:
    """Logs that all lie between 0 and 1 are nearly always probabilities whose log was never taken.

    `log_emissions` is an array or a tensor. Its first rows nearly always settle the question.
    """
    for rows in (log_emissions[:16], log_emissions):
        if not (rows.min() >= 0 and rows.max() <= 1):
            return
    if log_emissions.max() > 0:
        warnings.warn(
            "every log emission lies between 0 and 1; if these are probabilities, take their log first", stacklevel=4
        )


def normalised(counts: Floats, totals: Floats, otherwise: Floats) -> Floats:
    """counts / totals, keeping `otherwise` where nothing was counted."""
    return np.divide(counts, totals, out=np.array(otherwise), where=totals > 0)


def rounded_total(row: Iterable[float | None]) -> float:
    """The row's sum if rounding explains it, and otherwise 1. As people type them, six times 0.167 is a fair die."""
    values = [value for value in row if value]
    if abs((total := sum(values)) - 1) <= SUM_TOLERANCE or not values or not total < 2 or min(values) < 0:
        return 1.0
    typed = [Decimal(repr(value)).as_tuple() for value in values]
    digits = max(len(each.digits) for each in typed)
    decimals = max(-int(each.exponent) for each in typed)
    # Rounded to so many decimals, or to so many digits. The row's longest numbers show the zeros that others lost.
    by_digits = sum(10.0 ** (len(each.digits) + int(each.exponent) - digits) for each in typed) if digits > 2 else 0
    slack = max(len(values) * 10.0**-decimals, by_digits) / 2
    return total if decimals >= _FEWEST_DECIMALS and abs(total - 1) < min(slack * (1 - 1e-9), 0.05) else 1.0

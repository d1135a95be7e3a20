"""Claimed numbers, with how finely they were printed."""

from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from itertools import compress
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...spec.containers import numpy_of

_ASSUMED_DIGITS = 3  # spreadsheets drop trailing zeros, so 0.5 among longer numbers is read as 0.500
_MACHINE_DIGITS = 6  # where many have more, a program printed them, and even a spreadsheet shows this many
_TYPED_DIGITS = range(3, 13)  # floats with so few significant digits were typed or rounded, not computed
_MOST_TYPED_CELLS = 10_000
_NOT_A_NUMBER = {"na", "nan", "#n/a", "#num!", "#div/0!", "null", "none"}


class Malformed(Exception):
    """The claim cannot be read as what it claims to be. That is a finding, not an error."""


@dataclass(frozen=True)
class Numbers:
    values: Floats
    units: Floats  # of the last printed digit; zero for a number that was not printed
    are_logs: bool = True

    def mapped(self, change: Any) -> "Numbers":
        """With the same rearrangement applied to values and units."""
        return replace(self, values=change(self.values), units=change(self.units))

    def times(self, factor: float) -> "Numbers":
        return replace(self, values=self.values * factor, units=self.units * abs(factor))


def parse(text: str) -> Decimal | Fraction | None:
    """A decimal, a percentage, a fraction such as 3/8, or an infinity; None for anything else."""
    text = text.strip().replace("\N{MINUS SIGN}", "-").replace("\N{INFINITY}", "inf")
    if text.lower() in _NOT_A_NUMBER:
        return Decimal("nan")
    try:
        number = Fraction(text) if "/" in text else Decimal(text[:-1] + "e-2" if text.endswith("%") else text)
        float(number)
    except (InvalidOperation, ValueError, ZeroDivisionError, OverflowError):
        return None
    return number


def as_array(claim: Any) -> np.ndarray:
    if hasattr(claim, "detach"):  # a tensor
        claim = numpy_of(claim)
    elif isinstance(claim, list | tuple) and claim and hasattr(claim[0], "detach"):
        claim = [as_array(each) for each in claim]
    try:
        return np.asarray(claim)
    except ValueError:
        raise Malformed("its rows differ in length") from None


def read_numbers(claim: Any, decimals: int | None, may_be_typed: bool) -> Numbers:
    """Text counts as printed. So do short floats, if `may_be_typed`; `decimals` overrides both."""
    array = as_array(claim)
    if array.dtype.kind in "biuf":
        values, units = array.astype(np.float64, copy=False), np.broadcast_to(0.0, array.shape)
        if may_be_typed and array.dtype == np.float64 and array.size <= _MOST_TYPED_CELLS:
            cells = [Decimal(repr(value).removesuffix(".0")) for value in values.ravel().tolist()]
            if max(map(_significant_digits, cells), default=0) in _TYPED_DIGITS:
                units = _units(cells).reshape(array.shape)
    else:
        read = [parse(cell) if isinstance(cell, str) else cell for cell in array.ravel().tolist()]
        for cell, original in zip(read, array.flat, strict=True):
            if not isinstance(cell, Decimal | Fraction | int | float):
                raise Malformed(f"{str(original)[:40]!r} is not a number")
        values, units = np.array(read, np.float64).reshape(array.shape), _units(read).reshape(array.shape)
    return Numbers(values, units if decimals is None else np.full(array.shape, 10.0**-decimals))


def _significant_digits(cell: Decimal) -> int:
    return len(cell.as_tuple().digits) if cell.is_finite() and cell else 0


def _units(cells: list[Any]) -> Floats:
    units = np.zeros(len(cells))
    kinds = set(map(type, cells))
    if Decimal not in kinds or Fraction in kinds:  # beside fractions, 0 and 1 are exact
        return units
    # JSON writers shorten 1.000 to 1.
    is_printed = [isinstance(cell, int) or (isinstance(cell, Decimal) and cell.is_finite()) for cell in cells]
    printed = (Decimal(cell).as_tuple() for cell in compress(cells, is_printed))
    pairs = [(exponent, len(digits) if digits[0] else 0) for _, digits, exponent in printed]
    exponents, counts = np.array(pairs or [(0, 0)]).T
    if (finest := exponents.min()) >= -1 and counts.max() <= 1:  # if rounded, 0, 1 and 0.5 would fit nearly anything
        return units
    least = _MACHINE_DIGITS if np.quantile(counts, 0.75) > _MACHINE_DIGITS else min(counts.max(), _ASSUMED_DIGITS)
    places = np.where(counts > 0, exponents + np.minimum(counts - least, 0), finest)
    units[is_printed] = 10.0 ** np.minimum(np.maximum(places, finest), 300)
    return units

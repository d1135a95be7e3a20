"""Claimed numbers, with how finely they were printed."""

import math
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any

import numpy as np

from ...core.arrays import Floats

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
        claim = claim.detach().cpu().numpy()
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
    decimals = (Decimal(cell) if isinstance(cell, int) else cell for cell in cells)  # JSON writers shorten 1.000 to 1
    printed = {index: cell for index, cell in enumerate(decimals) if isinstance(cell, Decimal) and cell.is_finite()}
    counts = [_significant_digits(cell) for cell in printed.values()]
    finest = min((int(cell.as_tuple().exponent) for cell in printed.values()), default=0)
    if finest >= -1 and max(counts, default=0) <= 1:  # as rounded numbers, 0, 1 and 0.5 would fit nearly anything
        return units
    digits = _MACHINE_DIGITS if np.quantile(counts, 0.75) > _MACHINE_DIGITS else min(max(counts), _ASSUMED_DIGITS)
    for index, cell in printed.items():
        place = min(int(cell.as_tuple().exponent), cell.adjusted() + 1 - digits) if cell else finest
        units[index] = math.pow(10, min(max(place, finest), 300))
    return units

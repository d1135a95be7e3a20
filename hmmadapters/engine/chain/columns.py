"""Columns of the trellis as they pass from one block or chunk of a sequence to the next.

Most models forget: far enough along a sequence, a column no longer depends on the first one, but for a factor. A
chunk can then begin from a guess, without waiting for those before it. Whenever that is done, the guess is checked
against the column that really arrives, state by state. A step never widens such relative differences.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from .semirings import CEILING, FLOOR, Best, Scaled, Semiring, Wide

_ROUNDING = 1e-12
_NEGLIGIBLE = 2.0**-960  # only `Chain.is_mixing` lets a nonzero value be this small, and then it cannot matter


class Column(NamedTuple):
    """One column of the trellis, carried from a block to the next."""

    semiring: Semiring
    numbers: Floats
    scale: float = 0.0

    @staticmethod
    def of_plain(semiring: Semiring, values: Floats, width: int, scale: float = 0.0) -> "Column":
        """From a value for each state, of which the largest is one."""
        numbers = np.full(width, -np.inf if semiring is Best else 0.0)
        numbers[: len(values)] = values
        column = Column(semiring, numbers, scale)
        return column if semiring is Best or _is_in_range(values, FLOOR) else Column(Wide, column._widened(), scale)

    def plain(self, n_states: int, may_round: bool) -> tuple[Floats, float] | None:
        """A value for each state, of which the largest is one, and their scale. None if any is too small to be safe."""
        values, shift = self.numbers[:n_states], 0.0
        if self.semiring is Wide:
            exponents = self.numbers.reshape(2, -1)[1, :n_states]
            shift = exponents.max()
            values = np.ldexp(values, (exponents - shift).clip(-1000, 0).astype(np.int32))
            if not may_round and not _is_in_range(values, FLOOR**2):
                return None
        values, top = normalised(self.semiring, values)
        return values, float(self.scale + shift + top)

    def as_semiring(self, semiring: Semiring) -> Floats | None:
        """The same numbers as another semiring, or None where `Scaled` cannot hold them."""
        if semiring is self.semiring:
            return self.numbers
        if semiring is Wide:
            return self._widened()
        mantissas, exponents = self.numbers.reshape(2, -1)
        values = np.ldexp(mantissas, exponents.clip(-900, 900).astype(np.int32))
        return values if _is_in_range(values, FLOOR) else None

    def _widened(self) -> Floats:
        mantissas, exponents = np.frexp(self.numbers)
        return np.concatenate([2 * mantissas, np.where(mantissas > 0, exponents - 1, -np.inf)])


def _is_in_range(values: Floats, floor: float) -> bool:
    return bool(np.all((values == 0) | ((values > floor) & (values <= CEILING))))


def normalised(semiring: Semiring, columns: Floats) -> tuple[Floats, Floats]:
    """Plain (states, ...) columns with tops of one, and the scales that were taken out."""
    if semiring is Best:
        tops = np.fmax(columns.max(0), -1e308)
        return columns - tops, tops
    tops = np.fmax(columns.max(0), 1e-300)
    return columns / tops, np.log2(tops)


def agree(semiring: Semiring, columns: Floats, guesses: Floats, tolerance: float = _ROUNDING) -> Any:
    """Whether each normalised column is its guess."""
    slack = tolerance if semiring is Best else _NEGLIGIBLE
    low, high = (1 - tolerance, 1 + tolerance)[:: 1 if semiring is Scaled else -1]  # scores are negative
    return ((guesses >= columns * low - slack) & (guesses <= columns * high + slack)).all(0)

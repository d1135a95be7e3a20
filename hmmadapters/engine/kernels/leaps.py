"""Leap over four symbols at once, by looking up the product of their four steps.

With few states, a recursion spends its time waiting for the position before. After a leap, the positions
in between are either not needed, or can be filled in while the processor is already on the next leap.
"""

from typing import Any, NamedTuple

from ..compiling import inlined
from .columns import TiledMatrix

LEAP = 4
# Columns inside a leap are not checked. With every nonzero step in this range, three steps on from a
# checked column are still far enough from the ends of float64 for all that `smooth` does with them.
SMALLEST_STEP, LARGEST_STEP = 2.0**-40, 4.0


class Words(NamedTuple):
    """The products for every word of LEAP plain symbols, in alphabetical order."""

    products: TiledMatrix  # a tile a word
    scales: Any
    n_symbols: int


@inlined
def word_at(words: Words, rows: Any, first: int, direction: int) -> int:
    """The word read from position `first`, or -1 if it holds an ambiguity code."""
    word = largest = 0
    for offset in range(LEAP):
        code = rows[max(first + direction * offset, 0)]
        word, largest = word * words.n_symbols + code, max(largest, code)
    return word if largest < words.n_symbols else -1

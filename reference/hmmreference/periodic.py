"""Scores of intervals under Markov chains of period three, and open reading frames, one position at a time."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray


def word_at(codes: Sequence[int], position: int, width: int) -> int | None:
    """The `width` symbols that end at a position, in base 4. None if one is unknown, or before the sequence."""
    symbols = codes[max(position + 1 - width, 0) : position + 1]
    if len(symbols) < width or max(symbols) > 3:
        return None
    return sum(int(symbol) * 4**place for place, symbol in enumerate(reversed(symbols)))


def periodic_counts(
    codes: Sequence[int], width: int, start: int, end: int, phase: int = 0, period: int = 3
) -> NDArray[np.float64]:
    """How often each word ends in each phase of an interval. Its score under a table is sum(counts * table)."""
    counts = np.zeros((period, 4**width))
    for position in range(start, end):
        if (word := word_at(codes, position, width)) is not None:
            counts[(phase + position - start) % period, word] += 1
    return counts


def open_frames(codes: Sequence[int], role: Callable[..., str], shortest: int) -> set[tuple[int, int, bool, bool]]:
    """Each (start, end, opened, closed). `role(a, b, c)` is "plain", "opens", "closes" or "wall"."""

    def role_at(position: int) -> str:
        return role(*codes[position : position + 3]) if position + 3 <= len(codes) else "wall"

    found = set()
    for first in range(len(codes) - 2):
        if role_at(first) in ("opens", "wall"):
            last = first + 3
            while role_at(last) not in ("closes", "wall"):
                last += 3
            opened, closed = role_at(first) == "opens", role_at(last) == "closes"
            found.add((first if opened else first + 3, last + 3 if closed else last, opened, closed))
    return {frame for frame in found if frame[1] - frame[0] >= shortest}

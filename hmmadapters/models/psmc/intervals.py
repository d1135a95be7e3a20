"""Intervals of time, and the patterns that make neighbouring ones share a population size."""

import math
import re

import numpy as np

from ...core.arrays import Floats, Integers
from ...core.errors import InputError

MAX_INTERVALS = 512


def groups_of(pattern: str) -> Integers:
    """Which size each interval has. "4+25*2" means one size for 4 intervals, then 25 sizes for 2 each."""
    terms = [
        re.fullmatch(r"(?:([1-9]\d{0,8})\*)?([1-9]\d{0,8})", term) for term in "".join(str(pattern).split()).split("+")
    ]
    pairs = [(int(term[1] or 1), int(term[2])) for term in terms if term]
    if len(pairs) < len(terms):
        raise InputError(f"the pattern {pattern!r} is not a sum of whole numbers and their products, like '4+25*2+4+6'")
    if not 2 <= (total := sum(count * width for count, width in pairs)) <= MAX_INTERVALS:
        raise InputError(f"the pattern {pattern!r} has {total:,} intervals; it needs from 2 to {MAX_INTERVALS}")
    widths = [width for count, width in pairs for _ in range(count)]
    return np.repeat(np.arange(len(widths)), widths)


def start_times(n_intervals: int, max_time: float) -> Floats:
    """Li and Durbin's grid, even in log(1 + 10 t). The last interval starts at `max_time`, and has no end."""
    return np.expm1(np.linspace(0, math.log1p(10 * max_time), n_intervals)) / 10

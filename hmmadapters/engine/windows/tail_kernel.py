"""The upper tail of a sum of independent scores, four at each position. Twin: `hmmreference.motifs.p_value`.

A list is an array of (2, room): its words' scores, highest first, and their probabilities. It grows a position at a
time, by merging four shifted copies of itself, and drops the words that can no longer reach a floor.
"""

from typing import Any

import numpy as np

from ..compiling import inlined, kernel

TIE = 1e-9  # bits: scores this close differ only by the order of their sums


@inlined
def _pool(words: Any, count: int, n_bands: int) -> int:
    """Pool the words of each narrow band of scores at their mean, so that errors mostly cancel."""
    top, at, kept = words[0, 0], 0, 0
    step = (top - words[0, count - 1]) / (n_bands - 1)
    while at < count:
        first, mass, loss = words[0, at], 0.0, 0.0
        while at < count and (words[0, at] > first - step or words[0, at] == first):
            mass, loss = mass + words[1, at], loss + words[1, at] * (first - words[0, at])
            at += 1
        words[0, kept], words[1, kept] = first - (loss / mass if mass > 0 else 0.0), mass
        kept += 1
    return kept


@inlined
def _best(terms: Any, first: int, last: int) -> float:
    total = 0.0
    for i in range(first, last):
        total += max(terms[i, 0], terms[i, 1], terms[i, 2], terms[i, 3])
    return total


@inlined
def _extend(words: Any, count: int, term: Any, chances: Any, floor: float, out: Any) -> int:
    """Each word followed by each base. Equal scores share an entry."""
    words[0, count], words[1, count] = -np.inf, 0.0
    a = b = c = d = kept = 0
    for _ in range(4 * count):
        first, second = words[0, a] + term[0], words[0, b] + term[1]
        third, fourth = words[0, c] + term[2], words[0, d] + term[3]
        score = max(max(first, second), max(third, fourth))
        if not score > floor:
            break
        is_a, is_b, is_c, is_d = first == score, second == score, third == score, fourth == score
        mass = is_a * words[1, a] * chances[0] + is_b * words[1, b] * chances[1]
        mass += is_c * words[1, c] * chances[2] + is_d * words[1, d] * chances[3]
        a, b, c, d = a + is_a, b + is_b, c + is_c, d + is_d
        out[0, kept], out[1, kept] = score, mass
        kept += mass > 0
    return kept


@inlined
def _reaching(left: Any, n_left: int, right: Any, n_right: int, score: float) -> tuple[float, float, float]:
    """P(a left and a right half reach a score), and their nearest sums at or above it and below it.

    The right halves have cumulative probabilities.
    """
    mass, above, below, n_reaching = 0.0, np.inf, -np.inf, n_right
    for i in range(n_left):
        while n_reaching and left[0, i] + right[0, n_reaching - 1] < score:
            n_reaching -= 1
        if n_reaching < n_right:
            below = max(below, left[0, i] + right[0, n_reaching])
        if not n_reaching:
            break
        mass += left[1, i] * right[1, n_reaching - 1]
        above = min(above, left[0, i] + right[0, n_reaching - 1])
    return mass, above, below


@kernel
def list_words(terms: Any, chances: Any, first: int, last: int, floor: float, work: Any) -> int:
    """Lists in `work[0]` the words of positions `first` to `last`, and returns their number.

    It keeps those that reach `floor` with the best of the other positions. `work` is (2, 2, limit + 1).
    """
    here, count, limit = (last - first) % 2, 1, work.shape[2] - 1
    work[here, 0, 0], work[here, 1, 0] = 0.0, 1.0
    for i in range(first, last):
        if count > limit // 4:
            count = _pool(work[here], count, limit // 4 - 1)
        needed = floor - _best(terms, 0, first) - _best(terms, i + 1, len(terms)) - 2 * TIE
        count = _extend(work[here], count, terms[i], chances[i], needed, work[1 - here])
        here = 1 - here
    return count


@kernel
def find_threshold(left: Any, n_left: int, right: Any, n_right: int, floor: float, p_value: float) -> float:
    """Returns the lowest score of any word whose p-value is at most the one given, or infinity.

    It has the lists of the words' two halves (meet in the middle). It returns NaN if the floor is too high.
    """
    allowed = p_value * (1 + 1e-12)  # sums that equal it, but for rounding, count
    for i in range(1, n_right):
        right[1, i] += right[1, i - 1]
    low_mass, low, _ = _reaching(left, n_left, right, n_right, floor)
    if low_mass <= allowed:
        return low if floor == -np.inf else np.nan
    # Scores up to `low` are too common, and those above `high` are rare enough.
    high, high_mass, threshold = left[0, 0] + right[0, 0], 0.0, np.inf
    while high > low + TIE:
        share = min(max((low_mass - allowed) / (low_mass - high_mass), 0.03), 0.97)
        mass, above, below = _reaching(left, n_left, right, n_right, max(low + share * (high - low), low + TIE))
        if mass > allowed:
            low, low_mass = above, mass
        else:
            high, high_mass, threshold = below, mass, above
    return threshold

"""Progressive alignment by probabilistic consistency (Do et al. 2005, ProbCons).

Two letters gain the chance that both match a third, summed over all third letters. Summed over two groups' rows too,
that is a product of two sparse matrices, one for each group. So no step visits every triple of sequences.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ..compiling import kernel
from .stripes import X_ALONE, Y_ALONE
from .viterbi import heaviest_matches


class Group(NamedTuple):
    """Sequences that are aligned already. Letters are numbered through all the sequences, laid end to end."""

    letters: Integers  # its own
    columns: Integers  # of each of those
    # The expected number of matches between a letter of any sequence and a column, sorted by both. A letter
    # matches itself.
    support: tuple[Integers, Integers, Any]

    @property
    def width(self) -> int:
        return int(self.columns.max()) + 1


def leaf(letters: Integers, matches: list[tuple[Integers, Integers, Any]]) -> Group:
    """One sequence. `matches` have, for each other: its letters, the positions here that they match, and posteriors."""
    places = np.arange(len(letters))
    others, columns, posteriors = map(
        np.concatenate, zip((letters, places, np.ones(len(letters))), *matches, strict=True)
    )
    order = others.argsort(kind="stable")
    support = others[order].astype(np.int32), columns[order].astype(np.int32), posteriors[order].astype(np.float32)
    return Group(letters, places, support)


@kernel
def _gains_kernel(one: Any, other: Any, gains: Any) -> None:
    (letters, columns, weights), (other_letters, other_columns, other_weights), first = one, other, 0
    for at in range(len(letters)):
        while first < len(other_letters) and other_letters[first] < letters[at]:
            first += 1
        row, weight, beside = gains[columns[at]], weights[at], np.uint64(first)
        while beside < len(other_letters) and other_letters[beside] == letters[at]:
            row[np.uint64(other_columns[beside])] += weight * other_weights[beside]
            beside += np.uint64(1)


@kernel
def _sum_kernel(one: Any, other: Any, places: Any, out: Any) -> int:
    """Merge two sorted supports, whose columns are renumbered by `places`. Returns the length of their sum."""
    a = b = count = 0
    while a < len(one[0]) or b < len(other[0]):
        left = (np.int64(one[0][a]) << 32) + places[0][one[1][a]] if a < len(one[0]) else 1 << 62
        right = (np.int64(other[0][b]) << 32) + places[1][other[1][b]] if b < len(other[0]) else 1 << 62
        key = min(left, right)
        out[0][count], out[1][count] = key >> 32, key & 0xFFFFFFFF
        out[2][count] = (one[2][a] if left == key else 0.0) + (other[2][b] if right == key else 0.0)
        a, b, count = a + (left == key), b + (right == key), count + 1
    return count


def gains_between(one: Group, other: Group) -> Floats:
    """By the columns of each."""
    gains = np.zeros((one.width, other.width))
    _gains_kernel(one.support, other.support, gains)
    return gains


def joined(one: Group, other: Group) -> Group:
    """The two, aligned for the greatest sum of gains."""
    path, _ = heaviest_matches(gains_between(one, other))
    places = np.flatnonzero(path != Y_ALONE), np.flatnonzero(path != X_ALONE)
    letters, columns, weights = out = tuple(
        np.empty(len(a) + len(b), a.dtype) for a, b in zip(one.support, other.support, strict=True)
    )
    count = _sum_kernel(one.support, other.support, places, out)
    own = np.append(one.letters, other.letters), np.append(places[0][one.columns], places[1][other.columns])
    return Group(*own, (letters[:count], columns[:count], weights[:count]))

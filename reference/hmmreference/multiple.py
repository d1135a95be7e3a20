"""The two recursions of multiple alignment: a pair HMM with two kinds of gap and with flanks, and consistency."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np

from hmmreference.logspace import Floats

Affine = tuple[float, float]  # a run of k letters weighs opening * extension ** k
Cell = tuple[int, int]


def _run(weights: Affine, length: int) -> float:
    return weights[0] * weights[1] ** length if length else 1.0


def step_weight(gaps: Sequence[Affine], before: Cell, after: Cell) -> float:
    """From a match to the next. The letters between them are one gap, of any kind, in x or in y."""
    down, across = after[0] - before[0] - 1, after[1] - before[1] - 1
    if min(down, across) != 0:
        return 0.0
    return sum(_run(gap, down + across) for gap in gaps) if down + across else 1.0


def all_alignments(odds: Floats, gaps: Sequence[Affine], flank: Affine) -> Iterator[tuple[list[Cell], float]]:
    """The matches of each, with its weight. `odds[i, j]` is that of a match. All letters outside them are flanks."""
    (n, m), cells = odds.shape, list(product(range(len(odds)), range(odds.shape[1])))

    def extend(path: list[Cell], weight: float) -> Iterator[tuple[list[Cell], float]]:
        yield path, weight * _run(flank, n - 1 - path[-1][0]) * _run(flank, m - 1 - path[-1][1])
        for cell in cells:
            if step := step_weight(gaps, path[-1], cell):
                yield from extend([*path, cell], weight * step * odds[cell])

    for i, j in cells:
        yield from extend([(i, j)], _run(flank, i) * _run(flank, j) * odds[i, j])


def _forward(odds: Floats, gaps: Sequence[Affine], flank: Affine) -> Floats:
    """The weight of all beginnings that end with each match."""
    table = np.zeros(odds.shape)
    for i, j in product(*map(range, odds.shape)):
        earlier = sum(table[cell] * step_weight(gaps, cell, (i, j)) for cell in product(range(i), range(j)))
        table[i, j] = odds[i, j] * (_run(flank, i) * _run(flank, j) + earlier)
    return table


def posteriors(odds: Floats, gaps: Sequence[Affine], flank: Affine) -> Floats:
    """The probability of each match. The model reads the same backwards."""
    forward, backward = _forward(odds, gaps, flank), _forward(odds[::-1, ::-1], gaps, flank)[::-1, ::-1]
    x_starts, y_starts = ([_run(flank, k) for k in range(length)] for length in odds.shape)
    return forward * backward / odds / (x_starts @ backward @ y_starts)


def consistency_gains(
    matches: Mapping[tuple[int, int], Floats], one: Mapping[int, Sequence[int]], other: Mapping[int, Sequence[int]]
) -> Floats:
    """For each column of one group and each of another: the expected number of their pairs that match a third letter.

    `matches[x, z]` has the posteriors of sequence x with z, and the identity if they are the same. A group gives
    the column of each letter of its sequences.
    """
    gains = np.zeros([max(map(max, group.values())) + 1 for group in (one, other)])
    for x, y, z in product(one, other, {z for _, z in matches}):
        gains[np.ix_(one[x], other[y])] += matches[x, z] @ matches[y, z].T
    return gains

"""Pairwise alignment by score, with affine gaps (Gotoh 1982).

A gap of n letters costs `gap_open + (n - 1) * gap_extend`. A gap in one sequence may adjoin a gap in the other. An
alignment is two rows of indices into x and y, with -1 for a gap.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer]


class Scoring(NamedTuple):
    substitution: Integers  # [letter of x, letter of y]
    gap_open: int
    gap_extend: int


def best_score(x: Integers, y: Integers, scoring: Scoring, local: bool) -> float:
    """Needleman-Wunsch or, if `local`, Smith-Waterman. Each table is held a row at a time."""
    substitution, opening, extension = scoring
    columns = np.arange(len(y) + 1)
    restart, best = (0.0 if local else -np.inf), 0.0

    def gaps_in_x(closed: NDArray[np.float64]) -> NDArray[np.float64]:
        """At column j, the best over k < j of closed[k] - opening - (j - k - 1) * extension."""
        running = np.maximum.accumulate(closed + columns * extension)[:-1]
        return np.concatenate([[-np.inf], running - opening - columns[:-1] * extension])

    matched, gap_in_y = np.where(columns == 0, 0.0, restart), np.full(len(columns), -np.inf)
    gap_in_x = gaps_in_x(matched)
    for letter in x:
        diagonal = np.maximum.reduce([matched, gap_in_x, gap_in_y])[:-1] + substitution[letter, y]
        gap_in_y = np.maximum(np.maximum(matched, gap_in_x) - opening, gap_in_y - extension)
        matched = np.maximum(np.concatenate([[-np.inf], diagonal]), restart)
        gap_in_x = gaps_in_x(np.maximum(matched, gap_in_y))
        best = max(best, matched.max())
    return float(best if local else max(matched[-1], gap_in_x[-1], gap_in_y[-1]))


def alignment_score(x: Integers, y: Integers, scoring: Scoring, rows: Integers) -> float:
    score, before = 0, "match"
    for i, j in rows.T.tolist():
        kind = "gap in x" if i < 0 else "gap in y" if j < 0 else "match"
        if kind == "match":
            score += scoring.substitution[x[i], y[j]]
        else:
            score -= scoring.gap_extend if kind == before else scoring.gap_open
        before = kind
    return float(score)

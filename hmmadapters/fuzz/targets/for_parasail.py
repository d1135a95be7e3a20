"""parasail's Needleman-Wunsch and Smith-Waterman, with their tracebacks."""

from string import ascii_uppercase
from typing import Any

import numpy as np
import parasail


def answer(problem: Any, task: str, variant: str) -> Any:
    letters = ascii_uppercase[: len(problem.substitution)]
    matrix = parasail.matrix_create(letters, 0, 0)
    for cell, score in np.ndenumerate(problem.substitution):
        matrix[cell] = int(score)
    x, y = ("".join(letters[code] for code in codes) for codes in (problem.x, problem.y))
    align = getattr(parasail, f"{'sw' if task == 'local_alignment' else 'nw'}_{variant}")
    result = align(x, y, int(problem.gap_open), int(problem.gap_extend), matrix)
    if task == "local_alignment" and result.score == 0:
        return [[], []]
    rows = []
    for text, last in ((result.traceback.query, result.end_query), (result.traceback.ref, result.end_ref)):
        is_letter = np.array([each != "-" for each in text])
        rows.append(np.where(is_letter, last - is_letter.sum() + is_letter.cumsum(), -1))
    return rows

"""Biopython's PairwiseAligner."""

from string import ascii_uppercase
from typing import Any

from Bio.Align import PairwiseAligner, substitution_matrices


def answer(problem: Any, task: str) -> Any:
    letters = ascii_uppercase[: len(problem.substitution)]
    aligner = PairwiseAligner(
        mode=task.removesuffix("_alignment"),
        substitution_matrix=substitution_matrices.Array(letters, 2, problem.substitution.astype(float)),
        open_gap_score=-problem.gap_open,
        extend_gap_score=-problem.gap_extend,
    )
    x, y = ("".join(letters[code] for code in codes) for codes in (problem.x, problem.y))
    best = next(iter(aligner.align(x, y)), None)
    return [[], []] if best is None else best.indices

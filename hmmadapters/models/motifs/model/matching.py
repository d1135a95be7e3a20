"""Compare motifs with those of a library."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats
from ....core.errors import check_count, check_range
from ....core.frames import Rows
from ....core.threads import serial_blas
from .motif import Motif, as_motifs

MIN_SIMILARITY = 0.75


class Match(NamedTuple):
    motif: str
    target: str  # the library's motif
    factor: str
    similarity: float
    strand: str  # "-" if it is the target's reverse complement that matches
    offset: int  # the position of the motif at which the target, so turned, starts


class Matches(Rows[Match]):
    columns = Match._fields


@serial_blas()
def match(
    motifs: Motif | Iterable[Motif],
    library: Motif | Iterable[Motif],
    *,
    top: int = 3,
    min_similarity: float = MIN_SIMILARITY,
) -> Matches:
    """For each motif, the most similar ones of a library, best first.

    Similarity is the correlation of the two matrices of probabilities, at the best offset and strand. A position that
    only one of them has is uniform in the other, so a match must explain both whole. It is 1 for equal matrices.
    """
    check_count("top", top)
    check_range("the lowest similarity", min_similarity)
    targets, matches = as_motifs(library), Matches()
    widths = np.array([target.width for target in targets])
    stack = np.zeros((len(targets), 2, widths.max(), 4))
    for rows, target in zip(stack, targets, strict=True):
        rows[:, : target.width] = _unit(target.probabilities), np.flip(_unit(target.probabilities))
    for motif in as_motifs(motifs):
        products = stack @ _unit(motif.probabilities).T
        by_offset = np.zeros((len(targets), 2, motif.width + widths.max() - 1))
        for position in range(widths.max()):
            by_offset[..., widths.max() - 1 - position :][..., : motif.width] += products[:, :, position]
        for index in np.argsort(-by_offset.max((1, 2)), kind="stable")[:top]:
            strand, place = divmod(int(by_offset[index].argmax()), by_offset.shape[2])
            if (similarity := min(float(by_offset[index, strand, place]), 1.0)) >= min_similarity:
                target, offset = targets[index], place - int(widths.max()) + 1
                matches.append(Match(motif.name, target.name, target.factor, similarity, "+-"[strand], offset))
    return matches


def _unit(probabilities: Floats) -> Floats:
    return (probabilities - 0.25) / max(float(np.linalg.norm(probabilities - 0.25)), 1e-12)

"""The second pass: from the exons that survived to genes, with their posteriors."""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats, Integers
from ....engine.segments.decoder import Gaps, Lattice
from .grammar import BREAK, ends_gene
from .hints import IntronBonuses, hinted_introns

# The best parse overlooks exons that fit many parses. Each exon therefore gains a pull for each unit by which its
# posterior passes a neutral one. Models with a network were tuned to a stronger pull.
GENTLE, STRONG = (5.0, 0.5), (8.0, 0.35)
_THRESHOLD = 0.5  # a gene is reported if one of its exons has this posterior


class Chain(NamedTuple):
    """A called gene, before calibration."""

    exons: Integers  # indices of segments, from left to right
    posteriors: Floats  # of each exon
    exact_posterior: float


def decode(
    length: int,
    segments: Integers,
    scores: Floats,
    n_exons: int,
    gaps: Gaps,
    hints: IntronBonuses | None,
    pull: tuple[float, float],
) -> list[Chain]:
    """The segments after the first `n_exons` are breaks."""
    n_given = len(scores)
    if hints is not None:
        introns, intron_scores, gaps = hinted_introns(hints, segments[:, :n_exons], gaps)
        segments, scores = np.hstack([segments, introns]), np.append(scores, intron_scores)
    lattice = Lattice(length, *segments)
    summed = lattice.posteriors(scores, gaps)
    posteriors, is_exon = summed.probabilities, np.arange(len(scores)) < n_exons
    likely = np.flatnonzero(~is_exon | (posteriors > 1e-4))
    pulled = scores + is_exon * pull[0] * (posteriors - pull[1])
    parse = likely[Lattice(length, *segments[:, likely]).best_parse(pulled[likely], gaps).segments]
    parse = parse[parse < n_given]
    follows = np.ones(len(scores))
    follows[parse[:-1]] = lattice.precedes(scores, gaps, summed, parse)
    if hints is not None:
        follows[parse[:-1]] *= np.exp(hints.between(segments[1, parse[:-1]], segments[0, parse[1:]]))
    cuts = np.flatnonzero(ends_gene(segments[3, parse[:-1]]) | (segments[2, parse[1:]] == BREAK)) + 1
    return [
        Chain(chain, posteriors[chain], float(min(follows[chain[:-1]].prod() * posteriors[chain[-1]], 1)))
        for chain in np.split(parse, cuts)
        if len(chain) and is_exon[chain[0]] and posteriors[chain].max() >= _THRESHOLD
    ]

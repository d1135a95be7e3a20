"""From candidate exons to genes, in two passes.

The first scores every candidate by the linear model, and keeps the few that stand a chance. The second parses those.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Floats, Integers
from ....engine.segments.decoder import Gaps, Lattice
from ..genome import Genome
from .evidence import context_of, features_of, scores_of
from .exons import LENIENT, Exons, Pruning, candidate_exons
from .grammar import BREAK, as_segments, breaks_of, ends_gene, gaps_of, without_strands
from .hints import IntronBonuses, SiteBonuses, hinted_introns
from .model import INDEX, SplicedModel
from .signals import CUT

_CUT_EXON, _CUT_INTRON = 2.5, -3.5  # the log weight of a gene's being cut off there, beside that of its ending
_HOPELESS = -6.0  # an exon's score
_SOFTENING = 0.7  # scores are scaled by this, so that the linear model's errors can still be mended
_REPEAT, _REPEATED_BASE = -2.5, -0.03  # for an exon that lies wholly in a repeat, and for each base that does
# The best parse overlooks exons that fit many parses. Each exon therefore gains a pull for each unit by which its
# posterior passes a neutral one. Models with a network were tuned to a stronger pull.
GENTLE, STRONG = (5.0, 0.5), (8.0, 0.35)
_THRESHOLD = 0.5  # a gene is reported if one of its exons has this posterior


class Candidates(NamedTuple):
    """Scored exons, along the forward strand."""

    segments: Integers  # (4, exons): starts, ends, entry ports and exit ports
    reverse: NDArray[np.bool_]
    phases: Integers
    opens: Integers
    closes: Integers
    scores: Floats

    @classmethod
    def of(cls, genome: Genome, exons: Exons, scores: Floats) -> "Candidates":
        return cls(as_segments(genome, exons), exons.starts >= genome.half, *exons[2:], scores)


def cut_intron_weight(model: SplicedModel) -> float:
    return float(model.weights[INDEX["gene end"]] + _CUT_INTRON)


def cut_bonuses(exons: Exons) -> Floats:
    return np.asarray(_CUT_EXON * np.sum([exons.opens == CUT, exons.closes == CUT], axis=0))


def repeat_penalties(genome: Genome, exons: Exons) -> Floats:
    masked = genome.masked_bases(exons.starts, exons.ends)
    return masked * (_REPEAT / (exons.ends - exons.starts) + _REPEATED_BASE)


def survivors(
    genome: Genome, model: SplicedModel, least: float, pruning: Pruning = LENIENT, hints: SiteBonuses | None = None
) -> Exons:
    """The exons whose posterior is above `least` when the scores are softened."""
    parts, scores = [], []
    for exons in candidate_exons(genome, model, pruning, hints):
        each = scores_of(genome, exons, model) + cut_bonuses(exons) + (hints.of(exons) if hints else 0)
        exons, each = exons.take(kept := np.flatnonzero(each > _HOPELESS)), each[kept]
        parts.append(exons)
        scores.append(each + repeat_penalties(genome, exons))
    exons = Exons.joined(parts)
    breaks, break_scores = breaks_of(genome.contigs, genome.offsets, genome.half)
    lattice = Lattice(genome.half, *np.hstack([without_strands(as_segments(genome, exons)), breaks]))
    gaps = gaps_of(model.intron_lengths, None, model.table, cut_intron_weight(model)).scaled(_SOFTENING)
    summed = lattice.posteriors(np.append(_SOFTENING * np.concatenate(scores), break_scores), gaps)
    return exons.take(np.flatnonzero(summed.probabilities[: len(exons.starts)] > least))


def network_inputs(genome: Genome, exons: Exons, model: SplicedModel, with_context: bool) -> Floats:
    """The linear score, its evidence and, if asked, the context, as (inputs, exons)."""
    evidence = features_of(genome, exons, model)
    rows = [model.weights @ evidence + repeat_penalties(genome, exons), evidence]
    return np.vstack([*rows, context_of(genome, exons, model)] if with_context else rows)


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

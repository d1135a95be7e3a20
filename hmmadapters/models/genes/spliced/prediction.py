"""From records to named genes."""

from collections import Counter

import numpy as np

from ....core.arrays import Floats, Integers
from ....core.errors import InputError
from ....engine.parallel import map_in_order
from ....engine.segments.decoder import Lattice
from ..assembly import Contig
from ..genome import OUTSIDE, Genome
from ..results import Gene
from .estimation import PADDING
from .evidence import scores_of
from .exons import BLOCK, Exons, candidate_exons
from .grammar import BREAK, INTERGENIC, as_segments, gaps_of
from .model import SplicedModel
from .signals import CUT, START, STOP
from .weights import INDEX

_LONGEST_RECORD = 1 << 30
_CUT_EXON, _CUT_INTRON = 2.5, -3.5  # the log weight of a gene's being cut off there, beside that of its ending
_INNER_CUT = -4.0  # added at a run of N within a record, since masking makes many that cut nothing
_FORCED = 100.0  # the score of the break between two records, which no intron across it can make up for
_HOPELESS = -6.0  # an exon's score
# The best parse overlooks exons that fit many parses. Each exon therefore gains _PULL for each unit by which its
# posterior passes _NEUTRAL, and a gene is reported if one of its exons has the posterior _THRESHOLD.
_PULL, _NEUTRAL, _THRESHOLD = 5.0, 0.5, 0.5


def predict_spliced(contigs: list[Contig], model: SplicedModel, threads: int | None) -> list[Gene]:
    for name, codes, _ in contigs:
        if len(codes) > _LONGEST_RECORD:
            raise InputError(f"record {name!r} has {len(codes):,} bases; the limit is {_LONGEST_RECORD:,}")
    linear = [contig._replace(circular=False) for contig in contigs]
    genome = Genome(linear, model.table, padding=PADDING, limit=2 * _LONGEST_RECORD)
    return decode(genome, *scored_exons(genome, model, threads), model)


def scored_exons(genome: Genome, model: SplicedModel, threads: int | None = 1) -> tuple[Exons, Floats]:
    def block(first: int) -> tuple[Exons, Floats]:
        (exons,) = candidate_exons(genome, model, first, min(first + BLOCK, len(genome.codes)))
        each = scores_of(genome, exons, model) + _CUT_EXON * np.sum([exons.opens == CUT, exons.closes == CUT], axis=0)
        return exons.take(each > _HOPELESS), each[each > _HOPELESS]

    parts, scores = zip(*map_in_order(block, range(0, len(genome.codes), BLOCK), threads), strict=True)
    return Exons.joined(parts), np.concatenate(scores)


def _breaks(genome: Genome) -> tuple[Integers, Floats]:
    """Segments at which an intron may be cut off: what lies between records, which every parse holds, and runs of N.

    Each has a version for either side's being an intron or not. A run that cuts nothing is just part of a gap.
    """
    outside = genome.codes[: genome.half] == OUTSIDE
    runs = np.flatnonzero(np.diff(outside, prepend=False, append=False)).reshape(-1, 2).T
    between = (genome.record_at(runs[0] - 1) != genome.record_at(runs[1])) | (runs[1] == genome.half)
    ports = np.repeat([[BREAK, BREAK, INTERGENIC, INTERGENIC], [BREAK, INTERGENIC] * 2], len(between), axis=1)
    segments, forced = np.vstack([np.tile(runs, 4), ports]), np.tile(between, 4)
    kept = forced | (ports == BREAK).any(axis=0)
    return segments[:, kept], np.where(forced, _FORCED, _INNER_CUT * (ports == BREAK).sum(axis=0))[kept]


def decode(genome: Genome, exons: Exons, scores: Floats, model: SplicedModel) -> list[Gene]:
    breaks, break_scores = _breaks(genome)
    segments = np.hstack([as_segments(genome, exons, model.table), breaks])
    inner_cuts = np.isin(segments[:2, : len(scores)], breaks[:2, break_scores < 0])
    lattice, scores = (
        Lattice(genome.half, *segments),
        np.append(scores + _INNER_CUT * inner_cuts.sum(axis=0), break_scores),
    )
    gaps = gaps_of(model.intron_lengths, model.table, model.weights[INDEX["gene end"]] + _CUT_INTRON)
    summed = lattice.posteriors(scores, gaps)
    posteriors, is_exon = summed.probabilities, np.arange(len(scores)) < len(exons.starts)
    likely = np.flatnonzero(~is_exon | (posteriors > 1e-4))
    pulled = scores + is_exon * _PULL * (posteriors - _NEUTRAL)
    parse = likely[Lattice(genome.half, *segments[:, likely]).best_parse(pulled[likely], gaps).segments]
    follows = np.ones(len(scores))
    follows[parse[:-1]] = lattice.precedes(scores, gaps, summed, parse)
    ends_gene = np.isin(segments[3, parse], (INTERGENIC, BREAK))[:-1] | (segments[2, parse[1:]] == BREAK)
    genes, numbers = [], Counter[str]()
    for chain in np.split(parse, np.flatnonzero(ends_gene) + 1):
        if not is_exon[chain[0]] or posteriors[chain].max() < _THRESHOLD:
            continue
        record, reverse = int(genome.record_at(segments[0, chain[0]])), exons.starts[chain[0]] >= genome.half
        first, last = chain[[-1, 0] if reverse else [0, -1]]
        numbers[name := genome.names[record]] += 1
        genes.append(
            Gene(
                f"{name}_{numbers[name]}",
                name,
                "-" if reverse else "+",
                tuple(map(tuple, (segments[:2, chain].T - genome.offsets[record]).tolist())),
                float(posteriors[chain].max()),
                float(follows[chain[:-1]].prod() * posteriors[chain[-1]]),
                bool(exons.opens[first] == START),
                bool(exons.closes[last] == STOP),
                int(-exons.phases[first] % 3),
                tuple(posteriors[chain].tolist()),
                model.table,
            )
        )
    return genes

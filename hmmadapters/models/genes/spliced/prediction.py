"""From contigs to named genes. A long contig is screened a window at a time, so that memory stays small."""

import warnings
from collections import Counter
from itertools import islice

import numpy as np

from ....core.errors import InputError
from ....core.progress import Report
from ....engine.parallel import map_in_order
from ...streaming import batches, reported
from ..assembly import Contig
from ..calibration import calibrated_posteriors
from ..genome import Genome, layout
from ..results import Gene
from .decoding import GENTLE, STRONG, Candidates, cut_bonuses, cut_intron_weight, decode, network_inputs, survivors
from .exons import LENIENT, STRICT
from .grammar import INNER_CUT, breaks_of, gaps_of
from .hints import Hints, IntronBonuses, SiteBonuses
from .model import Scorer, SplicedModel
from .regions import PADDING
from .signals import START, STOP

SURVIVAL = 1e-3  # the softened posterior that an exon needs to be shown to the network
_LINEAR_SURVIVAL = 2e-5  # without a network, what is dropped should change no posterior
_LONGEST_RECORD = 1 << 31
_WINDOW, _MARGIN = 1 << 20, 31_000  # the margin holds any exon and its surroundings


def predict_spliced(
    contigs: list[Contig], model: SplicedModel, hints: Hints | None, threads: int | None, report: Report
) -> list[Gene]:
    for contig in contigs:
        if len(contig.codes) > _LONGEST_RECORD:
            raise InputError(
                f"record {contig.name!r} has {len(contig.codes):,} bases; the limit is {_LONGEST_RECORD:,}"
            )
    if circles := [contig.name for contig in contigs if contig.circular]:
        warnings.warn(f"spliced genes cannot cross the origin of a circle, such as {circles[0]!r}", stacklevel=3)
    is_masked = any(len(contig.repeats) for contig in contigs)
    scorer = model.masked if is_masked and model.masked is not None else model.plain
    groups = list(batches((contig._replace(circular=False) for contig in contigs), Contig.footprint, _WINDOW))
    starts = [range(0, max(len(group[0].codes), 1), _WINDOW) for group in groups]
    jobs = [(group, first) for group, firsts in zip(groups, starts, strict=True) for first in firsts]
    windows = map_in_order(lambda job: _screened(*job, model, scorer, hints), jobs, threads)
    windows, genes = reported(windows, report, "Finding genes", len(jobs)), []
    for group, firsts in zip(groups, starts, strict=True):
        columns = zip(*islice(windows, len(firsts)), strict=True)
        genes += _genes(group, Candidates(*(np.concatenate(each, axis=-1) for each in columns)), model, scorer, hints)
    return genes


def _screened(group: list[Contig], first: int, model: SplicedModel, scorer: Scorer, hints: Hints | None) -> Candidates:
    """The survivors that begin in one window of a long contig, or anywhere in a group of short ones."""
    shift, is_long = max(first - _MARGIN, 0), len(group[0].codes) > _WINDOW
    genome = Genome([group[0].cut(shift, first + _WINDOW + _MARGIN)] if is_long else group, model.table, PADDING)
    bonuses = None
    if hints is not None:
        bonuses = SiteBonuses.within(IntronBonuses.laid_out(hints, genome.names, genome.offsets - shift), genome.half)
    least, pruning = (_LINEAR_SURVIVAL, LENIENT) if scorer.network is None else (SURVIVAL, STRICT)
    exons = survivors(genome, model, least, pruning, bonuses)
    if is_long:
        lefts = genome.on_forward_strand(exons.starts, exons.ends)[0] - PADDING + shift
        exons = exons.take((first <= lefts) & (lefts < first + _WINDOW))
    inputs = network_inputs(genome, exons, model, with_context=scorer.network is not None)
    scores = inputs[0] if scorer.network is None else scorer.network.scores(inputs)
    found = Candidates.of(genome, exons, scores + cut_bonuses(exons) + (bonuses.of(exons) if bonuses else 0))
    found.segments[:2] += shift
    return found


def _genes(
    group: list[Contig], found: Candidates, model: SplicedModel, scorer: Scorer, hints: Hints | None
) -> list[Gene]:
    names = [contig.name for contig in group]
    offsets, length = layout(np.array([len(contig.codes) for contig in group]), PADDING)
    breaks, break_scores = breaks_of(group, offsets, length)
    inner_cuts = np.isin(found.segments[:2], breaks[:2, break_scores < 0]).sum(axis=0)
    chains = decode(
        length,
        np.hstack([found.segments, breaks]),
        np.append(found.scores + INNER_CUT * inner_cuts, break_scores),
        len(found.scores),
        gaps_of(model.intron_lengths, model.spacing, model.table, cut_intron_weight(model)),
        None if hints is None else IntronBonuses.laid_out(hints, names, offsets),
        GENTLE if scorer.network is None else STRONG,
    )
    genes, numbers = [], Counter[str]()
    for_exons, for_genes = (None, None) if scorer.calibration is None else scorer.calibration
    for exons, posteriors, exact in chains:
        record = int(np.searchsorted(offsets, found.segments[0, exons[0]], side="right")) - 1
        reverse = found.reverse[exons[0]]
        first, last = exons[[-1, 0] if reverse else [0, -1]]
        posteriors = calibrated_posteriors(for_exons, posteriors)
        numbers[name := names[record]] += 1
        genes.append(
            Gene(
                f"{name}_{numbers[name]}",
                name,
                "-" if reverse else "+",
                tuple(map(tuple, (found.segments[:2, exons].T - offsets[record]).tolist())),
                float(posteriors.max()),
                float(min(calibrated_posteriors(for_genes, np.array([exact]))[0], posteriors.min())),
                bool(found.opens[first] == START),
                bool(found.closes[last] == STOP),
                int(-found.phases[first] % 3),
                tuple(posteriors.tolist()),
                model.table,
            )
        )
    return genes

"""Gather the evidence for each candidate, and weigh it."""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats
from ....engine.periodic import Spans
from ....engine.segments import Lattice
from ..genetic_codes import codon_number, stop_codons
from .candidates import Frames, find_candidates, gc_fractions, inner_sums
from .genome import Genome
from .model import ProkaryoticModel
from .spacing import LOG_LENGTHS, gaps_of

GC_RANGE = (0.25, 0.72)  # of the genes behind the general model, which is not extrapolated
_HOPELESS = -6.0  # coding log-odds below which a candidate is dropped
_FAR_BEHIND = -25.0  # or so far below the best of its frame


class Survey(NamedTuple):
    """A genome's candidates, with the evidence that does not change while a model is trained."""

    genome: Genome
    spans: Spans
    frames: Frames
    gc: Floats
    general: Floats  # coding log-odds by the general model, at the candidate's own GC content
    surprise: Floats  # -log P(no stop codon) in random DNA of that GC content


def general_log_odds(genome: Genome, spans: Spans, model: ProkaryoticModel) -> tuple[Floats, Floats]:
    """By the general model at each span's own GC content; and that content."""
    general = model.general.reshape(2, 3, -1, 64).copy()
    for codon in {"TAA", "TAG", "TGA"} - set(stop_codons(model.table)):  # an amino acid, so no evidence against a gene
        general[:, 2, :, codon_number(codon)] = 0
    intercepts, slopes = (inner_sums(genome, spans, each) for each in general.reshape(2, 3, -1))
    gc = gc_fractions(genome, spans)
    return intercepts + slopes * (np.clip(gc, *GC_RANGE) - 0.5), gc


def survey(genome: Genome, model: ProkaryoticModel) -> Survey:
    spans, table = find_candidates(genome, model.table), model.table
    general, gc = general_log_odds(genome, spans, model)
    level = np.clip(gc, *GC_RANGE)
    strong, weak = level / 2, (1 - level) / 2
    stops = sum(strong ** (n := codon.count("G") + codon.count("C")) * weak ** (3 - n) for codon in stop_codons(table))
    surprise = -np.log1p(-stops) * (spans.ends - spans.starts) / 3
    return Survey(genome, spans, Frames(spans), gc, general, surprise)


class Evidence(NamedTuple):
    """For the candidates that stand a chance."""

    spans: Spans
    frames: Frames
    lattice: Lattice
    features: Floats  # (features, candidates)

    def posteriors(self, model: ProkaryoticModel) -> Floats:
        return self.lattice.posteriors(model.weights @ self.features, gaps_of(model.gaps)).probabilities


def gather(found: Survey, model: ProkaryoticModel) -> Evidence:
    genome = found.genome
    coding = [found.general, found.surprise]
    if model.coding is not None:
        typical, atypical, *nulls = (inner_sums(genome, found.spans, table) for table in model.coding)
        mixed = np.maximum(typical, atypical - 1.5)
        coding += [mixed - np.maximum(*nulls), mixed]
    promise = np.maximum.reduce([found.general, found.surprise - 12, *coding[2:]])
    best = found.frames.spread(np.maximum.reduceat(promise, found.frames.firsts))
    kept = np.flatnonzero(promise > np.maximum(_HOPELESS, best + _FAR_BEHIND))
    spans = found.spans.take(kept)
    frames = Frames(spans)
    lengths = spans.ends - spans.starts
    log_lengths = np.log(lengths)
    coding = [each[kept] for each in coding]
    signals = [each * spans.opened for each in model.starts.log_odds(genome.words, spans.starts)]
    whole = spans.opened & spans.closed
    longest = found.frames.spread(found.spans.starts[found.frames.lasts])[kept]
    skipped = found.frames.spread(found.frames.lasts)[kept] - kept

    # A frame is judged at its likeliest start, and each start by how it differs from that one.
    leaders = frames.best(0.3 * promise[kept] + 0.2 * coding[1] + sum(signals) * 0.5 + 3 * ~spans.opened)
    behind = [each - frames.spread(each[leaders]) for each in coding]
    features = [
        np.ones(len(kept)),
        *(_squashed(each) for each in coding),
        *behind,
        *(_squashed(each) for each in behind),
        *signals,
        whole * np.interp(log_lengths, LOG_LENGTHS, model.lengths) - log_lengths + 7,
        np.log(coding[1]) - 1.5,
        log_lengths - frames.spread(log_lengths[leaders]),
        np.log1p(skipped),
        np.log1p((spans.starts - longest) / 30),
        ~spans.opened,
        ~spans.closed,
    ]
    lefts, rights, reverse = genome.on_forward_strand(spans.starts, spans.ends)
    lattice = Lattice(genome.half, lefts, rights, reverse, reverse)
    return Evidence(spans, frames, lattice, np.array(features))


def _squashed(log_odds: Floats) -> Floats:
    """Like the log-odds near 0, and like their square root far out: neighbouring codons are not independent."""
    return log_odds / np.sqrt(1 + abs(log_odds) / 4)


class Calls(NamedTuple):
    spans: Spans
    posteriors: Floats  # of a gene in this frame, with any start
    start_posteriors: Floats  # of the gene with this start


def call(found: Survey, model: ProkaryoticModel, threshold: float = 0.5) -> Calls:
    """The frames that hold a gene with a probability above the threshold, each with its likeliest start."""
    evidence = gather(found, model)
    posteriors = evidence.posteriors(model)
    totals = np.minimum(evidence.frames.totals(posteriors), 1)
    chosen = evidence.frames.best(posteriors)
    lefts = found.genome.on_forward_strand(evidence.spans.starts[chosen], evidence.spans.ends[chosen])[0]
    kept = (totals > threshold) & (found.genome.record_at(lefts) >= 0)
    return Calls(evidence.spans.take(chosen[kept]), totals[kept], posteriors[chosen[kept]])

"""Gather the evidence for each candidate, and let the generalized decoder choose among them."""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats
from ....engine.segments.decoder import Lattice
from ....engine.segments.periodic import Spans
from ..calibration import calibrated_posteriors, logistic
from ..genome import Genome
from .candidates import SHORTEST_GENE, Frames, find_candidates, general_log_odds, no_stop_score, own_log_odds
from .confidence import calibration_features, network_features
from .model import ProkaryoticModel
from .spacing import LOG_LENGTHS, gaps_of

THRESHOLD, LEAST_CONSIDERED = 0.5, 0.004  # a frame above the second may still be called by the network
# A candidate is dropped if, before its start signals count, it scores this far below 0 or the best of its frame.
_HOPELESS = 12.0


class ScannedGenome(NamedTuple):
    """A genome's candidates, with the evidence that does not change while a model is trained."""

    genome: Genome
    spans: Spans
    frames: Frames
    general: Floats
    no_stop_score: Floats


def scan_genome(genome: Genome, model: ProkaryoticModel) -> ScannedGenome:
    spans = find_candidates(genome, model.table)
    general, gc = general_log_odds(genome, spans, model.general, model.table)
    return ScannedGenome(genome, spans, Frames(spans), general, no_stop_score(spans, gc, model.table))


class Evidence(NamedTuple):
    """For the candidates that stand a chance."""

    spans: Spans
    frames: Frames
    lattice: Lattice
    features: Floats  # (EVIDENCE, candidates)


def gather(found: ScannedGenome, model: ProkaryoticModel) -> Evidence:
    genome, spans = found.genome, found.spans
    lengths, whole = spans.ends - spans.starts, spans.opened & spans.closed
    logs = np.log(lengths / 400)
    cheap = [
        np.ones(len(lengths)),
        ~spans.opened,
        ~spans.closed,
        whole * (np.interp(logs + np.log(400), LOG_LENGTHS, model.lengths) - logs),
        whole * logs,
        ~whole * logs,
        lengths / model.mean_gap - np.log(model.mean_gap),  # a geometric gap is spared these bases, but has to end
        found.no_stop_score,
        *([0 * logs, found.general] if model.coding is None else own_log_odds(genome, spans, model.coding)),
        spans.opened * genome.words.window_sums(model.codons[:1], spans.starts + 2)
        + spans.closed * genome.words.window_sums(model.codons[1:], spans.ends - 1),
    ]
    rough = np.sum([weight * each for weight, each in zip(model.weights, cheap, strict=False)], axis=0)
    best = found.frames.spread(np.maximum.reduceat(rough, found.frames.firsts))
    kept = np.flatnonzero(rough > np.maximum(best, 0) - _HOPELESS)
    spans = spans.take(kept)
    signals = [each * spans.opened for each in model.starts.log_odds(genome.words, spans.starts)]
    lefts, rights, reverse = genome.on_forward_strand(spans.starts, spans.ends)
    lattice = Lattice(genome.half, lefts, rights, reverse, reverse)
    return Evidence(spans, Frames(spans), lattice, np.array([*(each[kept] for each in cheap), *signals]))


class Calls(NamedTuple):
    spans: Spans
    posteriors: Floats  # of a gene in this frame, with any start
    exact_posteriors: Floats  # of the gene with this start
    strengths: Floats  # for each record, the expected score of its parse

    def above(self, least: float) -> "Calls":
        kept = self.posteriors > least
        return Calls(self.spans.take(kept), self.posteriors[kept], self.exact_posteriors[kept], self.strengths)


class CandidateFrames(NamedTuple):
    """The frames that the parse does not rule out, each with its likeliest start."""

    calls: Calls  # before calibration
    scores: Floats
    evidence: Floats


def candidate_frames(found: ScannedGenome, model: ProkaryoticModel, least: float) -> CandidateFrames:
    evidence = gather(found, model)
    scores = model.weights @ evidence.features
    posteriors = evidence.lattice.posteriors(scores, gaps_of(model.gaps)).probabilities
    totals, chosen = np.minimum(evidence.frames.totals(posteriors), 1), evidence.frames.best(posteriors)
    spans = evidence.spans.take(chosen)
    strengths = found.genome.totals(spans, evidence.frames.totals(posteriors * scores))
    kept = (totals > least) & found.genome.holds(spans.starts, spans.ends)
    calls = Calls(spans.take(kept), totals[kept], posteriors[chosen := chosen[kept]], strengths)
    return CandidateFrames(calls, scores[chosen], evidence.features[:, chosen])


def call(found: ScannedGenome, model: ProkaryoticModel) -> Calls:
    """The frames that the parse takes for genes. Training and the choice of a table go by these."""
    return candidate_frames(found, model, THRESHOLD).calls


def calibrated(genome: Genome, found: CandidateFrames, model: ProkaryoticModel) -> Calls:
    """The calls to report, among frames down to LEAST_CONSIDERED. The general model's network decides on them."""
    spans, totals, exact, strengths = found.calls
    chances, kept = totals, totals > THRESHOLD
    if model.coding is None and model.network is not None:
        logits = model.network.scores(network_features(genome, spans, totals, found.scores, found.evidence))
        chances = logistic(np.array([0, 1]), logits[None])
        accepted = np.flatnonzero(chances > THRESHOLD)
        chances[accepted] *= _shares_among_rivals(genome, spans.take(accepted), totals[accepted])
        kept = chances > THRESHOLD
    elif model.calibration is not None:
        chances = logistic(model.calibration, calibration_features(spans, totals, found.scores))
    shares = calibrated_posteriors(model.start_calibration, np.minimum(exact / totals, 1))
    return Calls(spans.take(kept), chances[kept], (chances * shares)[kept], strengths)


def _shares_among_rivals(genome: Genome, spans: Spans, posteriors: Floats) -> Floats:
    """The network judges each frame alone. Those that cannot all be genes share the chance, as the parse does.

    Two are rivals if they overlap more than a parse allows, and what is left of the shorter is too little for a gene.
    """
    lefts, rights, _ = genome.on_forward_strand(spans.starts, spans.ends)
    order, lengths, with_rivals = np.argsort(lefts), rights - lefts, posteriors.copy()
    for distance in range(1, len(order)):
        first, second = order[:-distance], order[distance:]
        overlaps = np.minimum(rights[first], rights[second]) - lefts[second]
        if overlaps.max() < SHORTEST_GENE:
            break
        outside = np.minimum(lengths[first], lengths[second]) - overlaps
        are_rivals = (overlaps >= SHORTEST_GENE) & (outside < SHORTEST_GENE)
        with_rivals[first] += are_rivals * posteriors[second]
        with_rivals[second] += are_rivals * posteriors[first]
    return posteriors / with_rivals

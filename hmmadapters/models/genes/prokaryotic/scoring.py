"""Gather the evidence for each candidate, and let the generalized decoder choose among them."""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats
from ....engine.segments.decoder import Lattice
from ....engine.segments.periodic import Spans
from ..calibration import logistic, squashed_logits
from ..genome import Genome
from .candidates import Frames, find_candidates
from .coding import general_log_odds, own_log_odds, surprise
from .confidence import inputs_of, signs_of
from .model import ProkaryoticModel
from .spacing import LOG_LENGTHS, gaps_of

THRESHOLD, DOUBTFUL = 0.5, 0.004  # a frame above the second may still be called by the network
# A candidate is dropped if, before its start signals count, it scores this far below 0 or the best of its frame.
_HOPELESS = 12.0


class Survey(NamedTuple):
    """A genome's candidates, with the evidence that does not change while a model is trained."""

    genome: Genome
    spans: Spans
    frames: Frames
    general: Floats
    surprise: Floats


def survey(genome: Genome, model: ProkaryoticModel) -> Survey:
    spans = find_candidates(genome, model.table)
    general, gc = general_log_odds(genome, spans, model.general, model.table)
    return Survey(genome, spans, Frames(spans), general, surprise(spans, gc, model.table))


class Evidence(NamedTuple):
    """For the candidates that stand a chance."""

    spans: Spans
    frames: Frames
    lattice: Lattice
    features: Floats  # (EVIDENCE, candidates)


def gather(found: Survey, model: ProkaryoticModel) -> Evidence:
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
        found.surprise,
        *([0 * logs, found.general] if model.coding is None else own_log_odds(genome, spans, model.coding)),
        spans.opened * genome.words.window_sums(model.codons[:1], spans.starts + 2)
        + spans.closed * genome.words.window_sums(model.codons[1:], spans.ends - 1),
    ]
    promise = np.sum([weight * each for weight, each in zip(model.weights, cheap, strict=False)], axis=0)
    best = found.frames.spread(np.maximum.reduceat(promise, found.frames.firsts))
    kept = np.flatnonzero(promise > np.maximum(best, 0) - _HOPELESS)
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


class Contenders(NamedTuple):
    """The frames that the parse does not rule out, each with its likeliest start."""

    calls: Calls  # before calibration
    scores: Floats
    evidence: Floats


def contenders(found: Survey, model: ProkaryoticModel, least: float) -> Contenders:
    evidence = gather(found, model)
    scores = model.weights @ evidence.features
    posteriors = evidence.lattice.posteriors(scores, gaps_of(model.gaps)).probabilities
    totals, chosen = np.minimum(evidence.frames.totals(posteriors), 1), evidence.frames.best(posteriors)
    spans = evidence.spans.take(chosen)
    strengths = found.genome.totals(spans, evidence.frames.totals(posteriors * scores))
    kept = (totals > least) & found.genome.holds(spans.starts, spans.ends)
    calls = Calls(spans.take(kept), totals[kept], posteriors[chosen := chosen[kept]], strengths)
    return Contenders(calls, scores[chosen], evidence.features[:, chosen])


def call(found: Survey, model: ProkaryoticModel) -> Calls:
    """The frames that the parse takes for genes. Training and the choice of a table go by these."""
    return contenders(found, model, THRESHOLD).calls


def calibrated(genome: Genome, found: Contenders, model: ProkaryoticModel) -> Calls:
    """The calls to report, from contenders down to DOUBTFUL. The general model's network has the last word on them."""
    spans, totals, exact, strengths = found.calls
    chances, kept = totals, totals > THRESHOLD
    if model.coding is None and model.network is not None:
        logits = model.network.scores(inputs_of(genome, spans, totals, found.scores, found.evidence))
        kept = (chances := logistic(np.array([0, 1]), logits[None])) > THRESHOLD
    elif model.calibration is not None:
        chances = logistic(model.calibration, signs_of(spans, totals, found.scores))
    shares = np.minimum(exact / totals, 1)
    if model.start_calibration is not None:
        shares = logistic(model.start_calibration, squashed_logits(shares)[None])
    return Calls(spans.take(kept), chances[kept], (chances * shares)[kept], strengths)


def likely(found: Contenders) -> Calls:
    """As `call` would give."""
    spans, totals, exact, strengths = found.calls
    kept = totals > THRESHOLD
    return Calls(spans.take(kept), totals[kept], exact[kept], strengths)

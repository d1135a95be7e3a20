"""The lengths of genes, and of the gaps and overlaps between neighbours."""

import numpy as np

from ....core.arrays import Floats, Integers
from ....engine.segments.decoder import EDGE, Gap, Gaps
from ....engine.segments.periodic import Spans
from ..genome import ORIENTATIONS, Genome
from .candidates import SHORTEST_GENE

GAP_LENGTHS = np.arange(1 - SHORTEST_GENE, 151)  # the explicit ones; a negative length is an overlap
LOG_LENGTHS = np.linspace(np.log(SHORTEST_GENE), np.log(30_000), 40)  # where the density of gene lengths is kept
MEAN_GAPS = (50.0, 10_000.0)  # the range allowed; the densest genomes come near the first


def _smoother(points: Floats, width: float) -> Floats:
    weights = np.exp(-0.5 * ((points[:, None] - points) / width) ** 2)
    return weights / weights.sum(axis=1, keepdims=True)


# Codons that share bases make each of the smallest gaps a case of its own. Further out, neighbours are pooled.
_GAP_SMOOTHER = _smoother(np.arcsinh((GAP_LENGTHS + 2) / 3), 0.12)
_LENGTH_SMOOTHER = _smoother(LOG_LENGTHS, 0.2)


def gaps_of(log_odds: Floats) -> Gaps:
    """For the decoder, where port 0 is the forward strand and port 1 the reverse. Long gaps all weigh the same."""
    between = [
        Gap(left, right, np.append(log_odds[ORIENTATIONS[left][right]], 0.0), int(GAP_LENGTHS[0]))
        for left in (0, 1)
        for right in (0, 1)
    ]
    return Gaps([*between, Gap(EDGE, EDGE), Gap(EDGE, 0), Gap(EDGE, 1), Gap(0, EDGE), Gap(1, EDGE)])


def estimate_gaps(genome: Genome, genes: Spans, candidates: Spans, prior: Floats) -> Floats:
    """How much likelier each kind and length of gap is than the geometric tail of the long ones would make it.

    A length is expected in proportion to the candidates that offer it, since ATGA, say, is common by chance too.
    """
    lefts, rights, reverse = genome.on_forward_strand(genes.starts, genes.ends)
    order = np.argsort(lefts)
    lengths, strands = lefts[order][1:] - rights[order][:-1], reverse[order].astype(int)
    kinds = np.array(ORIENTATIONS)[strands[:-1], strands[1:]]
    whole = np.where(reverse, genes.opened, genes.closed)[order][:-1]
    whole &= np.where(reverse, genes.closed, genes.opened)[order][1:]
    lengths, kinds = lengths[whole], kinds[whole]
    excess = lengths[lengths > GAP_LENGTHS[-1]] - GAP_LENGTHS[-1]
    scale = np.median(np.append(excess, [100] * 5)) / np.log(2)
    tail = (len(excess) + 1) / scale * np.exp((GAP_LENGTHS[-1] - np.maximum(GAP_LENGTHS, 0)) / scale)
    mirror = 2 * genome.half
    pairs = [(genes.ends, candidates.starts), (genes.ends, mirror - candidates.ends)]
    log_odds = []
    for kind, (anchors, targets) in enumerate([*pairs, (mirror - genes.starts, candidates.starts)]):
        explicit = lengths[(kinds == kind) & (lengths >= GAP_LENGTHS[0]) & (lengths <= GAP_LENGTHS[-1])]
        seen = np.bincount(explicit - GAP_LENGTHS[0], minlength=len(GAP_LENGTHS))
        expected = tail * (0.25 if kind else 0.5) * _offered(mirror, anchors, targets)
        pooled = _GAP_SMOOTHER / _GAP_SMOOTHER.max(axis=1, keepdims=True)
        weight = 2 / np.maximum(np.exp(prior[kind]), 0.05)  # the prior is worth about two gaps
        log_odds.append(np.log((pooled @ seen + weight * np.exp(prior[kind])) / (pooled @ expected + weight)))
    return np.array(log_odds)


def _offered(size: int, anchors: Integers, targets: Integers) -> Floats:
    """How often a target lies at each distance from an anchor, relative to the longer distances."""
    marked = np.zeros(size, np.uint8)
    marked[targets] = 1
    windows = np.lib.stride_tricks.sliding_window_view(marked, len(GAP_LENGTHS))[anchors + GAP_LENGTHS[0]]
    counts = windows.sum(axis=0, dtype=np.int32) + 0.5
    return counts / counts[GAP_LENGTHS > 50].mean()


def estimate_lengths(genes: Spans, prior: Floats) -> Floats:
    """The log density of the log length of whole genes, at LOG_LENGTHS. The prior is worth 200 genes."""
    step = LOG_LENGTHS[1] - LOG_LENGTHS[0]
    logs = np.log(genes.ends - genes.starts)[genes.opened & genes.closed]
    bins = np.clip(np.rint((logs - LOG_LENGTHS[0]) / step), 0, len(LOG_LENGTHS) - 1).astype(int)
    weights = _LENGTH_SMOOTHER @ np.bincount(bins, minlength=len(LOG_LENGTHS)) + 200 * step * np.exp(prior)
    return np.log(weights / weights.sum() / step)

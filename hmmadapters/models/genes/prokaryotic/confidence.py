"""The chance that a frame is a gene, from its posterior in the parse and from what the parse cannot see.

A chain for all genomes knows no contig's own codon usage, so the general model's network compares each frame with the
other genes of its contig.
"""

import numpy as np

from ....core.arrays import Floats, bounds_of
from ....engine.segments.periodic import Spans
from ..calibration import squashed_logits
from ..genetic_codes import amino_acids
from ..genome import Genome

N_FEATURES, N_INPUTS = 6, 105  # the first few inputs are all that a trained model's calibration takes
_BASES = np.indices((4, 4, 4)).reshape(3, 64)
_IS_GC = np.isin(_BASES, (1, 2)).astype(np.float64)
_STRENGTH = 200.0  # codons that a contig needs for its own usage to count as much as random DNA's


def calibration_features(spans: Spans, posteriors: Floats, scores: Floats) -> Floats:
    """As (N_FEATURES, frames). Short and weak genes are wrong more often than their posteriors say."""
    lengths, whole = spans.ends - spans.starts, spans.opened & spans.closed
    logs = np.log(lengths / 400)
    strengths = np.arcsinh([scores / 5, 30 * scores / lengths])
    return np.array([squashed_logits(posteriors), logs, whole, whole * logs, *strengths])


def network_features(genome: Genome, spans: Spans, posteriors: Floats, scores: Floats, evidence: Floats) -> Floats:
    """As (N_INPUTS, frames)."""
    counts = _codon_counts(genome, spans)
    sizes = counts.sum(axis=1) + 1
    records = genome.record_at(genome.on_forward_strand(spans.starts, spans.ends)[0])
    own = counts * posteriors[:, None]
    others = np.array([np.bincount(records, column, len(genome.names)) for column in own.T]).T[records] - own
    others = np.maximum(others, 0)
    n_others = others.sum(axis=1)
    gc = genome.words.sums([[0, 1, 1, 0]] * 3, genome.offsets, genome.offsets + genome.lengths)[records]
    gc = (gc + 10) / (genome.lengths[records] + 20)
    n_strong = _IS_GC.sum(axis=0)
    random = np.exp(np.outer(np.log(gc / 2), n_strong) + np.outer(np.log((1 - gc) / 2), 3 - n_strong))
    usage = (others + _STRENGTH * random) / (n_others + _STRENGTH)[:, None]
    likeness = (counts * np.log(usage / random)).sum(axis=1)
    mirrored = usage.reshape(-1, 4, 4, 4)[:, ::-1, ::-1, ::-1].transpose(0, 3, 2, 1).reshape(-1, 64)
    strandedness = (counts * np.log(usage / mirrored)).sum(axis=1)
    shares = (counts - sizes[:, None] * random) / (sizes + 30)[:, None]
    sense = amino_acids(11)[:4, :4, :4].ravel() != ord("*")  # in-frame TGA or TAG would be new to the network
    context = [10 * (gc - 0.5), np.log1p(np.minimum(n_others, 5000) / 100), spans.opened, spans.closed]
    context += [(n_others + 300) * 3 / (np.maximum(genome.lengths[records] - 3 * sizes, 0) + 1000)]
    context += [each / scale for each in (likeness, strandedness) for scale in (5, np.sqrt(sizes), sizes / 10)]
    places = np.vstack([_IS_GC, _BASES == 0, _BASES == 2]) * 10
    theirs = (usage - random) @ places[[0, 1, 2, 6]].T
    return np.vstack(
        [
            calibration_features(spans, posteriors, scores),
            evidence,
            *context,
            places @ shares.T,
            theirs.T,
            40 * shares.T[sense],
        ]
    )


def _codon_counts(genome: Genome, spans: Spans) -> Floats:
    """As (spans, 64), without the first and last codons."""
    sizes = (spans.ends - spans.starts) // 3 - 2
    owners = np.repeat(np.arange(len(sizes)), sizes)
    origins = np.repeat(spans.starts + 5 - 3 * bounds_of(sizes)[:-1], sizes)
    words = genome.words.values[origins + 3 * np.arange(len(owners))]
    cells = (64 * owners + (words & 63))[words < genome.words.n_words]
    return np.bincount(cells, minlength=64 * len(sizes)).reshape(-1, 64).astype(np.float64)

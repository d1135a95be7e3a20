"""Train on an annotation: count the tables, then weigh the evidence on loci that the tables have not seen."""

from itertools import pairwise
from statistics import mode
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Floats, Integers
from ....core.progress import Report
from ....engine.parallel import map_in_order
from ....engine.segments.decoder import Gap, Lattice
from ..annotation import Annotated
from .estimation import PADDING, Examples
from .evidence import features_of, scores_of
from .exons import Exons, candidate_exons
from .grammar import as_segments, gaps_of
from .loci import Locus, training_loci
from .model import SplicedModel
from .signals import CUT
from .weights import INDEX, PRIOR_WEIGHTS

_FOLDS = 8
_MOST_BASES = 12_000_000  # on which weights are fitted
_PRIOR_PRECISION = 20.0
_MARGIN = 1.0  # by which each annotated exon should win, and each other lose
_UNANNOTATED = 35.0  # coding log-odds from which a candidate is taken for part of a gene that the annotation lacks
_SOFTENING, _NEGLIGIBLE = 0.7, 2e-4  # a rival counts if it has this posterior when the prior scores are so scaled
_ITERATIONS = 40


class HeldOut(NamedTuple):
    """The annotated exons and their rivals, as seen by tables that were counted without them."""

    segments: Integers
    features: Floats  # (weights, exons)
    annotated: NDArray[np.bool_]


def train_spliced(annotated: Annotated, table: int | None, threads: int | None, report: Report) -> SplicedModel:
    if table is None:  # often only the organelles' genes name theirs
        table = mode(gene.table or 1 for gene in annotated.genes)
    return train_on_loci(training_loci(annotated, table), table, threads, report)


def train_on_loci(loci: list[Locus], table: int, threads: int | None, report: Report) -> SplicedModel:
    """The loci lie end to end and introns may cross between them, so that joining two genes is a mistake too."""
    examples = Examples(loci, table)
    model = examples.estimate(PRIOR_WEIGHTS)
    gaps = gaps_of(model.intron_lengths, table, -np.inf)
    bounds = np.append(examples.genome.offsets - PADDING // 2, examples.genome.half)
    cuts = bounds[np.linspace(0, len(bounds) - 1, _FOLDS + 1).astype(int)].tolist()
    folds, parts = [fold for fold in pairwise(cuts) if fold[0] <= _MOST_BASES], []
    for part in map_in_order(lambda fold: _held_out(examples, gaps, *fold), folds, threads):
        parts.append(part)
        report("Training", len(parts), len(folds))
    held = HeldOut(*map(np.hstack, zip(*parts, strict=True)))
    spans = held.segments[:2].T
    coding = spans[held.features[INDEX["coding, order 5"]] > _UNANNOTATED]
    doubtful = np.concatenate([examples.others, coding[~_overlap(coding, spans[held.annotated])]])
    kept = held.annotated | ~_overlap(spans, doubtful)
    lattice = Lattice(examples.genome.half, *held.segments[:, kept])
    return model._replace(weights=_fit(lattice, gaps, held.features[:, kept], held.annotated[kept]))


def _held_out(examples: Examples, gaps: list[Gap], first: int, last: int) -> HeldOut:
    genome, truth, mirror = examples.genome, examples.exons, 2 * examples.genome.half
    model = examples.estimate(PRIOR_WEIGHTS, (first, last))
    blocks = [true := truth.take((first <= truth.starts) & (truth.starts < last))]
    for strand in (first, last), (mirror - last, mirror - first):
        for found in candidate_exons(genome, model, *strand):
            new = ~np.isin(_keys(found), _keys(true))
            blocks.append(found.take(new & (found.opens != CUT) & (found.closes != CUT)))
    segments = as_segments(genome, Exons.joined(blocks), model.table)
    scores = np.concatenate([scores_of(genome, block, model) for block in blocks])
    annotated = np.arange(len(scores)) < len(true.starts)
    posteriors = Lattice(genome.half, *segments).posteriors(_SOFTENING * scores, gaps).probabilities
    kept = annotated | (posteriors > _NEGLIGIBLE)
    shares = np.split(kept, np.cumsum([len(block.starts) for block in blocks[:-1]]))
    features = [features_of(genome, block.take(share), model) for block, share in zip(blocks, shares, strict=True)]
    return HeldOut(segments[:, kept], np.hstack(features), annotated[kept])


def _keys(exons: Exons) -> Integers:
    return (((exons.starts << 15) + exons.ends - exons.starts) * 3 + exons.phases) * 4 + exons.kinds


def _overlap(spans: Integers, others: Integers) -> NDArray[np.bool_]:
    """Whether each span overlaps any of the others."""
    begun = np.searchsorted(np.sort(others[:, 0]), spans[:, 1])
    return begun > np.searchsorted(np.sort(others[:, 1]), spans[:, 0], side="right")


def _fit(lattice: Lattice, gaps: list[Gap], features: Floats, annotated: NDArray[np.bool_]) -> Floats:
    """The weights under which the annotation is likeliest given the DNA, when its rivals get a head start."""
    from scipy.optimize import minimize  # slow to import

    true, handicaps = features[:, annotated], np.where(annotated, -_MARGIN, _MARGIN)
    observed = true.sum(axis=1)
    # Whitening by a rough curvature lets the search end in a few dozen steps.
    basis = np.linalg.inv(np.linalg.cholesky(0.1 * true @ true.T + _PRIOR_PRECISION * np.eye(len(features)))).T

    def loss(point: Floats) -> tuple[float, Floats]:
        weights = PRIOR_WEIGHTS + (shift := basis @ point)
        posteriors = lattice.posteriors(weights @ features + handicaps, gaps)
        value = posteriors.log_weight - weights @ observed + _PRIOR_PRECISION * shift @ shift / 2
        return value, basis.T @ (features @ posteriors.probabilities - observed + _PRIOR_PRECISION * shift)

    options = {"maxiter": _ITERATIONS, "maxcor": _ITERATIONS}
    return PRIOR_WEIGHTS + basis @ minimize(loss, 0 * observed, jac=True, method="L-BFGS-B", options=options).x

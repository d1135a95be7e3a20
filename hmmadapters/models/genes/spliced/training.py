"""Train on an annotation: count the tables, then weigh the evidence on regions that the tables have not seen."""

from collections.abc import Iterable
from itertools import compress
from statistics import mode
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Floats, Integers
from ....core.progress import Report
from ....engine.parallel import map_in_order
from ....engine.segments.decoder import Gaps, Lattice
from ..annotation import Annotated
from ..calibration import fit_logistic, squashed_logits
from ..genome import Genome
from ..network import averaged
from .decoding import GENTLE, STRONG, decode
from .estimation import count_piece, estimate
from .exons import Exons
from .fitting import Example, fit_network, fit_weights
from .grammar import as_segments, gaps_of
from .model import Scorer, SplicedModel
from .prediction import SURVIVAL
from .regions import FOLDS, PADDING, Piece, overlap, training_pieces
from .screening import network_inputs, survivors
from .signals import CUT
from .weights import INDEX, PRIOR_WEIGHTS

_TYPICAL_CALIBRATION = np.array([[-0.3, 0.8], [0.0, 0.8]])  # the prior, which matters when genes are few
_FEWEST_FOR_NETWORK = 250  # genes
_NETWORKS = 5  # each is fitted without a fifth of the pieces, on which its posteriors are then calibrated
_BONUSES = (0.0, 0.5, 1.0)
_MOST_BASES = 12_000_000  # on which the linear weights are fitted
_UNANNOTATED = 35.0  # coding log-odds from which a candidate is taken for part of a gene that the annotation lacks


class HeldOut(NamedTuple):
    """A piece's annotated exons and their rivals, as seen by tables that were counted without the piece."""

    piece: Piece
    length: int
    segments: Integers
    inputs: Floats  # as from `network_inputs`
    annotated: NDArray[np.bool_]
    survived: NDArray[np.bool_]  # False for an annotated exon that screening would have dropped
    doubtful: NDArray[np.bool_]  # neither right nor wrong

    def example(self) -> Example:
        kept = self.annotated | ~self.doubtful
        return Example(Lattice(self.length, *self.segments[:, kept]), self.inputs[:, kept], self.annotated[kept])


class Trainer:
    """Training pieces, with a model for each fold that was counted without it."""

    def __init__(self, pieces: list[Piece], table: int, threads: int | None, report: Report) -> None:
        self.pieces, self.table, self.threads, self.report = pieces, table, threads, report
        size = sum(piece.size for piece in pieces)
        self.counts = list(map_in_order(lambda each: count_piece(each, self._genome(each), size), pieces, threads))
        self.model = estimate(self.counts, table, PRIOR_WEIGHTS)
        self.gaps = gaps_of(self.model.intron_lengths, self.model.spacing, table, -np.inf)

    def _genome(self, piece: Piece, masked: bool = True) -> Genome:
        return Genome([each if masked else each.unmasked() for each in piece.contigs], self.table, PADDING)

    def _held_out(
        self, pieces: list[Piece], weights: Floats, least: float, masked: bool, context: bool
    ) -> list[HeldOut]:
        def without(fold: int) -> SplicedModel:
            rest = [each for piece, each in zip(self.pieces, self.counts, strict=True) if piece.fold != fold]
            return estimate(rest or self.counts, self.table, weights)

        models, held = list(map_in_order(without, range(FOLDS), self.threads)), []
        for each in map_in_order(
            lambda piece: _hold_out(piece, self._genome(piece, masked), models[piece.fold], least, context),
            pieces,
            self.threads,
        ):
            held.append(each)
            self.report("Scoring the training genes", len(held), len(pieces))
        return held

    def linear(self, start: Floats = PRIOR_WEIGHTS) -> tuple[Floats, list[HeldOut]]:
        """The weights, and what they were fitted on. Screening is by the weights `start`."""
        pieces = self.pieces[:: -(-sum(piece.size for piece in self.pieces) // _MOST_BASES)]
        held = self._held_out(pieces, start, SURVIVAL, masked=False, context=False)
        return fit_weights([each.example() for each in held], self.gaps), held

    def scorer(self, weights: Floats, masked: bool) -> Scorer:
        """The mean of several networks, calibrated on each one's scores of the pieces that it did not see."""
        held = self._held_out(self.pieces, weights, SURVIVAL, masked, context=True)
        examples, networks = [each.example() for each in held], []
        for number in range(_NETWORKS):
            self.report("Fitting networks", number, _NETWORKS)
            seen = compress(examples, (each.piece.fold % _NETWORKS != number for each in held))
            networks.append(fit_network(list(seen) or examples, self.gaps, seed=number))
        scores = [networks[each.piece.fold % _NETWORKS].scores(each.inputs) for each in held]
        # The margin favours precision. A bonus for every exon restores the balance that suits the held-out genes.
        trials = {bonus: judge(held, [each + bonus for each in scores], self.gaps, STRONG) for bonus in _BONUSES}
        n_true = sum(each.annotated.sum() for each in held)
        bonus = max(trials, key=lambda each: trials[each][0][1].sum() / (trials[each][0].shape[1] + n_true))  # exon F1
        network = averaged(networks)
        network.output[-1] += bonus
        return Scorer(network, _calibration(trials[bonus]))


def train_spliced(
    annotated: Annotated, table: int | None, complete: bool, threads: int | None, report: Report
) -> SplicedModel:
    if table is None:  # often only the organelles' genes name theirs
        table = mode(gene.table or 1 for gene in annotated.genes)
    trainer = Trainer(training_pieces(annotated, table, complete), table, threads, report)
    weights, held = trainer.linear()
    model = trainer.model._replace(weights=weights)
    # A network sees far around an exon. Short flanks would teach it that genes lie near the ends of records.
    if model.n_genes < _FEWEST_FOR_NETWORK or not complete:
        calibration = _calibration(judge(held, [weights @ each.inputs[1:] for each in held], trainer.gaps, GENTLE))
        return model._replace(plain=Scorer(None, calibration), class_chains=None)
    is_masked = any(len(contig.repeats) for contig in annotated.contigs)
    return model._replace(
        plain=trainer.scorer(weights, masked=False), masked=trainer.scorer(weights, masked=True) if is_masked else None
    )


def _hold_out(piece: Piece, genome: Genome, model: SplicedModel, least: float, context: bool) -> HeldOut:
    found, truth = survivors(genome, model, least), piece.exons.take(piece.in_parse)
    found = found.take((found.opens != CUT) & (found.closes != CUT))
    exons = Exons.joined([truth, found.take(~np.isin(_keys(found), _keys(truth)))])
    annotated, segments = np.arange(len(exons.starts)) < len(truth.starts), as_segments(genome, exons)
    inputs, spans, others = network_inputs(genome, exons, model, context), segments[:2].T, piece.others
    if not piece.complete:
        coding = spans[inputs[1 + INDEX["coding, order 5"]] > _UNANNOTATED]
        others = np.concatenate([others, coding[~overlap(coding, spans[annotated])]])
    survived = np.isin(_keys(exons), _keys(found))
    return HeldOut(piece, genome.half, segments, inputs.astype(np.float32), annotated, survived, overlap(spans, others))


def _keys(exons: Exons) -> Integers:
    return (((exons.starts << 15) + exons.ends - exons.starts) * 3 + exons.phases) * 4 + exons.kinds


def judge(held: list[HeldOut], scores: Iterable[Floats], gaps: Gaps, pull: tuple[float, float]) -> list[Floats]:
    """Call genes with these scores. For exons, then for genes, a row of posteriors and a row of being right."""
    exons, genes = list[tuple[float, bool]](), list[tuple[float, bool]]()
    for each, own in zip(held, scores, strict=True):
        segments, doubtful = each.segments[:, each.survived], each.doubtful[each.survived]
        right = {part for transcript in each.piece.transcripts for part in transcript}
        for chain in decode(each.length, segments, own[each.survived], segments.shape[1], gaps, None, pull):
            parts = tuple(map(tuple, segments[:2, chain.exons].T.tolist()))
            judged = [
                each.piece.complete or part in right or not doubtful[at]
                for part, at in zip(parts, chain.exons, strict=True)
            ]
            exons += compress(zip(chain.posteriors, (part in right for part in parts), strict=True), judged)
            genes += [(chain.exact_posterior, parts in each.piece.transcripts)] * all(judged)
    return [np.array(rows, np.float64).reshape(-1, 2).T for rows in (exons, genes)]


def _calibration(outcomes: list[Floats]) -> Floats:
    return np.array(
        [
            fit_logistic(squashed_logits(posteriors)[None], are_right > 0, prior)
            for (posteriors, are_right), prior in zip(outcomes, _TYPICAL_CALIBRATION, strict=True)
        ]
    )

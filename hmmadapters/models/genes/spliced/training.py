"""Train on an annotation: count the tables, then weigh the evidence on regions that the tables have not seen.

Exon scores are fitted to the conditional likelihood of the annotation, as for a semi-Markov conditional random field.
Each annotated exon must win by a margin, and each rival lose by one (softmax-margin, Gimpel and Smith 2010).
"""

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
from ...streaming import reported
from ..assembly import Annotated
from ..calibration import Network, averaged, fit_logistic, squashed_logits
from ..genome import Genome
from .decoding import GENTLE, STRONG, decode, network_inputs, survivors
from .estimation import count_piece, estimate
from .exons import Exons
from .grammar import as_segments, gaps_of
from .model import INDEX, PRIOR_WEIGHTS, Scorer, SplicedModel
from .prediction import SURVIVAL
from .regions import FOLDS, PADDING, Piece, overlap, training_pieces
from .signals import CUT

_MARGIN = 1.0
_PRIOR_PRECISION, _ITERATIONS = 20.0, 40
_UNITS, _EPOCHS, _LEARNING_RATE, _DECAY, _DROPOUT = 32, 12, 4e-3, 0.3, 0.15
_TYPICAL_CALIBRATION = np.array([[-0.3, 0.8], [0.0, 0.8]])  # the prior, which matters when genes are few
_FEWEST_FOR_NETWORK = 250  # genes
_NETWORKS = 5  # each is fitted without a fifth of the pieces, on which its posteriors are then calibrated
_BONUSES = (0.0, 0.5, 1.0)
_MOST_BASES = 12_000_000  # on which the linear weights are fitted
_UNANNOTATED = 35.0  # coding log-odds from which a candidate is taken for part of a gene that the annotation lacks


class Example(NamedTuple):
    lattice: Lattice
    inputs: Floats  # (inputs, exons): the linear score, its evidence, and any context
    annotated: NDArray[np.bool_]

    def loss(self, scores: Floats, gaps: Gaps) -> tuple[float, Floats]:
        """Up to a constant, with its gradient in the scores."""
        summed = self.lattice.posteriors(scores + np.where(self.annotated, -_MARGIN, _MARGIN), gaps)
        return summed.log_weight - scores[self.annotated].sum(), summed.probabilities - self.annotated


def fit_weights(examples: list[Example], gaps: Gaps) -> Floats:
    """The linear weights, by L-BFGS, with a normal prior around PRIOR_WEIGHTS."""
    from scipy.optimize import minimize  # slow to import

    evidence = [each.inputs[1:].astype(np.float64) for each in examples]
    true = np.hstack([rows[:, each.annotated] for rows, each in zip(evidence, examples, strict=True)])
    # Whitening by a rough curvature lets the search end in a few dozen steps.
    basis = np.linalg.inv(np.linalg.cholesky(0.1 * true @ true.T + _PRIOR_PRECISION * np.eye(len(true)))).T

    def loss(point: Floats) -> tuple[float, Floats]:
        shift = basis @ point
        total, gradient = _PRIOR_PRECISION * shift @ shift / 2, _PRIOR_PRECISION * shift
        for rows, example in zip(evidence, examples, strict=True):
            value, by_score = example.loss((PRIOR_WEIGHTS + shift) @ rows, gaps)
            total, gradient = total + value, gradient + rows @ by_score
        return float(total), basis.T @ gradient

    options = {"maxiter": _ITERATIONS, "maxcor": _ITERATIONS, "ftol": 1e-6}
    return PRIOR_WEIGHTS + basis @ minimize(loss, 0 * PRIOR_WEIGHTS, jac=True, method="L-BFGS-B", options=options).x


def fit_network(examples: list[Example], gaps: Gaps, seed: int) -> Network:
    """By AdamW with dropout, an example a step. The decoder gives the gradient in the scores, and torch the rest."""
    import torch  # only training needs it

    squashed = [np.arcsinh(each.inputs.T) for each in examples]
    true = np.vstack([rows[each.annotated] for rows, each in zip(squashed, examples, strict=True)])
    sample = np.vstack([true, *(rows[::20] for rows in squashed)])
    mean, scale = sample.mean(axis=0), np.maximum(sample.std(axis=0), 0.3)
    standardised = [torch.from_numpy((rows - mean) / scale) for rows in squashed]
    random, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    hidden = torch.randn(_UNITS, len(mean), generator=generator) * 0.5 / len(mean) ** 0.5
    hidden *= torch.from_numpy(sample.any(axis=0))
    biases, output, linear = torch.zeros(_UNITS), torch.zeros(_UNITS), torch.zeros(2)
    parameters = [each.requires_grad_() for each in (hidden, biases, output, linear)]
    optimizer = torch.optim.AdamW(parameters, _LEARNING_RATE, weight_decay=_DECAY)
    order = np.concatenate([random.permutation(len(examples)) for _ in range(_EPOCHS)])
    for step, index in enumerate(order):
        optimizer.param_groups[0]["lr"] = 2 * _LEARNING_RATE * min(1 - step / len(order), (step + 1) / 20)
        example, own = examples[index], torch.from_numpy(examples[index].inputs[0])
        units = torch.relu(standardised[index] @ hidden.T + biases)
        kept = (torch.rand(units.shape, generator=generator) > _DROPOUT) / (1 - _DROPOUT)
        scores = (units * kept) @ output + (1 + linear[0]) * own + linear[1]
        optimizer.zero_grad()
        scores.backward(torch.from_numpy(example.loss(scores.detach().numpy(), gaps)[1]).float())
        optimizer.step()
    first, shifts, last, (slope, constant) = (each.detach().numpy().astype(np.float64) for each in parameters)
    return Network(first / scale, shifts - first @ (mean / scale), np.append(last, [1 + slope, constant]))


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

    def _held_out(self, pieces: list[Piece], weights: Floats, masked: bool, context: bool) -> list[HeldOut]:
        def without(fold: int) -> SplicedModel:
            rest = [each for piece, each in zip(self.pieces, self.counts, strict=True) if piece.fold != fold]
            return estimate(rest or self.counts, self.table, weights)

        def hold_out(piece: Piece) -> HeldOut:
            return _hold_out(piece, self._genome(piece, masked), models[piece.fold], context)

        models, held = (
            list(map_in_order(without, range(FOLDS), self.threads)),
            map_in_order(hold_out, pieces, self.threads),
        )
        return list(reported(held, self.report, "Scoring the training genes", len(pieces)))

    def linear(self, start: Floats = PRIOR_WEIGHTS) -> tuple[Floats, list[HeldOut]]:
        """The weights, and what they were fitted on. Screening is by the weights `start`."""
        pieces = self.pieces[:: -(-sum(piece.size for piece in self.pieces) // _MOST_BASES)]
        held = self._held_out(pieces, start, masked=False, context=False)
        return fit_weights([each.example() for each in held], self.gaps), held

    def scorer(self, weights: Floats, masked: bool) -> Scorer:
        """The mean of several networks, calibrated on each one's scores of the pieces that it did not see."""
        held = self._held_out(self.pieces, weights, masked, context=True)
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


def _hold_out(piece: Piece, genome: Genome, model: SplicedModel, context: bool) -> HeldOut:
    found, truth = survivors(genome, model, SURVIVAL), piece.exons.take(piece.in_parse)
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
    rows = zip(outcomes, _TYPICAL_CALIBRATION, strict=True)
    return np.array(
        [fit_logistic(squashed_logits(chances)[None], right > 0, prior) for (chances, right), prior in rows]
    )

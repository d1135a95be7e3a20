"""Train on an assembly alone, in the manner of GeneMark-ES (Lomsadze et al. 2005).

The first model knows only the consensus of splice sites, and the assembly's long open reading frames. It calls genes,
the next is counted from those, and so on (Viterbi training).
"""

from itertools import pairwise
from typing import Any

import numpy as np

from ....core.arrays import Floats
from ....core.errors import InputError
from ....core.progress import Report, no_report
from ....formats.gff3 import CodingSequence
from ....training.markov import both_strands, count_words, shortened
from ...streaming import batches
from ..assembly import Annotated, Contig
from ..genome import UNKNOWN, Genome
from ..prokaryotic.model import ProkaryoticModel
from ..prokaryotic.scoring import call, scan_genome
from ..results import Gene
from .estimation import chains_of, composition_of
from .hints import Hints
from .lengths import estimate_exon_lengths, estimate_intron_lengths
from .model import INDEX, PRIOR_WEIGHTS, Scorer, SplicedModel
from .prediction import predict_spliced
from .regions import training_pieces
from .signals import LAYOUTS, ORDER, REGION_ORDER, Layout, Signal
from .training import Trainer

# Each round's bases, and whether the weights are fitted too. Early rounds only need to get near.
_ROUNDS = ((1.5e6, False), (2e6, False), (2e6, True), (3e6, True), (4e6, True), (12e6, False))
_SEED_BASES = 8e6
_USUAL_DENSITY = 0.2  # where less is coding, the samples are larger
_CHUNK = 250_000  # the sample is made of stretches so long, spread over the assembly
_SEED_FRAME, _SHORTEST_GENE = 450, 300  # bases
_FEWEST_GENES, _SPARSEST = 100, 0.04  # of the bases outside repeats, the share that must be coding
_FEW_CPG, _SPARSE_VERTEBRATE = 0.38, 0.15  # with less CpG than this share of the expected, more must be coding
_SURE = 0.6  # the mean posterior of a gene's exons, for it to be learnt from
_LONG_EXON, _USUAL_RATE = 150, 0.4  # plants and insects have this many clear introns for 1,000 coding bases
_SCARCITY = 0.7  # the weight of a splice site falls by this times the log of the shortfall
_CALIBRATION = np.array([[-0.3, 0.9], [-0.4, 0.9]])  # its own calls cannot give one; this is from annotated genomes

# The consensus of each kind of site, from the start of its window. Capitals are likelier than small letters.
_CONSENSUS = {
    "start": "nnnnnnnnmammATGnnn",
    "acceptor": "nnnnnnnnnnyyyyyyyyyyytnYAGrnn",
    "donor": "nmagGTRaGtnn",
    "stop": "nnnnnnnnnn",
}
_LETTERS = {"a": "A", "c": "C", "g": "G", "t": "T", "r": "AG", "y": "CT", "m": "AC", "n": "ACGT"}


def self_train(
    contigs: list[Contig],
    general: ProkaryoticModel,
    table: int,
    hints: Hints | None,
    threads: int | None,
    report: Report,
) -> SplicedModel:
    model = _first_model(_sample(contigs, None, _SEED_BASES)[0], general._replace(table=table))
    found = predict_spliced(sample := _sample(contigs, None, _ROUNDS[0][0])[0], model, None, threads, no_report)
    model = _with_intron_rate(model, found)
    density = (1 + sum(gene.length for gene in found)) / (1 + sum(len(contig.codes) for contig in sample))
    for done, (size, fits_weights) in enumerate(_ROUNDS):
        report("Training", done, len(_ROUNDS))
        sample, own_hints = _sample(contigs, hints, size * np.clip(_USUAL_DENSITY / density, 1, 4))
        found = predict_spliced(sample, model, own_hints, threads, no_report)
        whole = [gene for gene in found if gene.has_start and gene.has_stop and gene.length >= _SHORTEST_GENE]
        _check_learnable(sample, whole, leniency=1 if done == len(_ROUNDS) - 1 else 2)
        # Doubtful introns would teach weak splice sites, which bring more of them: a genome with few would run away.
        genes = [CodingSequence(gene.record, gene.strand, gene.parts) for gene in found]
        sure = {CodingSequence(g.record, g.strand, g.parts) for g in whole if np.mean(g.part_posteriors) > _SURE}
        only = sure if len(sure) >= _FEWEST_GENES / 2 else None
        pieces = training_pieces(Annotated(sample, genes), table, complete=False, only=only)
        trainer = Trainer(pieces, table, threads, no_report)
        weights = trainer.linear(model.weights)[0] if fits_weights else model.weights
        model = trainer.model._replace(weights=weights, class_chains=None)
    report("Training", len(_ROUNDS), len(_ROUNDS))
    return model._replace(plain=Scorer(None, _CALIBRATION))


def _with_intron_rate(model: SplicedModel, found: list[Gene]) -> SplicedModel:
    """The first weights suit genomes with many introns. Lower those of splice sites as far as introns are rarer.

    Only an intron between two long exons that must shift the frame is counted, since few such are false.
    """
    n_clear = sum(
        min(b - a, d - c) >= _LONG_EXON and (c - b) % 3 != 0
        for gene in found
        for (a, b), (c, d) in pairwise(gene.parts)
    )
    rate = 1000 * (n_clear + 1) / (1000 + sum(gene.length for gene in found))
    weights = model.weights.copy()
    weights[INDEX["splice site"]] += _SCARCITY * min(np.log(rate / _USUAL_RATE), 0)
    return model._replace(weights=weights)


def _sample(contigs: list[Contig], hints: Hints | None, size: float) -> tuple[list[Contig], Hints | None]:
    """About `size` bases, with their hints. Stretches that are mostly repeats or unknown come last."""
    places = [(contig, first) for contig in contigs for first in range(0, len(contig.codes), _CHUNK)]
    order = np.random.default_rng(0).permutation(len(places))
    cuts = [places[index][0].cut(places[index][1], places[index][1] + _CHUNK) for index in order]
    is_poor = [2 * _usable_bases(cut) < len(cut.codes) for cut in cuts]
    sample, shifted, total = [], Hints(), 0
    for rank in np.argsort(is_poor, kind="stable"):
        if total >= size:
            break
        cut, first, name = cuts[rank], places[order[rank]][1], str(rank)
        sample.append(cut._replace(name=name))
        total += len(cut.codes)
        if hints and cut.name in hints:
            own = hints[cut.name] - [[first], [first], [0], [0]]
            shifted[name] = own[:, (own[0] >= 0) & (own[1] <= len(cut.codes))]
    return sample, shifted or None


def _usable_bases(contig: Contig) -> int:
    return max(int(np.count_nonzero(contig.codes < UNKNOWN) - np.diff(contig.repeats).sum()), 0)


def _check_learnable(sample: list[Contig], genes: list[Gene], leniency: int) -> None:
    size, coding = sum(map(_usable_bases, sample)), sum(gene.length for gene in genes)
    pairs = count_words((contig.codes for contig in sample), 2).reshape(4, 4) + 1
    is_vertebrate = pairs[1, 2] * pairs.sum() < _FEW_CPG * pairs[1].sum() * pairs[2].sum()
    is_sparse = leniency * coding < (_SPARSE_VERTEBRATE if is_vertebrate else _SPARSEST) * size
    if is_sparse or leniency * len(genes) < _FEWEST_GENES:
        cause = "genes are too sparse, as in a mammal" if is_sparse else "there are too few genes"
        raise InputError(
            f"the finder cannot train itself on this DNA: {cause} ({len(genes):,} whole ones, in {size / 1e6:.1f} Mb "
            "of it). Give --model human, fly or arabidopsis, whichever is nearest, or a model from genes-train"
        )


def _first_model(sample: list[Contig], general: ProkaryoticModel) -> SplicedModel:
    """Long open frames that the prokaryotic model takes for genes are mostly exons, whatever the species."""
    coding, noncoding = np.zeros((3, 4096)), np.zeros(4096)
    for batch in batches(sample, Contig.footprint, 8 * _CHUNK):
        spans = call(scan_genome(genome := Genome(batch, general.table), general), general).spans
        lengths = spans.ends - spans.starts
        spans = spans.take((lengths >= _SEED_FRAME) & (genome.masked_bases(spans.starts, spans.ends) < lengths / 10))
        coding += genome.words.counts(spans.starts + 30, spans.ends - 30)
        noncoding += genome.words.counts([0], [2 * genome.half]).sum(axis=0)
    noncoding = np.maximum(noncoding - both_strands(coding.sum(axis=0)), noncoding / 10)
    bases = (shortened(noncoding, 1) + 1) / (noncoding.sum() + 4)
    signals: dict[str, Any] = {layout.name: _consensus_signal(layout, bases) for layout in LAYOUTS}
    quantiles = np.random.default_rng(0).normal(size=300)
    exons = [(median * np.exp(0.9 * quantiles)).astype(int) + 3 for median in (1000, 200, 300, 160)]
    return SplicedModel(
        table=general.table,
        n_genes=0,
        chains=chains_of(coding, noncoding),
        exon_lengths=np.array([estimate_exon_lengths(each) for each in exons]),
        intron_lengths=estimate_intron_lengths((60 * np.exp(1.2 * quantiles)).astype(int) + 20),
        composition=composition_of(coding, noncoding),
        weights=PRIOR_WEIGHTS,
        **signals,
    )


def _consensus_signal(layout: Layout, bases: Floats) -> Signal:
    """The bases that every such site has, like GT, are the same in its decoys, and so count for nothing."""
    matrix = np.ones((layout.window[1] - layout.window[0], 4))
    fixed = {"start": range(12, 15), "acceptor": range(24, 26), "donor": [4], "stop": []}[layout.name]
    for offset, letter in enumerate(_CONSENSUS[layout.name]):
        if offset not in fixed:
            matrix[offset, ["ACGT".index(each) for each in _LETTERS[letter.lower()]]] = 8 if letter.isupper() else 3
    decoys = np.tile(bases, (len(matrix), 1))
    if layout.name == "donor":  # one in a hundred is GC
        decoys[5], matrix[5] = [1e-6, 0.5, 1e-6, 0.5], [1, 1, 1, 100]
    sites = decoys * matrix / (decoys * matrix).sum(axis=1, keepdims=True)
    regions = np.zeros((len(layout.regions), 4 ** (REGION_ORDER + 1)))
    return Signal(np.tile(sites, 4**ORDER), np.tile(decoys, 4**ORDER), np.log(sites / decoys), regions)

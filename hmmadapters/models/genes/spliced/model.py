"""The parameters of the finder of spliced genes.

An exon's score is a weighted sum of the kinds of evidence in PRIOR, since they overlap and no chain is exact.
"""

from typing import NamedTuple

import numpy as np

from ....core.arrays import Floats
from ....core.errors import InvalidModel
from ..calibration import Network
from ..genetic_codes import stop_codons
from ..parameters import check_shapes
from ..upstream import UpstreamMotifs
from .lengths import EXON_GRID, SPACING_GRID, IntronLengths
from .signals import BRANCH_REACH, LAYOUTS, Signal

EXON_KINDS = ("single", "initial", "terminal", "internal")

# Training starts from these round numbers and is drawn towards them, which matters when genes are few.
PRIOR = {
    "gene end": -3.5,
    "splice site": -0.5,
    "single exon": 0.5,
    "phase 1": -0.2,
    "phase 2": -0.3,
    "GC donor": 0.0,
    "length": 0.4,
    **{f"{kind}: length density": 0.8 for kind in EXON_KINDS},
    **{f"{kind}: log length": 0.3 for kind in EXON_KINDS},
    "coding, order 5": 0.25,
    "coding, order 3": 0.1,
    "coding, order 2": -0.2,
    "coding per root length, order 5": 0.0,
    "coding per root length, order 3": 0.0,
    "coding per root length, order 2": 0.0,
    "strong coding": 0.1,
    **{f"{kind}: damped coding": 0.5 for kind in EXON_KINDS},
    "coding before the start": -0.05,
    "coding before the acceptor": -0.05,
    "coding after the donor": -0.1,
    "GC of the exon": 0.0,
    "GC per root length": 0.0,
    "GC nearby": -0.3,
    "GC far around": -0.3,
    "GC far around, by length": -0.4,
    "GC far around, squared, by length": 0.0,
    "GC far around, by the exon's": 0.0,
    "GC far around, at a gene end": 0.0,
    "CpG of the exon": 0.0,
    "CpG nearby": 0.0,
    "CpG nearby, by length": 0.0,
    "CpG nearby, at a start": 0.3,
    "start: motif": 0.3,
    "start: weight matrix": 0.1,
    "start: bases -200 to -60": 0.2,
    "start: bases -60 to -10": 0.2,
    "start: ATG shortly before": -0.7,
    "start: earlier ATG in its open frame": -1.0,
    "acceptor: motif": 0.4,
    "acceptor: weight matrix": 0.2,
    "acceptor: bases -100 to -40": 0.0,
    "acceptor: bases -40 to -14": 0.25,
    "acceptor: bases 3 to 50": 0.25,
    "acceptor: AG shortly before": -0.8,
    "donor: motif": 0.9,
    "donor: weight matrix": 0.15,
    "donor: bases -50 to -4": 0.2,
    "donor: bases 8 to 35": 0.15,
    "stop: motif": 0.2,
    "stop: weight matrix": 0.0,
    "stop: bases -48 to -3": 0.1,
    "stop: bases 4 to 200": 0.1,
    "acceptor: branch point": 0.4,
}
PRIOR_WEIGHTS = np.array(list(PRIOR.values()))
INDEX = {name: index for index, name in enumerate(PRIOR)}
CHAIN_ORDERS = (5, 3, 2)
CONTEXT_SIZE, REPEAT_ROWS = 72, 7
N_INPUTS = 1 + len(PRIOR) + CONTEXT_SIZE  # the linear score, its evidence and the context


class Scorer(NamedTuple):
    """How the exons that survive are scored, and how their posteriors are calibrated."""

    network: Network | None = None
    calibration: Floats | None = None  # (2, 2): an intercept and a slope, for exons and for whole genes

    def check(self) -> None:
        check_shapes(self, calibration=(2, 2))
        if self.network is not None:
            self.network.check(N_INPUTS)


class SplicedModel(NamedTuple):
    """What `genes.train` returns for an annotation with introns, and `genes.find_genes` takes.

    Files of version 1 lack the fields that have defaults.
    """

    table: int  # the translation table
    n_genes: int  # that it was trained on
    chains: Floats  # (CHAIN_ORDERS, 3, 4096): coding log-odds of a word's last base, by its place in the codon
    start: Signal
    acceptor: Signal
    donor: Signal
    stop: Signal
    exon_lengths: Floats  # (EXON_KINDS, EXON_GRID): log probabilities
    intron_lengths: IntronLengths
    composition: Floats  # the shares of G or C, and of CG, in the training regions
    weights: Floats  # as in PRIOR
    branch: UpstreamMotifs | None = None  # the branch point, before an acceptor
    spacing: Floats | None = None  # (3, SPACING_GRID): log-odds of a gap between tandem, converging or diverging genes
    class_chains: Floats | None = None  # (2, 3, 1024): as `chains`, for DNA poorer and richer in GC
    plain: Scorer = Scorer()
    masked: Scorer | None = None  # for soft-masked DNA, if it was trained on such

    @property
    def signals(self) -> tuple[Signal, ...]:
        return self.start, self.acceptor, self.donor, self.stop

    @property
    def takes_any_table(self) -> bool:
        return False

    def check(self) -> None:
        """Of a model read from a file."""
        stop_codons(self.table)
        for signal, layout in zip(self.signals, LAYOUTS, strict=True):
            signal.check(layout)
        self.intron_lengths.check()
        check_shapes(self, chains=(len(CHAIN_ORDERS), 3, 4096), composition=(2,), weights=(len(PRIOR),))
        check_shapes(self, exon_lengths=(len(EXON_KINDS), len(EXON_GRID)))
        check_shapes(self, spacing=(3, len(SPACING_GRID)), class_chains=(2, 3, 1024))
        if self.branch is not None:
            self.branch.check(1, BRANCH_REACH)
        for scorer in filter(None, (self.plain, self.masked)):
            scorer.check()
            if scorer.network is not None and self.class_chains is None:
                raise InvalidModel("a model with a network needs 'class_chains'")

    def __str__(self) -> str:
        return f"a model of spliced genes, trained on {self.n_genes:,} genes"

    def __repr__(self) -> str:
        return f"SplicedModel({self.n_genes:,} training genes, table {self.table})"

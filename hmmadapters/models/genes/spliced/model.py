"""The parameters of the finder of spliced genes."""

from typing import NamedTuple

from ....core.arrays import Floats
from ....core.errors import InvalidModel
from ..floating import FloatingMotifs
from ..genetic_codes import stop_codons
from ..network import Network
from ..parameters import check_shapes
from .lengths import EXON_GRID, SPACING_GRID, IntronLengths
from .signals import BRANCH_REACH, LAYOUTS, Signal
from .weights import PRIOR

EXON_KINDS = ("single", "initial", "terminal", "internal")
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
    weights: Floats  # as in weights.PRIOR
    branch: FloatingMotifs | None = None  # the branch point, before an acceptor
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

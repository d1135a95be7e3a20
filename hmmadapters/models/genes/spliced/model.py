"""The parameters of the finder of spliced genes."""

from typing import NamedTuple

from ....core.arrays import Floats
from ..genetic_codes import stop_codons
from ..parameters import check_shapes
from .lengths import EXON_GRID, IntronLengths
from .signals import LAYOUTS, Signal
from .weights import PRIOR

EXON_KINDS = ("single", "initial", "terminal", "internal")
CHAIN_ORDERS = (5, 3, 2)


class SplicedModel(NamedTuple):
    """What `genes.train` returns for an annotation with introns, and `genes.find_genes` takes."""

    table: int  # the translation table
    n_genes: int  # that it was trained on
    chains: Floats  # (CHAIN_ORDERS, 3, 4096): coding log-odds of a word's last base, by its place in the codon
    start: Signal
    acceptor: Signal
    donor: Signal
    stop: Signal
    exon_lengths: Floats  # (EXON_KINDS, EXON_GRID): log probabilities
    intron_lengths: IntronLengths
    composition: Floats  # the shares of G or C, and of CG, in the training loci
    weights: Floats  # as in weights.PRIOR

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

    def __str__(self) -> str:
        return f"a model of spliced genes, trained on {self.n_genes:,} genes"

    def __repr__(self) -> str:
        return f"SplicedModel({self.n_genes:,} training genes, table {self.table})"

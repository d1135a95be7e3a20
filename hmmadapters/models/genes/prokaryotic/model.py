"""The parameters of the prokaryotic gene finder."""

from typing import NamedTuple

from ....core.arrays import Floats
from ..genetic_codes import stop_codons
from ..parameters import check_shapes
from .spacing import GAP_LENGTHS, LOG_LENGTHS
from .starts import StartModel


class ProkaryoticModel(NamedTuple):
    """What `genes.train` returns, and `genes.find_genes` takes."""

    table: int  # the translation table
    general: Floats  # (2, 3, 256): log-odds of coding DNA in any genome, as an intercept and a slope in GC content
    coding: Floats | None  # (4, 3, 4096): this genome's typical and atypical genes, then each without its frame
    starts: StartModel
    gaps: Floats  # (3, gap lengths): log-odds for genes in tandem, converging and diverging
    lengths: Floats  # the log density of a gene's log length
    general_weights: Floats  # of the kinds of evidence, while `coding` is None
    trained_weights: Floats

    @property
    def weights(self) -> Floats:
        """The kinds of evidence overlap, so their plain sum would be overconfident."""
        return self.general_weights if self.coding is None else self.trained_weights

    def check(self) -> None:
        """Of a model read from a file."""
        stop_codons(self.table)
        self.starts.check()
        check_shapes(self, general=(2, 3, 256), coding=(4, 3, 4096), gaps=(3, len(GAP_LENGTHS)))
        check_shapes(self, lengths=LOG_LENGTHS.shape, general_weights=(18,), trained_weights=(24,))

    def __repr__(self) -> str:
        return f"ProkaryoticModel({'general' if self.coding is None else 'trained'}, table {self.table})"

"""The parameters of the prokaryotic gene finder."""

from typing import NamedTuple

from ....core.arrays import Floats
from ....core.errors import InvalidModel
from ..calibration import Network
from ..genetic_codes import stop_codons
from ..parameters import check_shapes
from .confidence import N_FEATURES, N_INPUTS
from .spacing import GAP_LENGTHS, LOG_LENGTHS, MEAN_GAPS
from .starts import StartModel

# The kinds of evidence for a candidate. Its score is their weighted sum, since they overlap and no chain is exact.
EVIDENCE = (
    *("constant", "no start", "no stop", "length density", "log length", "log length of a fragment", "gap saved"),
    *("no stop codon by chance", "coding, against noncoding", "coding, against no frame", "start and stop codons"),
    *("upstream bases", "downstream bases", "motifs"),
)


class ProkaryoticModel(NamedTuple):
    """What `genes.train` returns, and `genes.find_genes` takes."""

    table: int  # the translation table
    general: Floats  # (2, 3, 256): log-odds of coding DNA in any genome, as an intercept and a slope in GC content
    coding: Floats | None  # (4, 3, 4096): log-odds of typical and atypical genes, then of each without its frame
    codons: Floats  # (2, 64): log-odds of a start codon and of a stop codon, against noncoding DNA
    starts: StartModel
    gaps: Floats  # (3, gap lengths): log-odds for genes in tandem, converging and diverging
    mean_gap: float
    lengths: Floats  # the log density of a gene's log length
    general_weights: Floats  # of the EVIDENCE, while `coding` is None
    trained_weights: Floats
    # Files of version 1 lack these. They turn posteriors into the chance of being right; see confidence.py.
    network: Network | None = None  # for a frame, while `coding` is None
    calibration: Floats | None = None  # for a frame otherwise: logistic weights of `calibration_features`
    start_calibration: Floats | None = None  # for a start, given its frame: an intercept and a slope

    @property
    def weights(self) -> Floats:
        return self.general_weights if self.coding is None else self.trained_weights

    @property
    def takes_any_table(self) -> bool:
        """True of the general model, until it is given a table."""
        return self.coding is None and self.table == 11

    def check(self) -> None:
        """Of a model read from a file."""
        stop_codons(self.table)
        self.starts.check()
        if self.network is not None:
            self.network.check(N_INPUTS)
        check_shapes(self, calibration=(N_FEATURES + 1,), start_calibration=(2,), lengths=LOG_LENGTHS.shape)
        check_shapes(self, general=(2, 3, 256), coding=(4, 3, 4096), codons=(2, 64), gaps=(3, len(GAP_LENGTHS)))
        check_shapes(self, general_weights=(len(EVIDENCE),), trained_weights=(len(EVIDENCE),))
        if not MEAN_GAPS[0] <= self.mean_gap <= MEAN_GAPS[1]:
            raise InvalidModel(f"'mean_gap' must lie within {MEAN_GAPS}")

    def __str__(self) -> str:
        return f"{'the general' if self.coding is None else 'a trained'} prokaryotic model"

    def __repr__(self) -> str:
        return f"ProkaryoticModel({'general' if self.coding is None else 'trained'}, table {self.table})"

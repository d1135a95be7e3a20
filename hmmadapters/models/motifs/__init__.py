"""DNA motifs: weight matrices and inhomogeneous Markov models. docs/guides/motifs.md is the guide."""

from ...plots.ranking import average_precision, roc_auc
from .files import read, write
from .model.background import Background
from .model.cross_validation import cross_validate
from .model.hmm import hmm
from .model.motif import Motif
from .prediction.calling import call_sites
from .prediction.hits import Hit, Hits
from .prediction.scanning import scan
from .prediction.variants import VariantEffects, score_variants
from .splice_sites import human_acceptor, human_donor
from .training.discovery import Discovery, discover

__all__ = [
    "Background",
    "Discovery",
    "Hit",
    "Hits",
    "Motif",
    "VariantEffects",
    "average_precision",
    "call_sites",
    "cross_validate",
    "discover",
    "hmm",
    "human_acceptor",
    "human_donor",
    "read",
    "roc_auc",
    "scan",
    "score_variants",
    "write",
]

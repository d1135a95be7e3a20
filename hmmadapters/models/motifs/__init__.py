"""DNA motifs: weight matrices and inhomogeneous Markov models. docs/guides/motifs.md is the guide."""

from ...plots.ranking import average_precision, roc_auc
from .background import Background
from .calling import call_sites
from .discovery import Discovery, discover
from .donor import human_donor
from .drawing import hmm
from .estimation import cross_validate
from .files import read, write
from .hits import Hit, Hits
from .motif import Motif
from .scanning import scan

__all__ = [
    "Background",
    "Discovery",
    "Hit",
    "Hits",
    "Motif",
    "average_precision",
    "call_sites",
    "cross_validate",
    "discover",
    "hmm",
    "human_donor",
    "read",
    "roc_auc",
    "scan",
    "write",
]

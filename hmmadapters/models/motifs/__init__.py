"""DNA motifs: weight matrices and inhomogeneous Markov models. docs/motifs.md is the guide."""

from .background import Background
from .estimation import cross_validate
from .files import read, write
from .hits import Hit, Hits
from .motif import Motif
from .scanning import scan

__all__ = ["Background", "Hit", "Hits", "Motif", "cross_validate", "read", "scan", "write"]

"""Population size through time from one diploid genome, as in PSMC. docs/guides/psmc.md is the guide."""

from .bins import read_bins, read_psmcfa, write_psmcfa
from .files import Round
from .history import History, Sizes
from .model import ALPHABET, Parameters
from .plots import plot
from .prediction import Tract, Tracts, decode
from .training import fit

__all__ = [
    "ALPHABET",
    "History",
    "Parameters",
    "Round",
    "Sizes",
    "Tract",
    "Tracts",
    "decode",
    "fit",
    "plot",
    "read_bins",
    "read_psmcfa",
    "write_psmcfa",
]

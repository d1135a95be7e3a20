"""Population size through time from one diploid genome, as in PSMC. docs/guides/psmc.md is the guide."""

from .coalescent import Parameters
from .fitting import fit
from .history import History, Round, Sizes
from .picture import plot
from .sequences import ALPHABET, read_psmcfa

__all__ = ["ALPHABET", "History", "Parameters", "Round", "Sizes", "fit", "plot", "read_psmcfa"]

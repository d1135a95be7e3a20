"""What states emit: the contract in `base.py`, and a module for each group of families.

Importing a family's module is what lets a model file name it. None of them loads Numba or SciPy until it is used.
"""

from .base import Emissions
from .gaussians import GaussianEmissions, GaussianMixtureEmissions
from .symbols import SymbolEmissions
from .tracks import BernoulliEmissions, PoissonEmissions

__all__ = [
    "BernoulliEmissions",
    "Emissions",
    "GaussianEmissions",
    "GaussianMixtureEmissions",
    "PoissonEmissions",
    "SymbolEmissions",
]

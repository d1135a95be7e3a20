"""What states emit: the contract in `base.py`, and a module for each group of families.

Importing a family's module is what lets a model file name it. None loads Numba, SciPy or torch until it is used.
"""

from .base import Emissions
from .counts import (
    BernoulliEmissions,
    BetaBinomialEmissions,
    BinomialEmissions,
    NegativeBinomialEmissions,
    PoissonEmissions,
)
from .exponential_family import BetaEmissions, ExponentialEmissions, GammaEmissions, VonMisesEmissions
from .gaussians import GaussianEmissions, GaussianMixtureEmissions
from .heavy_tails import LogNormalEmissions, StudentTEmissions
from .point_mass import PointMassEmissions
from .product import ProductEmissions
from .regression import RegressionEmissions
from .symbols import SymbolEmissions
from .torch_family import TorchEmissions

__all__ = [
    "BernoulliEmissions",
    "BetaBinomialEmissions",
    "BetaEmissions",
    "BinomialEmissions",
    "Emissions",
    "ExponentialEmissions",
    "GammaEmissions",
    "GaussianEmissions",
    "GaussianMixtureEmissions",
    "LogNormalEmissions",
    "NegativeBinomialEmissions",
    "PointMassEmissions",
    "PoissonEmissions",
    "ProductEmissions",
    "RegressionEmissions",
    "StudentTEmissions",
    "SymbolEmissions",
    "TorchEmissions",
    "VonMisesEmissions",
]

"""What a model is, what results are, and what can go wrong. Nothing here runs a recursion."""

from .alphabets import DNA, PROTEIN, RNA, Alphabet
from .edges import Edges
from .errors import ImpossibleSequence, InputError, InvalidFile, InvalidModel, InvalidSequence, UnsupportedModel
from .fit import Fit
from .gaussians import GaussianEmissions, GaussianMixtureEmissions
from .results import Parse, Posteriors, Sample, Segment, StatePath
from .spec import ModelSpec
from .tracks import BernoulliEmissions, PoissonEmissions

__all__ = [
    "DNA",
    "PROTEIN",
    "RNA",
    "Alphabet",
    "BernoulliEmissions",
    "Edges",
    "Fit",
    "GaussianEmissions",
    "GaussianMixtureEmissions",
    "ImpossibleSequence",
    "InputError",
    "InvalidFile",
    "InvalidModel",
    "InvalidSequence",
    "ModelSpec",
    "Parse",
    "PoissonEmissions",
    "Posteriors",
    "Sample",
    "Segment",
    "StatePath",
    "UnsupportedModel",
]

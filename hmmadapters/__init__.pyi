from . import fuzz, models, plots, validation
from .adapters import to_spec
from .adapters.autograd.likelihood import torch_log_likelihood
from .adapters.pomegranate.markov_categorical import MarkovCategorical
from .adapters.pomegranate.models import DenseHMM, SparseHMM
from .api.composing import Mixture, learn_mixture, second_order
from .api.conversion import accelerate, to_hmmlearn, to_pomegranate
from .api.decoding import best_paths, most_accurate_path, sample_paths, segment_posteriors
from .api.estimator import HMMEstimator
from .api.filtering import Filter
from .api.forecasting import Forecast, forecast, stationary
from .api.inference import log_likelihood, posterior_decode, posteriors, viterbi
from .api.residuals import PseudoResiduals, pseudo_residuals
from .api.sampling import sample
from .api.training import baum_welch, estimate, learn, variational_bayes
from .core.alphabets import DNA, PROTEIN, RNA, Alphabet
from .core.edges import Edges
from .core.errors import ImpossibleSequence, InputError, InvalidFile, InvalidModel, InvalidSequence, UnsupportedModel
from .emissions import (
    BernoulliEmissions,
    BetaBinomialEmissions,
    BetaEmissions,
    BinomialEmissions,
    Emissions,
    ExponentialEmissions,
    GammaEmissions,
    GaussianEmissions,
    GaussianMixtureEmissions,
    LogNormalEmissions,
    NegativeBinomialEmissions,
    PointMassEmissions,
    PoissonEmissions,
    ProductEmissions,
    RegressionEmissions,
    StudentTEmissions,
    TorchEmissions,
    VonMisesEmissions,
)
from .emissions.copying import CopyingEmissions
from .graph.builder import ModelBuilder
from .graph.durations import Empirical, Minimum, NegativeBinomial
from .models.markov import MarkovChain
from .spec.fit import Fit
from .spec.model import ModelSpec
from .spec.results import AccuratePath, Parse, Posteriors, Sample, Segment, SegmentPosterior, StatePath
from .training.variational import VariationalFit
from .transitions.base import Transitions
from .transitions.continuous_time import ContinuousTime
from .transitions.logit import Logit
from .transitions.stay_or_jump import StayOrJump
from .validation import trellis, validate

__version__: str
from .storage import load, save

__all__ = [
    "DNA",
    "PROTEIN",
    "RNA",
    "AccuratePath",
    "Alphabet",
    "BernoulliEmissions",
    "BetaBinomialEmissions",
    "BetaEmissions",
    "BinomialEmissions",
    "ContinuousTime",
    "CopyingEmissions",
    "DenseHMM",
    "Edges",
    "Emissions",
    "Empirical",
    "ExponentialEmissions",
    "Filter",
    "Fit",
    "Forecast",
    "GammaEmissions",
    "GaussianEmissions",
    "GaussianMixtureEmissions",
    "HMMEstimator",
    "ImpossibleSequence",
    "InputError",
    "InvalidFile",
    "InvalidModel",
    "InvalidSequence",
    "LogNormalEmissions",
    "Logit",
    "MarkovCategorical",
    "MarkovChain",
    "Minimum",
    "Mixture",
    "ModelBuilder",
    "ModelSpec",
    "NegativeBinomial",
    "NegativeBinomialEmissions",
    "Parse",
    "PointMassEmissions",
    "PoissonEmissions",
    "Posteriors",
    "ProductEmissions",
    "PseudoResiduals",
    "RegressionEmissions",
    "Sample",
    "Segment",
    "SegmentPosterior",
    "SparseHMM",
    "StatePath",
    "StayOrJump",
    "StudentTEmissions",
    "TorchEmissions",
    "Transitions",
    "UnsupportedModel",
    "VariationalFit",
    "VonMisesEmissions",
    "accelerate",
    "baum_welch",
    "best_paths",
    "estimate",
    "forecast",
    "fuzz",
    "learn",
    "learn_mixture",
    "load",
    "log_likelihood",
    "models",
    "most_accurate_path",
    "plots",
    "posterior_decode",
    "posteriors",
    "pseudo_residuals",
    "sample",
    "sample_paths",
    "save",
    "second_order",
    "segment_posteriors",
    "stationary",
    "to_hmmlearn",
    "to_pomegranate",
    "to_spec",
    "torch_log_likelihood",
    "trellis",
    "validate",
    "validation",
    "variational_bayes",
    "viterbi",
]

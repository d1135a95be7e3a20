"""Fast, verified hidden Markov models for biology, as a pomegranate plugin.

Names load on first use, so that importing this package loads neither torch nor Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    import hmmadapters.models as models  # noqa: F401

    from .adapters import to_spec as to_spec
    from .adapters.autograd.likelihood import torch_log_likelihood as torch_log_likelihood
    from .adapters.pomegranate.markov_categorical import MarkovCategorical as MarkovCategorical
    from .adapters.pomegranate.models import DenseHMM as DenseHMM
    from .adapters.pomegranate.models import SparseHMM as SparseHMM
    from .api.conversion import *  # noqa: F403
    from .api.decoding import *  # noqa: F403
    from .api.filtering import Filter as Filter
    from .api.inference import *  # noqa: F403
    from .api.sampling import *  # noqa: F403
    from .api.training import *  # noqa: F403
    from .builder import *  # noqa: F403
    from .core import *  # noqa: F403
    from .core.results import AccuratePath as AccuratePath
    from .core.results import SegmentPosterior as SegmentPosterior
    from .models.markov import MarkovChain as MarkovChain
    from .validation import trellis as trellis
    from .validation import validate as validate

_HOMES = {
    ".api.conversion": "accelerate load save to_hmmlearn to_pomegranate",
    ".api.decoding": "best_paths most_accurate_path sample_paths segment_posteriors",
    ".api.filtering": "Filter",
    ".api.inference": "log_likelihood posterior_decode posteriors viterbi",
    ".api.sampling": "sample",
    ".api.training": "baum_welch estimate learn",
    ".adapters": "to_spec",
    ".adapters.autograd.likelihood": "torch_log_likelihood",
    ".adapters.pomegranate.markov_categorical": "MarkovCategorical",
    ".adapters.pomegranate.models": "DenseHMM SparseHMM",
    ".builder": "Empirical Minimum ModelBuilder NegativeBinomial",
    ".core": (
        "DNA PROTEIN RNA Alphabet Edges Fit ImpossibleSequence InputError InvalidFile InvalidModel InvalidSequence "
        "ModelSpec Parse Posteriors Sample Segment StatePath UnsupportedModel "
        "BernoulliEmissions GaussianEmissions GaussianMixtureEmissions PoissonEmissions"
    ),
    ".models.markov": "MarkovChain",
    ".core.results": "AccuratePath SegmentPosterior",
    ".validation": "trellis validate",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
_SUBPACKAGES = ("fuzz", "models", "plots", "validation")

__all__ = [*_HOME_OF, *_SUBPACKAGES]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f".{name}", __name__)
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_HOME_OF[name], __name__), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)

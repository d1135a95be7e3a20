"""Other libraries' models, to and from a ModelSpec. A library is loaded only if its model is made or received."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from ..core.errors import InvalidModel
from ..spec.model import ModelSpec
from ..training.priors import Pseudocounts

# (the library's module, its base class, our module with `to_spec` and `with_parameters`)
_ADAPTERS = (
    ("pomegranate.hmm._base", "_BaseHMM", ".pomegranate.conversion"),
    ("hmmlearn.base", "BaseHMM", ".hmmlearn"),
)


def _adapter(model: Any) -> ModuleType:
    for library, base, adapter in _ADAPTERS:
        if library in sys.modules and isinstance(model, getattr(sys.modules[library], base)):
            return import_module(adapter, __name__)
    for method in ("to_spec", "spec"):  # of a Markov chain, and of a builder
        if callable(getattr(model, method, None)):
            raise InvalidModel(f"a {type(model).__name__} is not yet a hidden Markov model: give its .{method}()")
    raise InvalidModel(
        f"a {type(model).__name__} is not a model: give a ModelSpec, a pomegranate DenseHMM or SparseHMM, "
        "or one of the models in hmmlearn.hmm"
    )


def to_spec(model: Any) -> ModelSpec:
    """Any supported model's current parameters, as a ModelSpec."""
    return model if isinstance(model, ModelSpec) else _adapter(model).to_spec(model)


def with_parameters(model: Any, spec: ModelSpec) -> Any:
    """A copy of `model` with the parameters of `spec`, which was trained from `to_spec(model)`."""
    return spec if isinstance(model, ModelSpec) else _adapter(model).with_parameters(model, spec)


def pseudocounts_of(model: Any, spec: ModelSpec, given: Any) -> Pseudocounts:
    """The `pseudocount` that was given, plus any priors that the model itself carries, as hmmlearn's do."""
    added = Pseudocounts.of(given, spec)
    if isinstance(model, ModelSpec) or not hasattr(adapter := _adapter(model), "pseudocounts"):
        return added
    own = adapter.pseudocounts(model, spec)
    return added._replace(**{part: getattr(added, part) + values for part, values in own.items()})

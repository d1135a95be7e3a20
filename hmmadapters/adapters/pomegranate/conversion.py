"""Between ModelSpecs, our pomegranate models and stock ones."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from pomegranate import hmm as stock
from pomegranate._utils import _cast_as_parameter
from pomegranate.distributions import Categorical

from ...core.arrays import Floats
from ...core.errors import UnsupportedModel
from ...emissions.symbols import SymbolEmissions
from ...spec.model import ModelSpec
from . import parameters
from .copies import convert, detached_copy, distinct, parts
from .distributions import precision
from .emissions import EvaluatedDistributions, TabulatedDistributions
from .markov_categorical import MarkovCategorical
from .models import DenseHMM, SparseHMM
from .numeric import leave_boundary, new_distributions
from .parameters import read_chain, write_chain

__all__ = ["accelerated", "from_spec", "to_spec", "to_stock", "with_parameters"]

DEFAULT_SAMPLE_LENGTH = 1000  # for `model.sample` on a model with no end state
_DENSE_UP_TO = 64  # states; beyond that, a model with under a quarter of the possible edges is sparse
_WITH_HUBS: WeakKeyDictionary[ModelSpec, ModelSpec | None] = WeakKeyDictionary()


def to_spec(model: Any) -> ModelSpec:
    """The model as it is now, for the verbs. It gets back any hubs, which its tensors have multiplied out."""
    spec = parameters.to_spec(model)
    if spec.drawing is None:
        return spec
    if spec not in _WITH_HUBS:
        _WITH_HUBS[spec] = spec.drawing.with_hubs(spec, same_edges=isinstance(model, stock.SparseHMM))
    return _WITH_HUBS[spec] or spec


def accelerated(model: Any, distributions: list[Any] | None = None) -> Any:
    """An independent copy of a pomegranate model, as our subclass."""
    result = detached_copy(model, distributions)
    if not isinstance(result, DenseHMM | SparseHMM):
        result.__class__ = SparseHMM if isinstance(model, stock.SparseHMM) else DenseHMM
    for name in ("starts", "edges", "ends"):
        value = getattr(result, name)
        if type(value) is torch.Tensor:  # as stock add_edge leaves them, out of reach of `.to` and `state_dict`
            setattr(result, name, _cast_as_parameter(value))
            vars(getattr(result, name)).update(vars(value))
    if isinstance(result, SparseHMM) and isinstance(result.edges, torch.Tensor):
        result.n_edges = len(result.edges)  # stock counts start and end edges too
        if not (result.ends > -torch.inf).any():
            result._set_logs("ends", read_chain(model)[1].ends)
    result._reset_cache()
    return result


@torch.no_grad()
def with_parameters(model: Any, spec: ModelSpec) -> Any:
    trained = _distributions(spec)
    for distribution, states in distinct(trained):
        original = model.distributions[states[0]]
        convert(distribution, precision(original), original.device)
        if spec.emissions.feature_names:
            distribution.feature_names = spec.emissions.feature_names
    result = accelerated(model, trained)
    if not result._initialized:
        result._initialize()
    write_chain(result, spec)
    return result


def from_spec(spec: ModelSpec) -> Any:
    """Our model in float64. It has an end state, in training too, only if the spec has."""
    spec.require_plain("a pomegranate model")
    spec.require_free_start("a pomegranate model")
    is_sparse = spec.n_states > _DENSE_UP_TO and 0 < 4 * len(spec.edges.sources) < spec.n_states**2
    distributions = _distributions(spec)
    model = (SparseHMM if is_sparse else DenseHMM)(distributions).double()
    if is_sparse:
        model._set_edges(spec.edges.sources, spec.edges.targets, spec.logs.edges)
    model._initialize()
    write_chain(model, spec)
    model.alphabet, model.state_names = spec.alphabet, spec.state_names
    model.labels = None if spec.labels == spec.state_names else spec.labels
    model.part_of = None if spec.part_of == spec.state_names else spec.part_of
    model.learns_ends = spec.ends is not None
    model.sample_length = None if model.learns_ends else DEFAULT_SAMPLE_LENGTH
    return _frozen_as(spec, model)


def _frozen_as(spec: ModelSpec, model: Any) -> Any:
    for part, parameter in (("start", model.starts), ("transitions", model.edges), ("ends", model.ends)):
        if part in spec.frozen:
            parameter.frozen = True
    for distribution in model.distributions if "emissions" in spec.frozen else ():
        for each in parts(distribution):  # a mixture's own method leaves its components free
            if hasattr(each, "freeze"):
                each.freeze()
    return model


def to_stock(spec: ModelSpec, like: Any) -> Any:
    """A stock model in float64. It is sparse, and has its settings, if `like` is a pomegranate model that does."""
    spec.require_plain("a pomegranate model")
    spec.require_free_start("a pomegranate model")
    if order := getattr(spec.emissions, "order", 0):
        raise UnsupportedModel(f"pomegranate's emissions cannot depend on earlier symbols; these have order {order}")
    distributions = [detached_copy(each) for each in _distributions(spec)]  # stock would mistrain shared ones
    for distribution in distributions:
        leave_boundary(distribution)
    settings = ("init", "max_iter", "tol", "sample_length", "return_sample_paths", "verbose")
    options = {name: getattr(like, name) for name in settings} if isinstance(like, stock._base._BaseHMM) else {}
    uniform = np.full(spec.n_states, 1 / spec.n_states)  # placeholders: stock checks sums more strictly than we do
    if isinstance(like, stock.SparseHMM):
        edges = [(distributions[a], distributions[b], 1.0) for a, b in zip(*spec.edges[:2], strict=True)]
        model = stock.SparseHMM(distributions, edges, uniform, uniform, **options).double()
    else:
        model = stock.DenseHMM(distributions, np.eye(spec.n_states), uniform, uniform, **options).double()
    write_chain(model, spec)
    return _frozen_as(spec, model)


def _distributions(spec: ModelSpec) -> list[Any]:
    family = spec.emissions
    if isinstance(family, TabulatedDistributions | EvaluatedDistributions):
        return family.copies()
    if isinstance(family, SymbolEmissions):
        own = {first: _categorical(family.probabilities[first]) for first in set(family.ties)}
        made = [own[first] for first in family.ties]
    elif family.numeric is not None:
        family.numeric.check(spec.state_names, check_sums=False)
        made = new_distributions(family.numeric)
    else:
        raise UnsupportedModel(f"these emissions cannot become pomegranate distributions: {family.describe()}")
    for each in made if family.feature_names else ():
        each.feature_names = family.feature_names
    return [each.double() for each in made]


def _categorical(table: Floats) -> Any:
    if table.ndim > 1:
        return MarkovCategorical(table)
    categorical = Categorical(np.zeros((1, len(table))))  # the constructor refuses weights above 1
    categorical.probs.copy_(torch.tensor(table))
    categorical._reset_cache()
    return categorical

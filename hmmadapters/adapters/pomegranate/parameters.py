"""Read and write the chain of a pomegranate model, stock or ours. Its parameters hold logs."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from pomegranate.distributions import Bernoulli, Categorical, Normal, Poisson
from pomegranate.distributions._distribution import Distribution
from pomegranate.gmm import GeneralMixtureModel
from pomegranate.hmm import SparseHMM

from ...core.alphabets import Alphabet
from ...core.arrays import Floats, Integers, log
from ...core.edges import Edges
from ...core.errors import InvalidModel
from ...core.probabilities import sums_to_one
from ...emissions.base import Emissions
from ...spec.model import ModelSpec
from ...spec.state_graph import SourceGraph
from ...transitions.base import LogWeights
from .copies import as_array, set_values
from .emissions import emissions_of
from .markov_categorical import MarkovCategorical

_SETTINGS = ("alphabet", "state_names", "labels", "part_of", "learns_ends")
_COMMON = (Categorical, MarkovCategorical, Normal, Poisson, Bernoulli)
_LAST_SPECS: WeakKeyDictionary[Any, tuple[list[Any], ModelSpec]] = WeakKeyDictionary()


class LogChain(NamedTuple):
    """What (source, target, probability) triples say. Starts and ends are None if nothing has set them."""

    log_starts: Floats | None
    sources: Integers
    targets: Integers
    log_probabilities: Floats
    log_ends: Floats | None


def state_finder(model: Any) -> Any:
    """A function from a distribution, or a state's index, to the state's index."""
    states: dict[int, list[int]] = {}
    for state, distribution in enumerate(model.distributions or ()):
        states.setdefault(id(distribution), []).append(state)

    def find(node: Any) -> int:
        if isinstance(node, Integral) and 0 <= int(node) < model.n_distributions:
            return int(node)
        found = states.get(id(node), [])
        if len(found) > 1:
            raise InvalidModel(f"states {found} share one distribution, so an edge must name them by index")
        if not found:
            raise InvalidModel(f"an edge must join the model's distributions or their indices, not {node!r}")
        return found[0]

    return find


def checked_edge(source: Any, target: Any, probability: Any) -> tuple[Any, Any, float]:
    for node in (source, target):
        if not isinstance(node, Distribution | Integral):
            raise InvalidModel(f"an edge must join the model's distributions or their indices, not {node!r}")
    if not isinstance(probability, Real | torch.Tensor) or not 0 <= float(probability) <= 1:
        raise InvalidModel(f"an edge's probability must be between 0 and 1, not {probability!r}")
    return source, target, float(probability)


def read_triples(model: Any, triples: Iterable[Any]) -> LogChain:
    find, edges = state_finder(model), list[tuple[int, int, float]]()
    boundaries = {
        name: None if (logs := getattr(model, name)) is None else as_array(logs).copy() for name in ("starts", "ends")
    }
    for triple in triples:
        if not hasattr(triple, "__len__") or len(triple) != 3:
            raise InvalidModel(f"an edge is (source, target, probability), not {triple!r}")
        source, target, probability = checked_edge(*triple)
        if source is model.start or target is model.end:
            name, state = ("starts", find(target)) if source is model.start else ("ends", find(source))
            logs = boundaries[name]
            boundaries[name] = logs = np.full(model.n_distributions, -np.inf) if logs is None else logs
            logs[state] = log(probability)
        else:
            edges.append((find(source), find(target), probability))
    sources, targets, probabilities = np.array(edges).reshape(-1, 3).T
    return LogChain(
        boundaries["starts"], sources.astype(int), targets.astype(int), log(probabilities), boundaries["ends"]
    )


def read_chain(model: Any) -> tuple[Edges, LogWeights]:
    """The edges, and the logs of the whole chain. What was omitted is uniform, as pomegranate documents."""
    if not (n_states := model.n_distributions):
        raise InvalidModel("the model has no distributions")
    uniform = np.full(n_states, -np.log(n_states))
    if isinstance(model, SparseHMM) and not isinstance(model.edges, torch.Tensor):
        start, sources, targets, logs, ends = read_triples(model, model.edges or ())
    else:
        start, ends = (None if each is None else as_array(each).copy() for each in (model.starts, model.ends))
        if isinstance(model, SparseHMM):
            sources, targets = model._edge_idx_starts.numpy(force=True), model._edge_idx_ends.numpy(force=True)
            logs = as_array(model.edges).copy()
            if ends is not None and not (ends > -np.inf).any():  # stock leaves omitted ends as zeros or NaN
                ends = None
        else:
            matrix = np.tile(uniform, (n_states, 1)) if model.edges is None else as_array(model.edges)
            sources, targets = np.nonzero(matrix != -np.inf)
            logs = matrix[sources, targets]
    weights = LogWeights(uniform if start is None else start, logs, uniform if ends is None else ends)
    return Edges(sources, targets, np.exp(logs)), weights


def to_spec(model: Any, emissions: Emissions | None = None) -> ModelSpec:
    """The model as it is now. Ends of all ones, on rows that sum to 1, mean that there is no end state."""
    if emissions is not None or (contents := fingerprint(model)) is None:
        return _derive_spec(model, emissions)
    last = _LAST_SPECS.get(model)
    if last is None or last[0] != contents:
        _LAST_SPECS[model] = last = contents, _derive_spec(model, None)
    return last[1]


def _derive_spec(model: Any, emissions: Emissions | None) -> ModelSpec:
    edges, logs = read_chain(model)
    start, ends = np.exp(logs.start), np.exp(logs.ends)
    letters = getattr(model, "alphabet", None)
    emissions = emissions or emissions_of(model.distributions, None if letters is None else Alphabet.of(letters))
    learns_ends = getattr(model, "learns_ends", True)
    has_ends = not ((ends == 1).all() and (not learns_ends or sums_to_one(edges.sum_by_source(len(start)))))
    parameters = {"start": model.starts, "transitions": model.edges, "ends": model.ends}
    is_fixed = model.frozen or model.inertia == 1
    frozen = {part for part, parameter in parameters.items() if is_fixed or getattr(parameter, "frozen", False)}
    if all(_is_frozen(each) for each in model.distributions):
        frozen.add("emissions")
    spec = ModelSpec(
        start,
        edges,
        emissions,
        ends if has_ends else None,
        state_names=getattr(model, "state_names", None),
        labels=getattr(model, "labels", None),
        part_of=getattr(model, "part_of", None),
        frozen=frozen if learns_ends or not has_ends else frozen | {"ends"},
        check_sums=False,
        exact_logs=logs if logs.underflow() else None,
    )
    return with_current_drawing(model, spec)


def _is_frozen(distribution: Any) -> bool:
    """A frozen mixture still trains its components."""
    return bool(distribution.frozen) and all(map(_is_frozen, getattr(distribution, "distributions", ())))


def edge_values(model: Any, spec: ModelSpec, values: Floats) -> Floats:
    """Values with the spec's edges on their last axis, in the shape of `model.edges`."""
    return values if isinstance(model, SparseHMM) else spec.edges.as_matrix(spec.n_states, values)


def write_chain(model: Any, spec: ModelSpec) -> None:
    """Set an initialised model's chain, in place, from a spec with the same edges."""
    start, edges, ends = spec.logs
    if not isinstance(model, SparseHMM):
        matrix = np.full((spec.n_states,) * 2, -np.inf)
        matrix[spec.edges.sources, spec.edges.targets] = edges
        edges = matrix
    for parameter, logs in ((model.starts, start), (model.edges, edges), (model.ends, ends)):
        old = as_array(parameter)
        # An unchanged probability keeps its log. Otherwise what is frozen would drift, and -800 would become -inf.
        is_same = (logs == log(np.exp(old))) & (old > -np.inf)
        set_values(parameter, np.where(is_same, old, logs))
    if spec.drawing is not None and hasattr(model, "part_of"):  # a stock model has no use for it
        model.drawn = DrawingHolder(spec.drawing)


class DrawingHolder(torch.nn.Module):
    """Carries the drawn probabilities in `state_dict`: the compiled ones, summed over routes, do not determine them."""

    def __init__(self, drawing: SourceGraph[ModelSpec]) -> None:
        super().__init__()
        self.drawing = drawing

    def get_extra_state(self) -> torch.Tensor:
        return torch.tensor(self.drawing.probabilities)

    def set_extra_state(self, state: Any) -> None:
        if (probabilities := as_array(state).copy()).shape != self.drawing.probabilities.shape:
            raise RuntimeError("the state is that of a model with another drawing")
        self.drawing = self.drawing.with_probabilities(probabilities)


def held_drawing(model: Any) -> SourceGraph[ModelSpec] | None:
    holder = model._modules.get("drawn")
    return None if holder is None else holder.drawing


def with_current_drawing(model: Any, spec: ModelSpec) -> ModelSpec:
    """The spec with the model's drawing, unless an optimiser or an edit has since changed the chain."""
    if (drawing := held_drawing(model)) is None:
        return spec
    tolerance = -np.log(np.finfo(float).tiny) * 2 * torch.finfo(model.dtype).eps  # logs are what is rounded
    return spec.replace(drawing=drawing) if drawing.describes(spec, tolerance) else spec


def fingerprint(model: Any) -> list[Any] | None:
    """All that a ModelSpec is derived from, for an initialised model of the common distributions; None for any other.

    Parameters change in place, so their contents are compared.
    """
    distributions = model._modules.get("distributions")
    if distributions is None or not {"starts", "edges", "ends"} <= model._parameters.keys():
        return None
    settings = [model.__dict__.get(name, getattr(type(model), name, None)) for name in _SETTINGS]
    contents = [each if each is None or each.__hash__ else tuple(each) for each in settings]  # a list can be edited
    contents.append(held_drawing(model))
    modules = [model, *distributions._modules.values()]
    for module in modules:
        kind, buffers, attributes = type(module), module._buffers, module.__dict__
        if kind is GeneralMixtureModel:
            modules += module.distributions
        elif module is not model and kind not in _COMMON:
            return None
        contents += [id(module), buffers["frozen"].item(), buffers["inertia"].item(), attributes.get("feature_names")]
        if (floor := attributes.get("variance_floor")) is not None:
            contents.append(id(floor))
        for name, parameter in module._parameters.items():
            if name != "_device" and parameter is not None:
                values = parameter.tolist() if parameter.numel() <= 64 else as_array(parameter).tobytes()
                contents += [values, parameter.__dict__.get("frozen")]
    return contents

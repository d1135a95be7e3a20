"""Read and write the chain of a pomegranate model, stock or ours. Its parameters hold logs."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from pomegranate.distributions._distribution import Distribution
from pomegranate.hmm import SparseHMM

from ...core.alphabets import Alphabet
from ...core.arrays import Floats, Integers, log
from ...core.edges import Edges
from ...core.errors import InvalidModel
from ...core.probabilities import sums_to_one
from ...emissions.base import Emissions
from ...spec.model import ModelSpec
from .drawn import DrawingHolder, with_current_drawing
from .emissions import emissions_of
from .fingerprint import fingerprint
from .tensors import as_array

_LAST_SPECS: WeakKeyDictionary[Any, tuple[list[Any], ModelSpec]] = WeakKeyDictionary()


class DrawnEdges(NamedTuple):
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


def read_triples(model: Any, triples: Iterable[Any]) -> DrawnEdges:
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
    return DrawnEdges(
        boundaries["starts"], sources.astype(int), targets.astype(int), log(probabilities), boundaries["ends"]
    )


def read_chain(model: Any) -> tuple[Floats, Edges, Floats]:
    """Start, edges and ends as probabilities. What was omitted is uniform, as pomegranate documents."""
    if not (n_states := model.n_distributions):
        raise InvalidModel("the model has no distributions")
    uniform = np.full(n_states, 1 / n_states)
    if isinstance(model, SparseHMM):
        if isinstance(model.edges, torch.Tensor):
            ends = as_array(model.ends)
            is_omitted = not (ends > -np.inf).any()  # stock SparseHMM leaves omitted ends as zeros or NaN
            sources, targets = model._edge_idx_starts.numpy(force=True), model._edge_idx_ends.numpy(force=True)
            drawn = DrawnEdges(
                as_array(model.starts), sources, targets, as_array(model.edges), None if is_omitted else ends
            )
        else:
            drawn = read_triples(model, model.edges or ())
        edges = Edges(drawn.sources, drawn.targets, np.exp(drawn.log_probabilities))
        boundaries = [drawn.log_starts, drawn.log_ends]
    else:
        edges = Edges.of_matrix(
            np.tile(uniform, (n_states, 1)) if model.edges is None else np.exp(as_array(model.edges))
        )
        boundaries = [None if logs is None else as_array(logs) for logs in (model.starts, model.ends)]
    start, ends = (uniform if logs is None else np.exp(logs) for logs in boundaries)
    return start, edges, ends


def to_spec(model: Any, emissions: Emissions | None = None) -> ModelSpec:
    """The model as it is now. Ends of all ones, on rows that sum to 1, mean that there is no end state."""
    if emissions is not None or (contents := fingerprint(model)) is None:
        return _derive_spec(model, emissions)
    last = _LAST_SPECS.get(model)
    if last is None or last[0] != contents:
        _LAST_SPECS[model] = last = contents, _derive_spec(model, None)
    return last[1]


def _derive_spec(model: Any, emissions: Emissions | None) -> ModelSpec:
    start, edges, ends = read_chain(model)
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
    )
    return with_current_drawing(model, spec)


def _is_frozen(distribution: Any) -> bool:
    """A frozen mixture still trains its components."""
    return bool(distribution.frozen) and all(map(_is_frozen, getattr(distribution, "distributions", ())))


def edge_values(model: Any, spec: ModelSpec, values: Floats) -> Floats:
    """Values with the spec's edges on their last axis, in the shape of `model.edges`."""
    return values if isinstance(model, SparseHMM) else spec.edges.as_matrix(spec.n_states, values)


@torch.no_grad()
def write_chain(model: Any, spec: ModelSpec) -> None:
    """Set an initialised model's chain, in place, from a spec with the same edges."""
    ends = np.ones(spec.n_states) if spec.ends is None else spec.ends
    edges = edge_values(model, spec, spec.edges.probabilities)
    for parameter, probabilities in ((model.starts, spec.start), (model.edges, edges), (model.ends, ends)):
        if not np.array_equal(np.exp(as_array(parameter)), probabilities):  # or what is frozen would drift
            parameter.copy_(torch.from_numpy(log(probabilities)))
    if spec.drawing is not None and hasattr(model, "part_of"):  # a stock model has no use for it
        model.drawn = DrawingHolder(spec.drawing)

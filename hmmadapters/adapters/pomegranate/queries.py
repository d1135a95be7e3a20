"""The arguments of pomegranate's methods: as a ModelSpec and a Batch, or as tensors for autograd and for one GPU."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from pomegranate.distributions import Categorical

from ...core.arrays import Floats, log
from ...core.errors import InputError, InvalidSequence
from ...core.probabilities import sums_to_one, warn_if_probabilities
from ...emissions.foreign import GivenLogEmissions
from ...emissions.symbols import SymbolEmissions
from ...engine import gpu
from ...inference.inputs import log_emissions, table_rows
from ...spec.containers import is_frame, plain
from ...spec.model import ModelSpec
from ...spec.sequences import Batch, encode
from ..autograd.function import trellis_of
from ..autograd.recursions import Operands, Structure, safe_log
from .copies import differentiable_copy, parameters_of
from .distributions import log_probabilities
from .parameters import to_spec

if TYPE_CHECKING:
    from ...engine.gpu.trellis import Trellis

Result = TypeVar("Result")


class Query(NamedTuple):
    spec: ModelSpec
    batch: Batch

    def by_sequence(self, by_position: NDArray[Any]) -> NDArray[Any]:
        """(positions, ...) as (sequences, length, ...)."""
        return by_position.reshape(len(self.batch), -1, *by_position.shape[1:])


def is_for_verbs(X: Any) -> bool:
    """Whether it is text or data frames, which pomegranate does not take, and which are read as the verbs read them."""
    if is_frame(X) or hasattr(X, "ngroup"):
        return True
    data = plain(X)
    return is_for_verbs(data[0]) if isinstance(data, list) else isinstance(data, str | bytes)


def observed(model: Any, X: Any) -> Query:
    """X is (sequences, length, features), data frames, or text if the model has an alphabet."""
    spec = to_spec(model)
    if isinstance(X, torch.Tensor) or not is_for_verbs(X):
        values = nested_array(X, "X")
        return Query(spec, encode(values[0] if len(values) == 1 else values, spec.emissions))
    batch = encode(X, spec.emissions)
    if np.ptp(np.diff(batch.bounds)):
        raise InvalidSequence("the sequences of X differ in length, which only fit and the verbs allow")
    return Query(spec, batch)


def query(model: Any, X: Any, emissions: Any, priors: Any) -> Query:
    if emissions is not None:
        spec = to_spec(model, GivenLogEmissions(model.n_distributions))
        batch = encode(nested_array(emissions, "emissions"), spec.emissions)
        warn_if_probabilities(batch.values)
        return Query(spec, batch)
    if X is None:
        raise InputError("pass one of `X` or `emissions`")
    return with_priors(model, observed(model, X), priors)


def with_priors(model: Any, data: Query, priors: Any) -> Query:
    """The query with each emission multiplied by its prior."""
    if priors is None:
        return data
    spec, batch = data
    blocks = as_blocks(priors, "priors")
    lengths = [block.shape[1] for block in blocks for _ in block]
    if {block.shape[2] for block in blocks} != {spec.n_states} or lengths != np.diff(batch.bounds).tolist():
        raise InputError(f"priors must have the lengths of X, and {spec.n_states} values a position")
    values = np.concatenate([block.reshape(-1, spec.n_states) for block in blocks], dtype=np.float64)
    if not values.min() >= 0 or (model.check_data and not sums_to_one(values.sum(1))):
        raise InputError("priors must not be negative, and must sum to 1 at each position")
    matrix = log_emissions(spec, batch) + log(values)
    return Query(spec.replace(emissions=None, drawing=None), Batch(matrix, batch.bounds))


def as_blocks(data: Any, name: str) -> list[NDArray[Any]]:
    """What `fit` takes, as 3-D arrays: one such array, a list of them, or a list of 2-D ones."""
    if not isinstance(items := plain(data), list):
        return [nested_array(items, name)]
    arrays = [nested_array(item, name, ndim=(2, 3)) for item in items]
    return [array if array.ndim == 3 else array[None] for array in arrays]


def sequence_weights(sample_weight: Any, n_sequences: int, n_blocks: int = 0) -> Floats:
    """A weight for each sequence. Where X came as a list of blocks, so may they."""
    if sample_weight is None:
        return np.ones(n_sequences)
    weights = plain(sample_weight)
    if isinstance(weights, list) and len(weights) == n_blocks:
        weights = np.concatenate([nested_array(part, "sample_weight", ndim=(1,)) for part in weights])
    weights = nested_array(weights, "sample_weight", ndim=(1,)).astype(np.float64)
    if len(weights) != n_sequences or not np.all((weights >= 0) & (weights < np.inf)):
        raise InputError(f"sample_weight must be {n_sequences} numbers, one for each sequence, and none negative")
    return weights


def nested_array(data: Any, name: str, ndim: tuple[int, ...] = (3,)) -> NDArray[Any]:
    """A tensor, an array or nested lists, as an array with one of the given numbers of axes."""
    values = plain(data)
    if isinstance(values, list):
        if any(np.ma.isMaskedArray(each) or isinstance(each, torch.Tensor) for each in values):
            values = [plain(each) for each in values]
        try:
            values = np.ma.stack(values) if any(map(np.ma.isMaskedArray, values)) else np.array(values)
        except ValueError:
            raise InvalidSequence(
                f"the sequences of {name} differ in length, which only fit and the verbs allow"
            ) from None
    if not isinstance(values, np.ndarray) or values.ndim not in ndim or values.dtype.kind not in "biuf":
        raise InvalidSequence(f"{name} must be numbers with {' or '.join(map(str, ndim))} dims, not {np.ndim(values)}")
    return values


def needs_gradient(model: Any, *inputs: Any) -> bool:
    if not torch.is_grad_enabled():
        return False
    return any(isinstance(each, torch.Tensor) and each.requires_grad for each in (*inputs, *parameters_of(model)))


def operands_of(model: Any, query: Query, X: Any, emissions: Any, priors: Any) -> tuple[Operands, Structure]:
    family, rows, n_plain = query.spec.emissions, None, 0
    if emissions is not None:
        table = torch.as_tensor(emissions).flatten(0, 1)
    elif isinstance(family, SymbolEmissions):
        table, rows = _symbol_table(model, family), _rows(query).to(model.device)
        n_plain = 0 if family.order else family.n_symbols
    else:
        table = _position_table(model, X)
        if priors is not None:
            table = table + safe_log(torch.as_tensor(priors).to(table).flatten(0, 1))
    return with_chain(model, table), Structure(query.batch.bounds, rows, edge_pairs(model), n_plain)


def with_chain(model: Any, table: torch.Tensor) -> Operands:
    return Operands(*(each.to(model.device, torch.float64) for each in (model.starts, model.edges, model.ends, table)))


def edge_pairs(model: Any) -> tuple[torch.Tensor, torch.Tensor] | None:
    return (model._edge_idx_starts, model._edge_idx_ends) if model.edges.ndim == 1 else None


def _symbol_table(model: Any, family: SymbolEmissions) -> torch.Tensor:
    probabilities = torch.stack([each.probs for each in model.distributions]).double().cpu()
    return safe_log(family.table(probabilities.reshape(family.probabilities.shape), torch))


def _position_table(model: Any, X: Any) -> torch.Tensor:
    spec = to_spec(model)
    if isinstance(spec.emissions, SymbolEmissions):
        return _symbol_table(model, spec.emissions)[_rows(observed(model, X))]
    has_gradient = isinstance(X, torch.Tensor) and X.requires_grad
    if spec.emissions.order and not has_gradient:  # lags restart with each sequence
        batch = observed(model, X).batch
        model.distributions[0].refuse_gradients(*parameters_of(model.distributions))
        return torch.from_numpy(spec.emissions.log_probabilities(batch.values, batch.bounds))
    values = (X if has_gradient else observed(model, X).batch.values).reshape(-1, model.distributions[0].d)
    return torch.stack([log_probabilities(differentiable_copy(each), values) for each in model.distributions], 1)


def _rows(query: Query) -> torch.Tensor:
    return torch.from_numpy(table_rows(*query))


class Resident(NamedTuple):
    operands: Operands
    structure: Structure
    trellis: "Trellis"

    def run(self, algorithm: "Callable[[Trellis], tuple[Result, torch.Tensor]]") -> tuple[Result, torch.Tensor] | None:
        """The result and the scores, if every sequence is possible."""
        result, scores = algorithm(self.trellis)
        return (result, scores) if scores.min() > -torch.inf else None

    def by_sequence(self, by_position: torch.Tensor) -> torch.Tensor:
        return by_position.unflatten(0, (len(self.structure.bounds) - 1, -1))


def resident(model: Any, X: Any, emissions: Any, priors: Any) -> Resident | None:
    """A call whose model and data are on one GPU already: `emissions=`, or integers that plain Categoricals read.

    None means the general route, which also explains bad input.
    """
    data = X if emissions is None else emissions
    if type(data) is not torch.Tensor or not gpu.covers(data.device, model.n_distributions):
        return None
    model._complete()
    if not model._initialized or data.device != model.device or data.ndim != 3 or not data.numel():
        return None
    if emissions is not None:
        is_valid = data.is_floating_point() and data.shape[2] == model.n_distributions
        table, rows = (data.flatten(0, 1) if is_valid else None), None
        if table is not None:
            warn_if_probabilities(table.detach())
    else:
        table, rows = (_resident_symbol_table(model, data) if priors is None else None), data.flatten()
    if table is None:
        return None
    problem = with_chain(model, table), Structure(np.arange(len(data) + 1) * data.shape[1], rows, edge_pairs(model))
    trellis = trellis_of(*problem)
    return None if trellis is None else Resident(*problem, trellis)


def _resident_symbol_table(model: Any, X: torch.Tensor) -> torch.Tensor | None:
    if X.shape[2] != 1 or X.dtype not in (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64):
        return None
    tables = [each.probs for each in model.distributions if type(each) is Categorical and each.d == 1]
    if len(tables) < model.n_distributions or len({each.shape for each in tables}) > 1:
        return None
    probabilities = torch.cat(tables).double().T
    lowest, highest, is_valid = torch.stack([*X.aminmax(), (probabilities >= 0).all()]).tolist()
    return safe_log(probabilities) if is_valid and lowest >= 0 and highest < len(probabilities) else None

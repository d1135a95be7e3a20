"""A model and a query as tensors: for autograd, and for calls that stay on one GPU."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
import torch
from pomegranate.distributions import Categorical

from ...core.probabilities import warn_if_probabilities
from ...emissions.symbols import SymbolEmissions
from ...engine import gpu
from ...inference.inputs import table_rows
from ..autograd.function import trellis_of
from ..autograd.recursions import Operands, Structure, safe_log
from .copies import differentiable_copy, parameters_of
from .distributions import log_probabilities
from .parameters import to_spec
from .queries import Query, observed


def is_needed(model: Any, *inputs: Any) -> bool:
    if not torch.is_grad_enabled():
        return False
    return any(isinstance(each, torch.Tensor) and each.requires_grad for each in (*inputs, *parameters_of(model)))


def operands(model: Any, query: Query, X: Any, emissions: Any, priors: Any) -> tuple[Operands, Structure]:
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


if TYPE_CHECKING:
    from ...engine.gpu.trellis import Trellis

Result = TypeVar("Result")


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

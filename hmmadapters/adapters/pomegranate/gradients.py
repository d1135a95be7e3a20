"""A model and a query, as tensors in the autograd graph."""

from typing import Any

import torch

from ...emissions.symbols import SymbolEmissions
from ...inference.inputs import table_rows
from ..autograd.operands import Operands, Structure
from ..autograd.recursions import safe_log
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
    values = (X if has_gradient else observed(model, X).batch.values).reshape(-1, model.distributions[0].d)
    return torch.stack([log_probabilities(differentiable_copy(each), values) for each in model.distributions], 1)


def _rows(query: Query) -> torch.Tensor:
    return torch.from_numpy(table_rows(*query))

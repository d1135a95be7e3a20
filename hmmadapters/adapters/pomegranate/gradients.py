"""Results that autograd can differentiate.

The log-likelihood runs on the engine, since its gradient is the expected counts. Tables and second
derivatives need the whole graph, so they use a plain torch recursion: right, but as slow as pomegranate's.
"""

from typing import Any, NamedTuple

import numpy as np
import torch

from ...algorithms.counting import gradients
from ...algorithms.inference import log_likelihoods
from ...algorithms.inputs import observations_of
from ...core.symbols import SymbolEmissions
from ...engine.spans import Span
from .copies import differentiable_copy, parameters_of
from .distributions import log_probabilities
from .parameters import edge_values, to_spec
from .queries import Query, observed
from .tensors import as_array


def is_needed(model: Any, *inputs: Any) -> bool:
    if not torch.is_grad_enabled():
        return False
    return any(isinstance(each, torch.Tensor) and each.requires_grad for each in (*inputs, *parameters_of(model)))


class Operands(NamedTuple):
    """A query's parameters as float64 tensors in the autograd graph."""

    starts: torch.Tensor
    edges: torch.Tensor
    ends: torch.Tensor
    table: torch.Tensor  # log emissions: a row for each position, or for each row of a symbol table


def operands(model: Any, query: Query, X: Any, emissions: Any, priors: Any) -> Operands:
    if emissions is not None:
        table = torch.as_tensor(emissions).double().flatten(0, 1)
    elif isinstance(query.spec.emissions, SymbolEmissions):
        table = _symbol_table(model, query.spec.emissions)
    else:
        table = _position_table(model, X)
        if priors is not None:
            table = table + _log(torch.as_tensor(priors).double().flatten(0, 1))
    return Operands(*(each.double().cpu() for each in (model.starts, model.edges, model.ends, table)))


def _symbol_table(model: Any, family: SymbolEmissions) -> torch.Tensor:
    probabilities = torch.stack([each.probs for each in model.distributions]).double().cpu()
    return _log(family.table(probabilities.reshape(family.probabilities.shape), torch))


def _position_table(model: Any, X: Any) -> torch.Tensor:
    spec = to_spec(model)
    if isinstance(spec.emissions, SymbolEmissions):
        return _symbol_table(model, spec.emissions)[_rows(observed(model, X))]
    has_gradient = isinstance(X, torch.Tensor) and X.requires_grad
    values = (X if has_gradient else observed(model, X).batch.values).reshape(-1, model.distributions[0].d)
    return torch.stack([log_probabilities(differentiable_copy(each), values) for each in model.distributions], 1)


def _rows(query: Query) -> torch.Tensor:
    rows = observations_of(*query).window(Span.covering(query.batch.bounds)).rows
    return torch.from_numpy(rows.astype(np.int64))


def _log(values: torch.Tensor) -> torch.Tensor:
    """A log whose gradient at zero is zero rather than NaN."""
    return torch.where(values > 0, torch.where(values > 0, values, 1.0).log(), -torch.inf)


def _log_sum(logs: torch.Tensor, axis: int) -> torch.Tensor:
    top = logs.detach().amax(axis, keepdim=True).nan_to_num(neginf=0.0)
    return _log((logs - top).exp().sum(axis)) + top.squeeze(axis)


class Recursions:
    """Forward and backward in log space, as (sequences, length, states)."""

    def __init__(self, model: Any, query: Query, parameters: Operands) -> None:
        self.starts, self.edges, self.ends, table = parameters
        n_states, self.pairs = len(self.starts), None
        if self.edges.ndim == 1:
            self.pairs = (model._edge_idx_starts.cpu(), model._edge_idx_ends.cpu())
            self.edges = self.edges.new_full((n_states, n_states), -torch.inf).index_put(self.pairs, self.edges)
        by_position = table[_rows(query)] if isinstance(query.spec.emissions, SymbolEmissions) else table
        self.emissions = by_position.reshape(len(query.batch), -1, n_states)

    def forward(self) -> torch.Tensor:
        first, *rest = self.emissions.unbind(1)
        columns = [self.starts + first]
        for emitted in rest:
            columns.append(_log_sum(columns[-1][:, :, None] + self.edges, 1) + emitted)
        return torch.stack(columns, 1)

    def backward(self) -> torch.Tensor:
        columns = [self.ends.expand(len(self.emissions), -1)]
        for emitted in self.emissions.unbind(1)[:0:-1]:
            columns.append(_log_sum(self.edges + (columns[-1] + emitted)[:, None], 2))
        return torch.stack(columns[::-1], 1)

    def log_likelihoods(self) -> torch.Tensor:
        return _log_sum(self.forward()[:, -1] + self.ends, 1)

    def forward_backward(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Transition counts, log posteriors and log-likelihoods."""
        forward, backward = self.forward(), self.backward()
        totals = _log_sum(forward + backward, 2)[..., None]
        leaving, ahead = (forward - totals)[:, :-1, :, None], (backward + self.emissions)[:, 1:, None]
        counts = (leaving + self.edges + ahead).exp().sum(1)
        counts = counts if self.pairs is None else counts[:, *self.pairs]
        return counts, forward + backward - totals, totals[:, -1, 0]


class LogLikelihood(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, model: Any, query: Query, *parameters: torch.Tensor) -> torch.Tensor:
        context.model, context.query = model, query
        context.save_for_backward(*parameters)
        return torch.from_numpy(log_likelihoods(*query).copy())

    @staticmethod
    def backward(context: Any, *upstream: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        model, query, parameters = context.model, context.query, Operands(*context.saved_tensors)
        if torch.is_grad_enabled():  # create_graph=True
            scores = Recursions(model, query, parameters).log_likelihoods()
            wanted = [each for each in parameters if each.requires_grad]
            found = iter(torch.autograd.grad(scores, wanted, upstream, create_graph=True, materialize_grads=True))
            return None, None, *(next(found) if each.requires_grad else None for each in parameters)
        counts = gradients(query.spec, query.batch, as_array(upstream[0]).copy())
        slopes = counts.start, edge_values(model, query.spec, counts.edges), counts.ends, counts.emissions
        return None, None, *map(torch.from_numpy, slopes)

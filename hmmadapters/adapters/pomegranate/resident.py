"""Calls whose model and data are on one GPU already, and need never visit the host.

Whatever gives None here takes the general route, which also explains bad input.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
import torch
from pomegranate.distributions import Categorical

from ...engine import gpu
from ..autograd.on_gpu import trellis_of
from ..autograd.operands import Operands, Structure
from ..autograd.recursions import safe_log
from .gradients import edge_pairs, with_chain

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
    """For `emissions=`, and for integers that plain Categoricals read."""
    data = X if emissions is None else emissions
    if type(data) is not torch.Tensor or not gpu.covers(data.device, model.n_distributions):
        return None
    model._complete()
    if not model._initialized or data.device != model.device or data.ndim != 3 or not data.numel():
        return None
    if emissions is not None:
        is_valid = data.is_floating_point() and data.shape[2] == model.n_distributions
        table, rows = (data.flatten(0, 1) if is_valid else None), None
    else:
        table, rows = (_symbol_table(model, data) if priors is None else None), data.flatten()
    if table is None:
        return None
    problem = with_chain(model, table), Structure(np.arange(len(data) + 1) * data.shape[1], rows, edge_pairs(model))
    trellis = trellis_of(*problem)
    return None if trellis is None else Resident(*problem, trellis)


def _symbol_table(model: Any, X: torch.Tensor) -> torch.Tensor | None:
    if X.shape[2] != 1 or X.dtype not in (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64):
        return None
    tables = [each.probs for each in model.distributions if type(each) is Categorical and each.d == 1]
    if len(tables) < model.n_distributions or len({each.shape for each in tables}) > 1:
        return None
    probabilities = torch.cat(tables).double().T
    lowest, highest, is_valid = torch.stack([*X.aminmax(), (probabilities >= 0).all()]).tolist()
    return safe_log(probabilities) if is_valid and lowest >= 0 and highest < len(probabilities) else None

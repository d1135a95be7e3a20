"""Use and train pomegranate's distributions without their rounding, and without their NaNs."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pomegranate.distributions import Categorical, JointCategorical, Normal

from ...core.arrays import Floats
from ...core.errors import InvalidSequence
from .tensors import as_tensor


def distinct(distributions: Sequence[Any]) -> list[tuple[Any, list[int]]]:
    """Each distribution once, with the states that share it."""
    groups: dict[int, tuple[Any, list[int]]] = {}
    for state, distribution in enumerate(distributions):
        groups.setdefault(id(distribution), (distribution, []))[1].append(state)
    return list(groups.values())


def _is_stock(distribution: Any) -> bool:
    return all(
        type(part).__module__.startswith(("pomegranate.", "torch.", "hmmadapters.")) for part in distribution.modules()
    )


def detached_copy(module: Any) -> Any:
    """A deep copy, even where a cached tensor is part of a gradient graph."""
    cached = {id(buffer): buffer.detach().clone() for buffer in module.buffers() if buffer.grad_fn is not None}
    return copy.deepcopy(module, cached)


@torch.no_grad()
def working_copies(distributions: Sequence[Any]) -> list[Any]:
    """Copies in float64 with fresh caches and empty counts. Shared distributions stay shared."""
    copies = list(distributions)
    for distribution, states in distinct(distributions):
        twin = detached_copy(distribution).cpu().requires_grad_(False)
        if _is_stock(twin):  # someone's own class may hold tensors that a conversion would miss
            twin.double()
        refresh(twin)
        for state in states:
            copies[state] = twin
    return copies


def refresh(distribution: Any) -> None:
    for part in distribution.modules():
        if hasattr(part, "_reset_cache"):
            part._reset_cache()


def input_tensor(distribution: Any, values: NDArray[Any]) -> torch.Tensor:
    """Values in the dtype that a distribution handles properly: narrow integers would act as masks or overflow."""
    data = np.ma.filled(values, 0)
    if any(isinstance(part, Categorical | JointCategorical) for part in distribution.modules()):
        if data.dtype.kind == "f" and not np.array_equal(data, np.floor(data)):
            raise InvalidSequence("a categorical distribution needs whole numbers")
        return as_tensor(values, torch.int64)
    if data.dtype.kind != "f" and not _is_stock(distribution):
        return as_tensor(values, torch.int64)
    return as_tensor(values, _precision(distribution))


def _precision(distribution: Any) -> torch.dtype:
    is_double = any(parameter.dtype == torch.float64 for parameter in distribution.parameters())
    return torch.float64 if is_double else distribution.dtype


def _widen_counts(distribution: Any) -> None:
    """Several distributions count in float32 whatever their own dtype."""
    if _precision(distribution) == torch.float64:
        for part in distribution.modules():
            for name, buffer in list(part.named_buffers(recurse=False)):
                if name.endswith("_sum") and buffer.dtype == torch.float32:
                    setattr(part, name, buffer.double())


@torch.no_grad()
def add_values(distribution: Any, values: NDArray[Any], weights: Floats) -> None:
    _widen_counts(distribution)
    weight_column = torch.tensor(weights[:, None], dtype=_precision(distribution), device=distribution.device)
    distribution.summarize(input_tensor(distribution, values).to(distribution.device), sample_weight=weight_column)


@torch.no_grad()
def add_symbol_counts(distribution: Any, counts: Floats) -> None:
    if distribution.frozen:
        return
    _widen_counts(distribution)
    distribution._xw_sum += torch.tensor(counts).to(distribution._xw_sum)
    if isinstance(distribution, Categorical):
        distribution._w_sum += counts.sum()


@torch.no_grad()
def update(distribution: Any) -> None:
    """`from_summaries`, except that a distribution with too little data to estimate keeps its parameters."""
    if hasattr(distribution, "_w_sum") and not distribution._w_sum.any():
        return
    before = {name: parameter.clone() for name, parameter in distribution.named_parameters()}
    try:
        distribution.from_summaries()
        failed = not all(parameter.isfinite().all() for parameter in distribution.parameters())
        failed |= any(_has_collapsed(part) for part in distribution.modules())
    except (torch.linalg.LinAlgError, ValueError):  # how Normal reports a variance that is not positive
        failed = True
    if failed:
        for name, parameter in distribution.named_parameters():
            parameter.copy_(before[name])
        refresh(distribution)


def _has_collapsed(part: Any) -> bool:
    return isinstance(part, Normal) and bool(((part.covs.diagonal() if part.covs.ndim == 2 else part.covs) <= 0).any())


def draw(distribution: Any, count: int) -> torch.Tensor:
    if type(distribution) is Normal and distribution.covariance_type != "full":
        # Its own `sample` uses the variance as the standard deviation, and returns None for "sphere".
        return distribution.means + distribution.covs.sqrt() * torch.randn(count, distribution.d, dtype=torch.float64)
    return distribution.sample(count)

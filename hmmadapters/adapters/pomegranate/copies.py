"""Read, walk and copy pomegranate's modules, which hide some of their parts from torch."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ...core.arrays import Floats
from ...spec.containers import numpy_of

_COUNTS = ("_xw_starts_sum", "_w_sum", "_xw_sum")  # the first that a module has is above 0 once it has seen any data


def as_array(tensor: torch.Tensor) -> Floats:
    """A float64 array, which may share the tensor's memory."""
    return numpy_of(tensor if tensor.dtype is torch.float64 else tensor.double())


def set_values(parameter: torch.Tensor, values: Floats) -> None:
    """In place, since an optimiser may hold it."""
    parameter.detach().copy_(torch.from_numpy(np.array(values)))


def as_tensor(values: NDArray[Any], dtype: torch.dtype | None = None) -> torch.Tensor:
    """A copy as a tensor, masked if the array is."""
    tensor = torch.tensor(np.ma.getdata(values).ravel(), dtype=dtype).reshape(values.shape)
    if np.ma.isMaskedArray(values):
        return torch.masked.MaskedTensor(tensor, torch.tensor(~np.ma.getmaskarray(values)))
    return tensor


def distinct(distributions: Sequence[Any]) -> list[tuple[Any, list[int]]]:
    """Each distribution once, with the states that share it."""
    groups: dict[int, tuple[Any, list[int]]] = {}
    for state, distribution in enumerate(distributions):
        groups.setdefault(id(distribution), (distribution, []))[1].append(state)
    return list(groups.values())


def parts(module: Any) -> list[Any]:
    """`modules()`, and also those kept in a plain list, as IndependentComponents and an unused model keep theirs."""
    found, seen = [module], {id(module)}
    for part in found:  # torch's own generators would take longer than decoding a short sequence
        hidden = part.__dict__.get("distributions")
        for each in (*part._modules.values(), *(hidden if isinstance(hidden, list | tuple) else ())):
            if each is not None and id(each) not in seen:
                seen.add(id(each))
                found.append(each)
    return found


def parameters_of(module: Any) -> list[torch.Tensor]:
    return [each for part in parts(module) for each in part._parameters.values() if each is not None]


def is_stock(distribution: Any) -> bool:
    return all(
        type(part).__module__.startswith(("pomegranate.", "torch.", "hmmadapters.")) for part in parts(distribution)
    )


def has_counts(model: Any) -> bool:
    """Whether `summarize` has left any, in a model or its distributions."""
    for part in parts(model):
        counts = next((part._buffers[name] for name in _COUNTS if name in part._buffers), None)
        if (counts is not None and counts.any()) or vars(part).get("joint_statistics") is not None:
            return True
    return False


def refresh(distribution: Any) -> None:
    """Recompute what is cached, and clear the counts. A mixture's own method leaves its components' counts."""
    for part in parts(distribution):
        if hasattr(part, "_reset_cache"):
            part._reset_cache()


def copied_tensors(module: Any) -> dict[int, Any]:
    """A memo for `deepcopy`, which by itself drops a parameter's `frozen` and fails on a cache that has a gradient."""
    memo: dict[int, Any] = {}
    for part in parts(module):
        memo.update({id(buffer): buffer.detach().clone() for buffer in part.buffers(recurse=False)})
        for parameter in part.parameters(recurse=False):
            memo[id(parameter)] = twin = torch.nn.Parameter(parameter.detach().clone(), parameter.requires_grad)
            vars(twin).update(vars(parameter))
    return memo


def detached_copy(module: Any, distributions: list[Any] | None = None) -> Any:
    """A deep copy. A model can be given other `distributions`, and is then spared copying its own."""
    memo = copied_tensors(module)
    if distributions is not None:
        memo.update(zip(map(id, module.distributions), distributions, strict=True))
    return copy.deepcopy(module, memo)


@torch.no_grad()
def working_copies(distributions: Sequence[Any]) -> list[Any]:
    """Copies in float64 with fresh caches and empty counts. What was shared stays shared."""
    copies = list(detached_copy(torch.nn.ModuleList(distributions)))
    for twin, _ in distinct(copies):
        for part in parts(twin):
            part.cpu().requires_grad_(False)
        convert(twin, torch.float64)
        refresh(twin)
    return copies


def convert(distribution: Any, dtype: torch.dtype, device: torch.device | None = None) -> None:
    """In place, keeping the counts. Someone's own class keeps its dtype: a conversion might miss its tensors."""
    may_change = is_stock(distribution)
    for part in parts(distribution):
        part.to(device=device, dtype=dtype if may_change else None)
    for parameter in parameters_of(distribution) if may_change else ():
        parameter.data = parameter.data.to(dtype)  # Normal([0], [1]) holds integers, and would truncate to them


def differentiable_copy(distribution: Any) -> Any:
    """A working copy whose parameters, and so its caches, are functions of the original's."""
    memo, widen = copied_tensors(distribution), is_stock(distribution)
    for parameter in parameters_of(distribution):
        memo[id(parameter)] = parameter.double() if widen else parameter
    twin = copy.deepcopy(distribution, memo)
    refresh(twin)
    return twin

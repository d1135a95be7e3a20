"""The recursions on a CUDA device. Importing this package loads neither torch nor Triton; its other modules do."""

import warnings
from importlib.util import find_spec
from typing import Any

from ...core.errors import InputError

DEVICE_TYPE = "cuda"  # tests in Triton's interpreter set it to "cpu"
MAX_STATES = 64  # a program holds the whole transition matrix
OLDEST_TRITON = (3, 5)


def triton_fault() -> str | None:
    """Why the kernels cannot be compiled here, if they cannot."""
    if find_spec("triton") is None:
        return "Triton is not installed (pip install triton)"
    from triton import __version__ as version

    if tuple(map(int, version.split(".")[:2])) < OLDEST_TRITON:
        return f"Triton {version} is too old: they need 3.5, which comes with torch 2.9"
    return None


def is_gpu(device: Any) -> bool:
    return getattr(device, "type", None) == DEVICE_TYPE


def covers(device: Any, n_states: int) -> bool:
    """Whether the kernels serve such a model on a torch device. If not, the CPU engine must."""
    if not is_gpu(device) or n_states > MAX_STATES:
        return False
    if not (fault := triton_fault()):
        from .checking import disagreement

        fault = disagreement(device, n_states)
    if fault:
        warnings.warn(f"the CPU engine stands in for the GPU kernels, since {fault}", RuntimeWarning, stacklevel=2)
    return not fault


def requested(device: Any) -> Any:
    """The torch device that a user has named, or None for the CPU."""
    if device is None or str(device) == "cpu" != DEVICE_TYPE:
        return None
    import torch

    try:
        found = torch.device(device)
    except (RuntimeError, TypeError):
        found = None
    if found is None or found.type not in ("cpu", "cuda"):
        raise InputError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    if found.type == "cuda":
        if not torch.cuda.is_available():
            cause = "torch finds no GPU" if torch.backends.cuda.is_built() else "this torch was built without CUDA"
            raise InputError(f"device {str(device)!r} is not available: {cause}")
        if (found.index or 0) >= torch.cuda.device_count():
            raise InputError(
                f"device {str(device)!r} is not available: the last is cuda:{torch.cuda.device_count() - 1}"
            )
        if fault := triton_fault():
            raise InputError(f"device {str(device)!r} cannot run the GPU kernels, since {fault}")
    return found if is_gpu(found) else None

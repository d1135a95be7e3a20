"""The recursions on a CUDA device. Importing this package loads neither torch nor Triton; its other modules do."""

from importlib.util import find_spec
from typing import Any

from ...core.errors import InputError

DEVICE_TYPE = "cuda"  # tests in Triton's interpreter set it to "cpu"
MAX_STATES = 64  # a program holds the whole transition matrix


def is_gpu(device: Any) -> bool:
    return getattr(device, "type", None) == DEVICE_TYPE


def covers(device: Any, n_states: int) -> bool:
    """Whether the kernels serve such a model on a torch device. If not, the CPU engine must."""
    return is_gpu(device) and n_states <= MAX_STATES and find_spec("triton") is not None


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
        if find_spec("triton") is None:
            raise InputError(f"device {str(device)!r} needs Triton: pip install triton")
    return found if is_gpu(found) else None

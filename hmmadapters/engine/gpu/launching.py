"""How lanes are dealt out to programs."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
import triton

from .semirings import DOT_WIDTH

OPTIONS = {"enable_fp_fusion": True}  # Triton's default differs between its versions
_THREADS = 128


def kernel(function: Callable[..., None]) -> Any:
    """Compiled for its upper-case arguments alone, never for sizes or alignments, so its variants can be listed."""
    names = [name for name in inspect.signature(function).parameters if not name.isupper()]
    return triton.jit(function, do_not_specialize=names)


def tiling(semiring: str, n_states: int) -> dict[str, int]:
    """Sizes at which the compiler keeps nearly everything in registers; `tests/gpu/variants.py` shows how nearly."""
    width = max(2, triton.next_power_of_2(n_states))
    if semiring == "scaled" and width >= DOT_WIDTH.value:
        return {"WIDTH": width, "LANES": 16, "num_warps": width // 8}
    if semiring == "log" and width >= 32:
        return {"WIDTH": width, "LANES": 1, "num_warps": width // 8}
    return {"WIDTH": width, "LANES": _THREADS // width, "num_warps": _THREADS // 32}


def launch(compiled: Any, n_lanes: int, *arguments: Any, **constants: Any) -> None:
    """Run a kernel whose first argument is `n_lanes`, on the device of its second."""
    with torch.cuda.device_of(arguments[0]):
        compiled[(triton.cdiv(n_lanes, constants["LANES"]),)](n_lanes, *arguments, **constants, **OPTIONS)

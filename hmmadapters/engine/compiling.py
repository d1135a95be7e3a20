"""Compile kernels with Numba on first use. `cache` keeps them for later processes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any, TypeVar

from numba import njit
from numba.core import event
from numba.extending import register_jitable

from .cache import KernelCache
from .digest import source_digest
from .pipeline import HelperCompiler, KernelCompiler

Kernel = Callable[..., Any]
Function = TypeVar("Function", bound=Kernel)

# Without the runtime (`_nrt`), passing an array to a helper costs no reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
INLINED = {**_OPTIONS, "forceinline": True, "pipeline_class": HelperCompiler}
_KERNELS: dict[str, Kernel] = {}  # `cache` has no lock, so threads that start together would each compile their own


def inlined(function: Function) -> Function:
    """Make a plain function callable from kernels, at no cost."""
    register_jitable(**INLINED)(function)
    return function


def specialised(factory: Callable[..., Kernel]) -> Callable[..., Kernel]:
    """Turn a function from compile-time constants to a loop into one that returns the compiled loop."""

    @cache
    @wraps(factory)
    def compiled(*constants: Any) -> Kernel:
        return _compiled(factory(*constants), factory.__name__, constants)

    return compiled


def kernel(loop: Kernel) -> Kernel:
    """Compile a loop that has no compile-time constants, at its first call."""
    compiled = cache(lambda: _compiled(loop, loop.__name__, ()))
    return wraps(loop)(lambda *arguments: compiled()(*arguments))


def _compiled(loop: Kernel, name: str, constants: tuple[Any, ...]) -> Kernel:
    # The name becomes a symbol in the machine code, where no two variants may share one.
    loop.__qualname__ = f"{name}_{source_digest(loop, constants, INLINED)}"
    dispatcher = njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(loop)
    dispatcher._cache = KernelCache(loop.__qualname__)
    return _KERNELS.setdefault(loop.__qualname__, dispatcher)


@contextmanager
def announce_compilation(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once, if a kernel has to be compiled rather than loaded."""
    pending = [announce]

    class Listener(event.Listener):
        def on_start(self, _: object) -> None:
            if pending:  # Numba's compiler lock is held, so threads cannot race here
                pending.pop()()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield

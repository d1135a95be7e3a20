"""Compile kernels on first use, and keep them in a disk cache that cannot serve old code."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar

from numba import config, njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Kernel = Callable[..., Any]
Function = TypeVar("Function", bound=Kernel)

# Without the runtime (`_nrt`), passing an array to a helper costs no reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
INLINED = {**_OPTIONS, "forceinline": True}


def inlined(function: Function) -> Function:
    """Make a plain function callable from kernels, at no cost."""
    register_jitable(**INLINED)(function)
    return function


@cache
def _source_digest(folder: Path) -> str:
    """Of the shared kernel modules, and of those beside a kernel that lives in a subfolder."""
    paths = sorted(
        {
            Path(__file__),
            *Path(__file__).parent.glob("simd/*.py"),
            *Path(__file__).parent.glob("kernels/*.py"),
            *folder.glob("*.py"),
        }
    )
    sources = b"".join(path.read_bytes() for path in paths)
    return hashlib.sha256(sources + repr(config.BOUNDSCHECK).encode()).hexdigest()[:10]


class _Cache(FunctionCache):
    """Numba's own key pickles the closure, and a helper made by a factory pickles differently in every process."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import all of its compiler, and SciPy. Kernels without its runtime need none of that."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        captured = [cell.cell_contents for cell in self._py_func.__closure__ or ()]
        return (
            signature,
            codegen.magic_tuple(),
            repr([each for each in captured if isinstance(each, int | float | str)]),
        )


def specialised(factory: Callable[..., Kernel]) -> Callable[..., Kernel]:
    """Turn a function from compile-time constants to a loop into one that returns the compiled loop.

    Numba names a cache file after its function, and only notices edits to that function's own file.
    The name therefore carries a digest of all that it may call. It carries the constants too, so that
    processes which compile different variants at once never write to the same file.
    """

    @cache
    @wraps(factory)
    def compiled(*constants: Any) -> Kernel:
        loop = factory(*constants)
        parts = [getattr(constant, "__name__", str(constant)) for constant in constants]
        loop.__qualname__ = "_".join([factory.__name__, *parts, _source_digest(Path(inspect.getfile(factory)).parent)])
        kernel = njit(nogil=True, **_OPTIONS)(loop)
        with suppress(RuntimeError):  # no folder is writable: compile in every process
            kernel._cache = _Cache(loop)
        return kernel

    return compiled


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

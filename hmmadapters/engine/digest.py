"""A digest of all the code that a kernel can reach, by which the cache names its files."""

import hashlib
import inspect
import sys
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}  # their versions stand for their code
# A module that imports one of these defines operators or methods, which a kernel uses without naming them.
_REGISTRARS = {"lower_builtin", "overload", "overload_method"}


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def source_digest(loop: Any, *others: Any) -> str:
    """A digest of a function and of all the code and constants that it names, however indirectly.

    It is taken from the bytecode, so comments, docstrings, line numbers and paths do not count.
    """
    return short_digest("\0".join(_describe((loop.__module__, loop, others), {})))


def _describe(value: Any, seen: dict[int, int]) -> Iterator[str]:
    """Text that changes whenever the value does. `seen` numbers the functions, classes and modules met so far."""
    if isinstance(value, staticmethod) or (callable(value) and not isinstance(value, type | FunctionType)):
        value = inspect.unwrap(value)  # an intrinsic, for one
    if isinstance(value, FunctionType | type | ModuleType):
        yield from _describe_definition(value, seen)
    elif isinstance(value, tuple | list | dict):
        yield f"{type(value).__name__} of {len(value)}"
        for item in value.items() if isinstance(value, dict) else value:
            yield from _describe(item, seen)
    elif isinstance(value, set | frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, partial):  # such as Numba's register_model, whose text holds an address
        yield from _describe(value.func, seen)
    elif isinstance(value, CodeType):
        yield from _describe_code(value, None, seen)
    elif isinstance(value, BuiltinFunctionType):
        yield f"{value.__module__}.{value.__qualname__}"
    elif isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape, value.tobytes()))
    else:
        yield f"{type(value).__name__} {value}"


def _is_ours(module_name: str | None) -> bool:
    return module_name is not None and module_name.partition(".")[0] not in _LIBRARIES


def _describe_definition(value: Any, seen: dict[int, int]) -> Iterator[str]:
    home = value.__name__ if isinstance(value, ModuleType) else value.__module__
    if not _is_ours(home):
        yield f"{home}.{value.__name__}"
        return
    if id(value) in seen:
        yield f"see {seen[id(value)]}"
        return
    seen[id(value)] = len(seen)
    if isinstance(value, ModuleType):
        if _REGISTRARS & vars(value).keys():
            yield _file_digest(value)
            yield from _describe([item for item in vars(value).values() if isinstance(item, FunctionType)], seen)
        return
    if isinstance(value, type):
        parts = {
            name: item for name, item in vars(value).items() if isinstance(item, FunctionType | staticmethod | type)
        }
        yield from _describe((value.__name__, value.__bases__, getattr(value, "_fields", ()), parts), seen)
    else:
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        yield from _describe_code(value.__code__, value.__doc__, seen)
        yield from _describe((value.__defaults__, captured, _named_globals(value)), seen)
    yield from _describe(sys.modules.get(home), seen)


def _describe_code(code: CodeType, docstring: str | None, seen: dict[int, int]) -> Iterator[str]:
    yield repr((code.co_code, code.co_names, code.co_argcount))
    yield from _describe([None if constant is docstring else constant for constant in code.co_consts], seen)


def _names(code: CodeType) -> list[str]:
    inner = (name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant))
    return list(dict.fromkeys([*code.co_names, *inner]))


def _named_globals(function: FunctionType) -> list[Any]:
    """The globals that a function names, and what it names in those that are modules, as in `v.load`."""
    names = _names(function.__code__)
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [vars(item) for item in found if isinstance(item, ModuleType) and _is_ours(item.__name__)]
    return found + [module[name] for module in modules for name in names if name in module]


@cache
def _file_digest(module: ModuleType) -> str:
    return hashlib.sha256(Path(inspect.getfile(module)).read_bytes()).hexdigest()

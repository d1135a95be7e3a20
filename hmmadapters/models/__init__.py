"""Ready-made models, one package for each domain. Each loads on first use."""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

__all__ = [package.name for package in iter_modules(__path__)]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f".{name}", __name__)


def __dir__() -> list[str]:
    return __all__

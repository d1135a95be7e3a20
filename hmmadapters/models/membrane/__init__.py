"""Membrane helices, their topology, and signal peptides. docs/membrane.md is the guide.

Names load on first use, so that the command line can read `settings` without loading Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .model import MembraneModel as MembraneModel
    from .model_files import default as default
    from .model_files import load as load
    from .model_files import save as save
    from .picture import plot as plot
    from .prediction import predict as predict
    from .results import Topology as Topology
    from .scoring import accuracy as accuracy
    from .settings import Training as Training
    from .training import train as train

_HOME_OF = {
    **dict.fromkeys(("default", "load", "save"), ".model_files"),
    "MembraneModel": ".model",
    "Topology": ".results",
    "Training": ".settings",
    "accuracy": ".scoring",
    "plot": ".picture",
    "predict": ".prediction",
    "train": ".training",
}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOME_OF[name], __name__), name)


def __dir__() -> list[str]:
    return __all__

"""CpG islands: models, a finder and training. docs/cpg.md is the guide.

Names load on first use, so that the command line can read `settings` without loading Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .builders import default as default
    from .builders import eight_state as eight_state
    from .builders import train as train
    from .builders import two_state as two_state
    from .calling import Island as Island
    from .finder import find_islands as find_islands
    from .settings import Rule as Rule
    from .settings import Training as Training

_HOME_OF = {
    **dict.fromkeys(("default", "eight_state", "train", "two_state"), ".builders"),
    **dict.fromkeys(("Rule", "Training"), ".settings"),
    "Island": ".calling",
    "find_islands": ".finder",
}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOME_OF[name], __name__), name)


def __dir__() -> list[str]:
    return __all__

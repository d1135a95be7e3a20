"""Pictures. Each function returns a Matplotlib figure, which has `savefig` and shows itself in a notebook.

Names load on first use, since Matplotlib is slow to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .curves import training as training
    from .dot_text import dot as dot
    from .heat_maps import emissions as emissions
    from .heat_maps import transitions as transitions
    from .lattice import trellis as trellis
    from .motifs import logo as logo
    from .motifs import true_and_decoy_scores as true_and_decoy_scores
    from .pairs import pair_posteriors as pair_posteriors
    from .saving import save as save
    from .state_graph import graph as graph
    from .tracks import posteriors as posteriors

_HOME_OF = {
    "dot": ".dot_text",
    "emissions": ".heat_maps",
    "graph": ".state_graph",
    "logo": ".motifs",
    "pair_posteriors": ".pairs",
    "posteriors": ".tracks",
    "save": ".saving",
    "training": ".curves",
    "transitions": ".heat_maps",
    "trellis": ".lattice",
    "true_and_decoy_scores": ".motifs",
}

__all__ = list(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOME_OF[name], __name__), name)


def __dir__() -> list[str]:
    return sorted(__all__)

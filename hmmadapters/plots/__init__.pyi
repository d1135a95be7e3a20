from .curves import stationary, training
from .diagnostics import residuals
from .dot_text import dot
from .heat_maps import emissions, transitions
from .lattice import trellis
from .motifs import logo, true_and_decoy_scores
from .pairs import pair_posteriors
from .saving import save
from .state_graph import graph
from .tracks import posteriors

__all__ = [
    "dot",
    "emissions",
    "graph",
    "logo",
    "pair_posteriors",
    "posteriors",
    "residuals",
    "save",
    "stationary",
    "training",
    "transitions",
    "trellis",
    "true_and_decoy_scores",
]

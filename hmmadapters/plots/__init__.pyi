from .curves import residuals, stationary, training
from .dot_text import dot
from .heat_maps import emissions, pair_posteriors, transitions
from .lattice import trellis
from .motifs import logo, true_and_decoy_scores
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

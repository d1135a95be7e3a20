"""The recursions over plain arrays. Nothing here knows biology, model classes or file formats."""

from .chain import Chain
from .forward import log_likelihoods, log_table
from .observations import MatrixObservations, Observations, SymbolObservations
from .smoother import Smoothed
from .smoothing import map_smoothed, reduce_smoothed
from .sweeper import Scores
from .viterbi import best_paths

__all__ = [
    "Chain",
    "MatrixObservations",
    "Observations",
    "Scores",
    "Smoothed",
    "SymbolObservations",
    "best_paths",
    "log_likelihoods",
    "log_table",
    "map_smoothed",
    "reduce_smoothed",
]

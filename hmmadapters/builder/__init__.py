"""Draw a graph of named states, and get a model."""

from ..graph.durations import Empirical, Minimum, NegativeBinomial
from .builder import ModelBuilder

__all__ = ["Empirical", "Minimum", "ModelBuilder", "NegativeBinomial"]

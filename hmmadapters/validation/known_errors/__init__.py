"""Known ways to get a wrong answer. Each is tried, and named if it reproduces the claim."""

from .computing import fits_in_tables
from .search import Explanation, explain, hidden_by_drift, reproduces

__all__ = ["Explanation", "explain", "fits_in_tables", "hidden_by_drift", "reproduces"]

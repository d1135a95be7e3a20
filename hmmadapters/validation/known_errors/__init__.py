"""Known ways to get a wrong answer. Each is tried, and named if it reproduces the claim."""

from .search import Explanation, explain, hidden_by_drift

__all__ = ["Explanation", "explain", "hidden_by_drift"]

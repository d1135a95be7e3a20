"""Plain Markov chains of any order, in which nothing is hidden."""

from .chain import MarkovChain

__all__ = ["MarkovChain"]

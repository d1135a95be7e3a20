"""Plain Markov chains of any order, in which nothing is hidden."""

from .model import MarkovChain

__all__ = ["MarkovChain"]

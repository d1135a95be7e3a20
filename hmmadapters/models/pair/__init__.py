"""Pair HMMs: global alignment of two sequences, with probabilities."""

from .alignment import PairAlignment
from .defaults import dna, from_scores, protein
from .files import load, save
from .model import PairHMM
from .parameters import Scores
from .training import baum_welch

__all__ = ["PairAlignment", "PairHMM", "Scores", "baum_welch", "dna", "from_scores", "load", "protein", "save"]

from .alignment import PairAlignment
from .defaults import dna, from_scores, protein
from .files import load, save
from .model import PairHMM, Scores
from .prediction import PairAlignments, align
from .training import baum_welch

__all__ = [
    "PairAlignment",
    "PairAlignments",
    "PairHMM",
    "Scores",
    "align",
    "baum_welch",
    "dna",
    "from_scores",
    "load",
    "protein",
    "save",
]

"""Ready-made models."""

from functools import cache
from pathlib import Path

import numpy as np

from ...core.alphabets import DNA
from .files import load
from .model import PairHMM
from .parameters import checked_probability


@cache
def protein() -> PairHMM:
    """For distant homologs. scripts/train_pair_protein.py learned it from unaligned members of Pfam families."""
    return load(Path(__file__).with_name("protein.json"))


def dna(identity: float = 0.8) -> PairHMM:
    """For DNA or RNA whose aligned bases are the same with probability `identity`.

    The other figures are round ones: a transition is twice as likely as each transversion, and a gap of three or
    four bases opens every 25 columns.
    """
    change = (1 - checked_probability(identity, "identity")) / 4
    given_a = [identity, change, 2 * change, change]  # A, C, G, T: a transition is two places on
    match = np.array([np.roll(given_a, base) for base in range(4)]) / 4
    return PairHMM(DNA, match, np.full(4, 0.25), delta=0.02, epsilon=0.7, tau=0.001, eta=0.001)

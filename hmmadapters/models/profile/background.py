"""The null model: independent residues, and a geometric length whose mean is the target's own."""

import math
from functools import cache
from typing import Any

import numpy as np

from ...core.alphabets import PROTEIN, Alphabet
from ...core.arrays import Floats

BIT = math.log(2)  # in nats

# Swiss-Prot 50.8, as in HMMER3. Its files do not state them, so scores agree only with these.
_AMINO_ACIDS = (
    *(0.0787945, 0.0151600, 0.0535222, 0.0668298, 0.0397062, 0.0695071, 0.0229198, 0.0590092, 0.0594422, 0.0963728),
    *(0.0237718, 0.0414386, 0.0482904, 0.0395639, 0.0540978, 0.0683364, 0.0540687, 0.0673417, 0.0114135, 0.0304133),
)


@cache
def frequencies(alphabet: Alphabet) -> Floats:
    values = np.array(_AMINO_ACIDS if alphabet == PROTEIN else [1.0] * 4)
    values /= values.sum()
    values.flags.writeable = False
    return values


@cache
def meanings(alphabet: Alphabet) -> Floats:
    """(codes, symbols): the chance that a code, which may be ambiguous, stands for each symbol."""
    size = len(alphabet)
    weights = np.vstack([np.eye(size), np.ones(size), alphabet.ambiguities]) * frequencies(alphabet)
    return weights / weights.sum(1, keepdims=True)


def length_log_probability(lengths: Any) -> Any:
    return -lengths * np.log1p(1 / lengths) - np.log1p(lengths)


def mean_information(matches: Floats, alphabet: Alphabet) -> float:
    """The relative entropy of a match state to the background, in bits, averaged over nodes."""
    return float((matches * np.log2(np.maximum(matches, 1e-300) / frequencies(alphabet))).sum(1).mean())

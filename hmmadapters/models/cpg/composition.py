"""Measures of encoded DNA. Ambiguity letters count towards length, and never as C or G."""

import numpy as np

from ...core.alphabets import DNA
from ...core.arrays import Floats, Integers

_C, _G = DNA.encode("CG").tolist()


def cpg_positions(codes: Integers) -> Integers:
    """Where the C of each CpG is."""
    return np.flatnonzero((codes[:-1] == _C) & (codes[1:] == _G))


def gc_fractions(windows: Integers) -> Floats:
    return ((windows == _C) | (windows == _G)).mean(-1)


def gc_and_observed_expected(codes: Integers) -> tuple[float, float]:
    """The share of C and G, and CpGs x length / (Cs x Gs)."""
    text = codes.tobytes()
    cs, gs, cpgs = text.count(_C), text.count(_G), text.count(bytes([_C, _G]))
    return (cs + gs) / len(text), cpgs * len(text) / (cs * gs) if cpgs else 0.0

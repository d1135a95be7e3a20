"""Interpolated Markov chains over DNA, estimated from counts of words. `engine.periodic.Words` counts and scores."""

import numpy as np

from ...core.arrays import Floats


def shortened(counts: Floats, width: int) -> Floats:
    """Counts of words, as counts of their last `width` bases. The words are the last axis."""
    return counts.reshape(*counts.shape[:-1], -1, 4**width).sum(axis=-2)


def conditionals(counts: Floats, strength: float) -> Floats:
    """P(a word's last base | its other bases), for each row of counts.

    Each order has the one below as its prior, worth `strength` observations, so a rare context falls back on a
    shorter one and one setting serves a plasmid and a large genome.
    """
    rows = counts.shape[:-1]
    probabilities = np.full((*rows, 1, 4), 0.25)
    for width in range(1, (counts.shape[-1].bit_length() + 1) // 2):
        prior = np.tile(probabilities, (4, 1)) if width > 1 else probabilities
        weights = shortened(counts, width).reshape(*rows, -1, 4) + (strength if width > 1 else 4) * prior
        probabilities = weights / weights.sum(axis=-1, keepdims=True)
    return probabilities.reshape(counts.shape)


def both_strands(counts: Floats) -> Floats:
    """A flat array of counts, plus those of the reverse complements."""
    width = counts.size.bit_length() // 2
    return counts + counts[::-1].reshape([4] * width).T.ravel()

"""Estimate an order-k Markov chain of DNA from little data."""

import numpy as np

from ...core.arrays import Floats, Integers

PRIOR_WEIGHT = 100.0  # in bases; cross-validation is flat from 30 to 1000


def markov_chain(pieces: list[Integers], order: int) -> Floats:
    """P(base | the `order` before it), with each context's counts shrunk towards those of its shorter context."""
    unknown = np.array([4], np.uint8)
    codes = np.concatenate([unknown.repeat(order + 1), *(part for piece in pieces for part in (piece, unknown))])
    n_words = len(codes) - order
    words, is_known = np.zeros(n_words, np.int32), np.ones(n_words, bool)
    for offset in range(order + 1):
        bases = codes[offset : offset + n_words]
        words = 4 * words + bases
        is_known &= bases < 4
    return _shrunk(np.bincount(words[is_known], minlength=4 ** (order + 1)).reshape((4,) * (order + 1)))


def _shrunk(counts: Integers) -> Floats:
    blended = counts + PRIOR_WEIGHT * (0.25 if counts.ndim == 1 else _shrunk(counts.sum(0)))
    return blended / blended.sum(-1, keepdims=True)

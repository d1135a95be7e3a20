"""Count the words (k-mers) of DNA, and estimate Markov chains from the counts.

A word of k bases is a number in base 4, whose lowest digit is its last base. Counts have the 4^k words on their last
axis, so `reshape((4,) * k)` gives an axis for each base, oldest first. Any axes before that are independent chains,
such as codon phases or the positions of a motif.
"""

from collections.abc import Iterable

import numpy as np

from ..core.arrays import Floats, Integers

_BLOCK = 1 << 16  # bases at a time, so that the work stays in the processor's cache


def words_of(codes: Integers, width: int) -> Integers:
    """Each word of `width` bases along the last axis, which shrinks by width - 1.

    A word with an unknown base (a code above 3) is given as 4^width.
    """
    n_places, unknown = max(codes.shape[-1] - width + 1, 0), 4**width
    highest = np.zeros_like(codes[..., :n_places])
    words = highest.astype(np.min_scalar_type(unknown))
    bases = codes.astype(words.dtype) & 3
    for offset in range(width):
        words *= 4
        words += bases[..., offset : offset + n_places]
        np.maximum(highest, codes[..., offset : offset + n_places], out=highest)
    words[highest > 3] = unknown
    return words


def count_words(sequences: Iterable[Integers], width: int) -> Floats:
    """How often each word occurs in the sequences. Words with an unknown base are left out."""
    counts, size = np.zeros(4**width + 1), max(_BLOCK, 4**width)
    for codes in _joined(sequences, size):
        for first in range(0, len(codes), size):
            counts += np.bincount(words_of(codes[first : first + size + width - 1], width), minlength=len(counts))
    return counts[:-1]


def _joined(sequences: Iterable[Integers], size: int) -> Iterable[Integers]:
    """Short sequences, joined by unknown bases until they have `size` codes, to spare a call for each."""
    gap, parts, total = np.array([4], np.uint8), [], 0
    for codes in sequences:
        if len(codes) >= size:
            yield codes
            continue
        parts += [codes, gap]
        total += len(codes)
        if total >= size:
            yield np.concatenate(parts)
            parts, total = [], 0
    if parts:
        yield np.concatenate(parts)


def count_columns(words: Integers, width: int) -> Floats:
    """From a (sites, positions) array of words, the counts at each position. Unknown words are left out."""
    return np.array([np.bincount(column, minlength=4**width + 1)[:-1] for column in words.T], np.float64)


def shortened(counts: Floats, width: int) -> Floats:
    """Counts of words, as counts of their last `width` bases."""
    return counts.reshape(*counts.shape[:-1], -1, 4**width).sum(axis=-2)


def both_strands(counts: Floats) -> Floats:
    """One chain's counts, plus those of the reverse complements."""
    width = counts.size.bit_length() // 2
    return counts + counts[::-1].reshape([4] * width).T.ravel()


def conditionals(counts: Floats, strength: float, base_strength: float = 4) -> Floats:
    """P(a word's last base | its other bases), shaped as `counts`: an interpolated Markov chain.

    Each order has the order below as its Dirichlet prior, worth `strength` observations, so a rare context falls back
    on a shorter one. Order 0 has a uniform prior, worth `base_strength`.
    """
    chains = counts.shape[:-1]
    probabilities = np.full((*chains, 1, 4), 0.25)
    for width in range(1, (counts.shape[-1].bit_length() + 1) // 2):
        prior = strength * np.tile(probabilities, (4, 1)) if width > 1 else base_strength * probabilities
        weights = shortened(counts, width).reshape(*chains, -1, 4) + prior
        probabilities = weights / weights.sum(axis=-1, keepdims=True)
    return probabilities.reshape(counts.shape)

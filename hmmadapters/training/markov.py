"""Count the words (k-mers) of sequences, and estimate Markov chains from the counts.

A word of k bases is a number in base 4, whose lowest digit is its last base. Counts have the 4^k words on their last
axis, so `reshape((4,) * k)` gives an axis for each base, oldest first. Any axes before that are independent chains,
such as codon phases or the positions of a motif. `words_of` and `count_in` take other alphabets too.
"""

from collections.abc import Iterable

import numpy as np

from ..core.arrays import Floats, Integers

_BLOCK = 1 << 16  # bases at a time, so that the work stays in the processor's cache


def words_of(codes: Integers, width: int, n_symbols: int = 4) -> Integers:
    """Each word of `width` symbols along the last axis, which shrinks by width - 1.

    A word with an unknown symbol (a code of `n_symbols` or more) is given as n_symbols^width.
    """
    n_places, unknown = max(codes.shape[-1] - width + 1, 0), n_symbols**width
    highest = np.zeros_like(codes[..., :n_places])
    words = highest.astype(np.min_scalar_type(unknown))
    digits = codes.astype(words.dtype)
    for offset in range(width):
        words *= n_symbols
        words += digits[..., offset : offset + n_places]
        np.maximum(highest, codes[..., offset : offset + n_places], out=highest)
    words[highest >= n_symbols] = unknown
    return words


def count_words(sequences: Iterable[Integers], width: int) -> Floats:
    """How often each word occurs in some DNA."""
    return sum((count_in(codes, width) for codes in _joined(sequences, max(_BLOCK, 4**width))), np.zeros(4**width))


def count_in(codes: Integers, width: int, n_symbols: int = 4, weights: Floats | None = None) -> Floats:
    """The same in one sequence of any symbols, with any `weights` by start. Unknown words are left out."""
    counts, size = np.zeros(n_symbols**width + 1), max(_BLOCK, n_symbols**width)
    for first in range(0, len(codes), size):
        words = words_of(codes[first : first + size + width - 1], width, n_symbols)
        counts += np.bincount(words, None if weights is None else weights[first : first + len(words)], len(counts))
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

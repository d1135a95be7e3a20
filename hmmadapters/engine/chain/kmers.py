"""k-mer lookup: take four symbols in one step, by looking up the product of their four matrices.

With few states, a recursion spends its time waiting for the position before. The positions inside a k-mer are either
not needed, or can be filled in while the processor is already on the next k-mer.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ..compiling import inlined
from ..simd.memory import aligned
from .semirings import Best, Semiring
from .tiling import TiledMatrix

KMER_LENGTH = 4
# Columns inside a k-mer are not checked. With every nonzero step in this range, three steps on from a
# checked column are still far enough from the ends of float64 for all that the backward pass does with them.
SMALLEST_STEP, LARGEST_STEP = 2.0**-40, 4.0
MAX_CELLS = 1 << 16  # 512 KB: a larger table would lose in cache misses what it gains
MIN_POSITIONS = 1 << 16  # fewer do not repay building it


class KmerProducts(NamedTuple):
    """The products for every k-mer of plain symbols, in alphabetical order."""

    products: TiledMatrix  # a tile a k-mer
    scales: Any
    n_symbols: int


_NO_ENTRIES = np.empty(0, np.uint32)
NO_KMERS = KmerProducts(TiledMatrix(_NO_ENTRIES, _NO_ENTRIES, np.empty((0, 0)), np.empty(0, bool)), np.empty(0), 0)


@inlined
def kmer_at(kmers: KmerProducts, rows: Any, first: int, direction: int) -> int:
    """The k-mer read from position `first`, or -1 if it holds an ambiguity code."""
    kmer = largest = 0
    for offset in range(KMER_LENGTH):
        code = rows[max(first + direction * offset, 0)]
        kmer, largest = kmer * kmers.n_symbols + code, max(largest, code)
    return kmer if largest < kmers.n_symbols else -1


def multiply_out(
    semiring: Semiring, matrix: TiledMatrix, table: Floats, scales: Floats, n_symbols: int
) -> KmerProducts:
    """From the transitions of a single tile, and a table that starts with a row a symbol. Best or Scaled only."""
    lanes = table.shape[1]
    if n_symbols**KMER_LENGTH * lanes**2 > MAX_CELLS:
        return NO_KMERS
    transitions, emissions = matrix.weights[:lanes], table[:n_symbols, None]
    steps = transitions + emissions if semiring is Best else transitions * emissions
    if semiring is not Best:
        used = np.concatenate([steps[steps > 0], transitions[transitions > 0]])
        if not np.all((used > SMALLEST_STEP) & (used < LARGEST_STEP)):
            return NO_KMERS
    products, kmer_scales = steps, scales[:n_symbols]
    for _ in range(KMER_LENGTH - 1):
        longer = (
            (products[:, None, :, :, None] + steps[:, None]).max(3) if semiring is Best else products[:, None] @ steps
        )
        products, kmer_scales = longer.reshape(-1, lanes, lanes), (kmer_scales[:, None] + scales[:n_symbols]).ravel()
    weights = aligned(len(products) * lanes, lanes)
    weights[:] = products.reshape(-1, lanes)
    return KmerProducts(matrix._replace(weights=weights), kmer_scales, n_symbols)

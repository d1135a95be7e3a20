"""Multiply out the steps of every short word, for `kernels.leaps`."""

import numpy as np

from ..core.arrays import Floats
from .kernels.columns import TiledMatrix
from .kernels.leaps import LARGEST_STEP, LEAP, SMALLEST_STEP, Words
from .kernels.numbers import Best, Kind
from .simd.memory import aligned

MAX_CELLS = 1 << 16  # 512 KB: a larger table would lose in cache misses what it gains
MIN_POSITIONS = 1 << 16  # fewer do not repay building it

_NO_ENTRIES = np.empty(0, np.uint32)
NO_WORDS = Words(TiledMatrix(_NO_ENTRIES, _NO_ENTRIES, np.empty((0, 0)), np.empty(0, bool)), np.empty(0), 0)


def multiply_out(kind: Kind, matrix: TiledMatrix, table: Floats, scales: Floats, n_symbols: int) -> Words:
    """From the transitions of a single tile, and a table that starts with a row a symbol. Best or Scaled only."""
    lanes = table.shape[1]
    if n_symbols**LEAP * lanes**2 > MAX_CELLS:
        return NO_WORDS
    transitions, emissions = matrix.weights[:lanes], table[:n_symbols, None]
    steps = transitions + emissions if kind is Best else transitions * emissions
    if kind is not Best:
        used = np.concatenate([steps[steps > 0], transitions[transitions > 0]])
        if not np.all((used > SMALLEST_STEP) & (used < LARGEST_STEP)):
            return NO_WORDS
    products, word_scales = steps, scales[:n_symbols]
    for _ in range(LEAP - 1):
        longer = (products[:, None, :, :, None] + steps[:, None]).max(3) if kind is Best else products[:, None] @ steps
        products, word_scales = longer.reshape(-1, lanes, lanes), (word_scales[:, None] + scales[:n_symbols]).ravel()
    weights = aligned(len(products) * lanes, lanes)
    weights[:] = products.reshape(-1, lanes)
    return Words(matrix._replace(weights=weights), word_scales, n_symbols)

"""The contexts of order-k emissions. Twin: `hmmreference.symbol_log_emissions`."""

from typing import Any

import numpy as np

from ..compiling import Kernel, inlined, specialised

_GROUP = 512


@inlined
def next_context(
    context: int, length: int, codes: Any, t: int, n_symbols: int, order: int, oldest_place: int
) -> tuple[int, int]:
    """The context after position t, and its length. `oldest_place` is n_symbols**order.

    A context is the run of up to `order` unambiguous symbols before a position, as a number in bijective
    base `n_symbols`: the empty context is 0, then come those of one symbol, and so on.
    """
    if codes[t] >= n_symbols:
        return 0, 0
    if length < order:
        return context * n_symbols + codes[t] + 1, length + 1
    return context * n_symbols + (codes[t] + 1 - (codes[t - order] + 1) * oldest_place), length


@specialised
def context_rows(order: int) -> Kernel:
    """Compile the lookup of each position's row in an order-k table: context * n_codes + code."""

    def loop(codes: Any, bounds: Any, n_symbols: int, n_codes: int, rows: Any) -> None:
        oldest_place = 1
        for _ in range(order):  # Numba is slow to compile a power
            oldest_place *= n_symbols
        for piece in range(len(bounds) - 1):
            begin, end = bounds[piece], bounds[piece + 1]
            for group in range(begin + order - _GROUP, end, _GROUP):  # the first has only the short contexts
                start, stop = max(group, begin), min(group + _GROUP, end)
                read, written = codes[max(start - order, begin) : stop], rows[start:stop]
                largest = np.int32(0)
                for index in range(len(read)):
                    largest = max(largest, read[index])
                if start >= begin + order and largest < n_symbols:
                    # No position needs the one before, so the compiler can use vectors.
                    for index in range(len(written)):
                        context = 0
                        for offset in range(order):
                            context = context * n_symbols + read[index + offset] + 1
                        written[index] = context * n_codes + read[index + order]
                else:
                    context = length = 0
                    for t in range(stop - len(read), stop):
                        if t >= start:
                            rows[t] = context * n_codes + codes[t]
                        context, length = next_context(context, length, codes, t, n_symbols, order, oldest_place)

    return loop

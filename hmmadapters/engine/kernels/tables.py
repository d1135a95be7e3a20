"""Sum up a recursion's output by the rows of its emission table."""

from typing import Any

from ..compiling import Kernel, specialised
from ..simd import vector as v
from ..simd.elementary import load_clipped


@specialised
def add_rows(lanes: int, single: bool) -> Kernel:
    """Compile totals[rows[t] * copies + t % copies] += weights[piece] * values[t], for totals padded to the lanes.

    Neighbouring positions add to different copies of a row, a power of two, so that none waits for another.
    """

    def loop(values: Any, rows: Any, bounds: Any, weights: Any, copies: int, totals: Any) -> None:
        zeros = v.zeros(lanes)
        for piece in range(len(bounds) - 1):
            weight = weights[piece]
            for t in range(max(bounds[piece], 0), bounds[piece + 1]):
                row = rows[t] * copies + (t & (copies - 1))
                for tile in range(1 if single else totals.shape[1] // lanes):
                    added = load_clipped(values, t, tile * lanes, zeros) * weight
                    v.store(totals, row, tile * lanes, v.load(totals, row, tile * lanes, zeros) + added)

    return loop

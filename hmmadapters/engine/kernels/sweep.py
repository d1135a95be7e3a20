"""The forward recursion. On `Best` numbers it is Viterbi's; on reversed input, the backward one.

Twins: `hmmreference.forward`, `backward` and `viterbi`.
"""

import math
from typing import Any

from ..compiling import Kernel, specialised
from ..simd import vector as v
from ..simd.elementary import store_clipped
from .columns import ALL_ZERO, UNSAFE, TiledMatrix, flow_from_memory, flow_from_registers, rescale
from .leaps import LEAP, Words, word_at
from .numbers import Best, Kind, Number


@specialised
def sweep(kind: Kind, lanes: int, single: bool, trace_as: str, leaps: str) -> Kernel:
    """Compile alpha[t] = (alpha[t - 1] @ transitions) * emissions[t] over the pieces of a span.

    `trace_as` says what goes into `trace` at each position: "nothing", "pointers" (to the best previous
    state), "logs" (of alpha) or "arriving_logs" (of alpha before its emission). `leaps` is "never", "over"
    positions or "through" them. The loop returns False if it might have underflowed or, when it leaps,
    if a sequence is impossible: only single steps can tell where.
    """
    make_zero = kind.zero
    flow = flow_from_registers if single else flow_from_memory
    finds_paths = kind is Best
    traces_pointers, traces_logs = trace_as == "pointers", trace_as == "logs"
    traces_arriving_logs = trace_as == "arriving_logs"
    may_leap, fills_in = leaps != "never", leaps == "through"

    def loop(
        matrix: TiledMatrix,
        start: Any,
        table: Any,  # emissions, a row each
        table_scales: Any,
        words: Words,
        rows: Any,  # each position's row of the table
        bounds: Any,  # piece i is positions bounds[i] to bounds[i + 1]
        opens: bool,  # whether pieces begin their sequences; if not, lattice[0] is the column before
        scale: float,  # of lattice[0]
        lattice: Any,  # alpha[t] goes to row t + 1; a lattice of two rows is used as a ring
        trace: Any,
        endings: Any,  # a row a piece: log probability if it ends there, scale, last position reached, best last state
    ) -> bool:
        zero: Number = make_zero(v.zeros(lanes))
        tiles = 1 if single else len(matrix.first_entry) - 2
        ring = 1 if len(lattice) == 2 else -1
        first_scale = scale

        def step(t: int, is_first: bool, column: Number, scale: float) -> tuple[Number, bool]:
            """Store alpha[t]. Returns its last tile, and whether it needs rescaling."""
            usable = dangerous = False
            for tile in range(tiles):
                if is_first:
                    arriving = zero.load(start, 0, tile * lanes)
                else:
                    arriving = flow(matrix, tile, column, lattice, t & ring, zero)
                column = arriving.times(zero.load(table, rows[t], tile * lanes))
                column.store(lattice, (t + 1) & ring, tile * lanes)
                tile_usable, tile_dangerous = column.health()
                usable, dangerous = usable | tile_usable, dangerous | tile_dangerous
                if traces_pointers:
                    v.store(trace, t, tile * lanes, arriving.source)
                if traces_logs:
                    store_clipped(trace, t, tile * lanes, column.log(scale + table_scales[rows[t]]))
                if traces_arriving_logs:
                    store_clipped(trace, t, tile * lanes, arriving.log(scale))
            return column, dangerous or not usable

        for piece in range(len(bounds) - 1):
            t, stop = bounds[piece], bounds[piece + 1]
            opening = t if opens else -1
            column, scale = zero.load(lattice, 0, 0), first_scale
            while 0 <= t < stop:  # the lower bound shows the compiler that no index wraps around
                word = word_at(words, rows, t, 1) if may_leap and t != opening and t + LEAP <= stop else -1
                if may_leap and word >= 0:
                    landing = flow(words.products, word, column, lattice, 0, zero)
                    for offset in range(LEAP if fills_in else 0):
                        column, _ = step(t + offset, False, column, scale)
                    column, scale, t = landing, scale + words.scales[word], t + LEAP
                    column.store(lattice, t & ring, 0)
                    usable, dangerous = column.health()
                    needs_rescaling = dangerous or not usable
                else:
                    column, needs_rescaling = step(t, t == opening, column, scale)
                    scale, t = scale + table_scales[rows[t]], t + 1
                if needs_rescaling:
                    outcome, removed = rescale(lattice, t & ring, tiles, zero)
                    if outcome == UNSAFE or (may_leap and outcome == ALL_ZERO):
                        return False
                    column, scale = zero.load(lattice, t & ring, 0), scale + removed
                    if outcome == ALL_ZERO:
                        break
            ending = flow(matrix, tiles, column, lattice, t & ring, zero)
            endings[piece, 0] = v.lane(ending.log(scale), 0) if scale > -math.inf else -math.inf
            endings[piece, 1] = scale
            endings[piece, 2] = t - 1
            if finds_paths:
                endings[piece, 3] = v.lane(ending.source, 0)
        return True

    return loop


@specialised
def traceback(packed: bool) -> Kernel:
    """Compile the walk along back-pointers. It returns the state just before the last piece, or -1.

    If `packed`, a row of pointers is one little-endian integer, which can be loaded before the state is known.
    """

    def loop(pointers: Any, bounds: Any, last_states: Any, path: Any) -> int:
        state = 0
        for piece in range(len(bounds) - 1):
            state, t = last_states[piece], bounds[piece + 1] - 1
            begin = max(bounds[piece], 0)
            while t >= begin and state >= 0:  # an impossible sequence has no path, and not all its pointers
                path[t] = state
                state = (pointers[t, 0] >> 8 * state) & 7 if packed else pointers[t, state]
                t -= 1
        return state

    return loop

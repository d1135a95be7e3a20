"""The forward recursion. On `Best` numbers it is Viterbi's; on reversed input, the backward one.

Twins: `hmmreference.forward`, `backward` and `viterbi`.
"""

import math
from typing import Any

from . import vector as v
from .columns import ALL_ZERO, UNSAFE, TiledMatrix, flow_from_memory, flow_from_registers, rescale
from .compiling import Kernel, specialised
from .elementary import store_clipped
from .numbers import Best, Kind


@specialised
def sweep(kind: Kind, lanes: int, single: bool, trace_as: str) -> Kernel:
    """Compile alpha[t] = (alpha[t - 1] @ transitions) * emissions[t] over the pieces of a span.

    `trace_as` says what goes into `trace` at each position: "nothing", "pointers" (to the best previous
    state), "logs" (of alpha) or "arriving_logs" (of alpha before its emission).
    """
    make_zero = kind.zero
    flow = flow_from_registers if single else flow_from_memory
    finds_paths = kind is Best
    traces_pointers, traces_logs = trace_as == "pointers", trace_as == "logs"
    traces_arriving_logs = trace_as == "arriving_logs"

    def loop(
        matrix: TiledMatrix,
        start: Any,
        table: Any,  # emissions, a row each
        table_scales: Any,
        rows: Any,  # each position's row of the table
        bounds: Any,  # piece i is positions bounds[i] to bounds[i + 1]
        opens: bool,  # whether pieces begin their sequences; if not, lattice[0] is the column before
        scale: float,  # of lattice[0]
        lattice: Any,  # alpha[t] goes to row t + 1; a lattice of two rows is used as a ring
        trace: Any,
        endings: Any,  # a row a piece: log probability if it ends there, scale, last position reached, best last state
    ) -> bool:
        zero = make_zero(v.zeros(lanes))
        tiles = 1 if single else len(matrix.first_entry) - 2
        ring = 1 if len(lattice) == 2 else -1
        first_scale = scale
        for piece in range(len(bounds) - 1):
            begin, stop = bounds[piece], bounds[piece + 1]
            opening = begin if opens else -1
            column, scale, last = zero.load(lattice, 0, 0), first_scale, stop - 1
            for t in range(max(begin, 0), stop):  # max() shows the compiler that no index wraps around
                row, here = rows[t], (t + 1) & ring
                scale_before = scale
                scale += table_scales[row]
                usable = dangerous = False
                for tile in range(tiles):
                    if t == opening:
                        arriving = zero.load(start, 0, tile * lanes)
                    else:
                        arriving = flow(matrix, tile, column, lattice, t & ring, zero)
                    column = arriving.times(zero.load(table, row, tile * lanes))
                    column.store(lattice, here, tile * lanes)
                    tile_usable, tile_dangerous = column.health()
                    usable |= tile_usable
                    dangerous |= tile_dangerous
                    if traces_pointers:
                        v.store(trace, t, tile * lanes, arriving.source)
                    if traces_logs:
                        store_clipped(trace, t, tile * lanes, column.log(scale))
                    if traces_arriving_logs:
                        store_clipped(trace, t, tile * lanes, arriving.log(scale_before))
                if dangerous or not usable:
                    outcome, removed = rescale(lattice, here, tiles, zero)
                    if outcome == UNSAFE:
                        return False
                    column, scale = zero.load(lattice, here, 0), scale + removed
                    if outcome == ALL_ZERO:
                        last = t
                        break
            ending = flow(matrix, tiles, column, lattice, (last + 1) & ring, zero)
            endings[piece, 0] = v.lane(ending.log(scale), 0) if scale > -math.inf else -math.inf
            endings[piece, 1] = scale
            endings[piece, 2] = last
            if finds_paths:
                endings[piece, 3] = v.lane(ending.source, 0)
        return True

    return loop


@specialised
def traceback() -> Kernel:
    """Compile the walk along back-pointers. It returns the state just before the last piece, or -1."""

    def loop(pointers: Any, bounds: Any, last_states: Any, path: Any) -> int:
        state = 0
        for piece in range(len(bounds) - 1):
            state = last_states[piece]
            if state >= 0:  # an impossible sequence has no path, and its pointers were not all written
                for t in range(bounds[piece + 1] - 1, bounds[piece] - 1, -1):
                    path[t] = state
                    state = pointers[t, state]
        return state

    return loop

"""The backward recursion, joined to a stored forward pass to give posteriors and transition counts.

Twins: `hmmreference.posteriors`, `log_posteriors` and `expected_counts`.
"""

from typing import Any

from . import vector as v
from .columns import IN_RANGE, TiledMatrix, flow_from_memory, flow_from_registers, rescale
from .compiling import Kernel, specialised
from .elementary import store_clipped
from .numbers import Kind


@specialised
def smooth(kind: Kind, lanes: int, single: bool, as_logs: bool, counting: bool) -> Kernel:
    """Compile beta[t] = transitions @ ahead[t + 1], where ahead[t] = emissions[t] * beta[t].

    Each position is normalised by its own sum of alpha * beta, so no scale needs keeping.
    """
    make_zero = kind.zero
    flow = flow_from_registers if single else flow_from_memory

    def loop(
        reverse: TiledMatrix,  # the transposed transitions
        ends: Any,
        table: Any,
        rows: Any,
        bounds: Any,
        closes: bool,  # whether pieces end their sequences; if not, `ahead` holds the column after
        possible: Any,  # pieces that are not are skipped
        lattice: Any,  # alpha[t] in row t + 1
        ahead: Any,  # ahead[t] in row t & 1; row 2 is room for alpha * beta
        posteriors: Any,
        counts: Any,  # (pieces or 1, entries * lanes), laid out as the weights of `reverse`
        weights: Any,  # of each piece in the counts
    ) -> bool:
        zero = make_zero(v.zeros(lanes))
        tiles = 1 if single else len(reverse.first_entry) - 2
        for piece in range(len(bounds) - 1):
            if not possible[piece]:
                continue
            begin, stop = bounds[piece], bounds[piece + 1]
            closing = stop - 1 if closes else -1
            column = zero.load(ahead, stop & 1, 0)
            tally, weight = min(piece, len(counts) - 1), weights[piece]
            for t in range(stop - 1, max(begin, 0) - 1, -1):
                here, after = t & 1, (t + 1) & 1
                total = joint = zero
                usable = dangerous = False
                for tile in range(tiles):
                    if t == closing:
                        beta = zero.load(ends, 0, tile * lanes)
                    else:
                        beta = flow(reverse, tile, column, ahead, after, zero)
                    column = beta.times(zero.load(table, rows[t], tile * lanes))
                    column.store(ahead, here, tile * lanes)
                    tile_usable, tile_dangerous = column.health()
                    usable |= tile_usable
                    dangerous |= tile_dangerous
                    joint = beta.times(zero.load(lattice, t + 1, tile * lanes))
                    if not single:
                        joint.store(ahead, 2, tile * lanes)
                    total = joint if single else total.plus(joint)
                share = total.inverse_sum()
                for tile in range(tiles):
                    posterior = share.times(joint if single else zero.load(ahead, 2, tile * lanes))
                    store_clipped(posteriors, t, tile * lanes, posterior.log(0.0) if as_logs else posterior.plain())
                    if counting and t != closing:
                        leaving = share.times(zero.load(lattice, t + 1, tile * lanes))
                        first = 0 if single else reverse.first_entry[tile]
                        for entry in range(first, lanes if single else reverse.first_entry[tile + 1]):
                            target = zero.spread_stored(ahead, after, entry if single else reverse.sources[entry])
                            used = leaving.times(target.times(zero.load(reverse.weights, entry, 0))).plain()
                            so_far = v.load(counts, tally, entry * lanes, used)
                            v.store(counts, tally, entry * lanes, so_far + used * weight)
                if dangerous or not usable:
                    if rescale(ahead, here, tiles, zero)[0] != IN_RANGE:
                        return False
                    column = zero.load(ahead, here, 0)
        return True

    return loop

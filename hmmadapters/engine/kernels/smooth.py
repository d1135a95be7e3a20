"""The backward recursion, joined to a stored forward pass to give posteriors and transition counts.

Twins: `hmmreference.posteriors`, `log_posteriors` and `expected_counts`.
"""

from typing import Any

from ..compiling import Kernel, specialised
from ..simd import vector as v
from ..simd.elementary import store_clipped
from .columns import IN_RANGE, TiledMatrix, flow_from_memory, flow_from_registers, rescale, sources_of
from .leaps import LEAP, Words, word_at
from .numbers import Kind, Number


def tally_copies(lanes: int, single: bool) -> int:
    """With few states, positions take turns among copies of the counts, so that none waits for another."""
    return 4 if single and lanes <= 4 else 1


@specialised
def smooth(kind: Kind, lanes: int, single: bool, as_logs: bool, counting: bool, may_leap: bool) -> Kernel:
    """Compile beta[t] = transitions @ ahead[t + 1], where ahead[t] = emissions[t] * beta[t].

    Each position is normalised by its own sum of alpha * beta, so no scale needs keeping.
    """
    make_zero = kind.zero
    flow = flow_from_registers if single else flow_from_memory
    copies = tally_copies(lanes, single)

    def loop(
        reverse: TiledMatrix,  # the transposed transitions
        ends: Any,
        table: Any,
        words: Words,
        rows: Any,
        bounds: Any,
        closes: bool,  # whether pieces end their sequences; if not, `ahead` holds the column after
        possible: Any,  # pieces that are not are skipped
        lattice: Any,  # alpha[t] in row t + 1
        ahead: Any,  # ahead[t] in row t & 1; row 2 is room for alpha * beta
        posteriors: Any,
        counts: Any,  # `tally_copies` rows for each piece, or for all; laid out as the weights of `reverse`
        weights: Any,  # of each piece in the counts
    ) -> bool:
        zero: Number = make_zero(v.zeros(lanes))
        tiles = 1 if single else len(reverse.first_entry) - 2

        def step(t: int, is_last: bool, column: Number, tally: int, weight: float) -> tuple[Number, bool]:
            """Store ahead[t] and the results for t. Returns ahead's last tile, and whether it needs rescaling."""
            after = (t + 1) & 1
            total = joint = zero
            usable = dangerous = False
            for tile in range(tiles):
                beta = zero.load(ends, 0, tile * lanes) if is_last else flow(reverse, tile, column, ahead, after, zero)
                column = beta.times(zero.load(table, rows[t], tile * lanes))
                column.store(ahead, t & 1, tile * lanes)
                tile_usable, tile_dangerous = column.health()
                usable, dangerous = usable | tile_usable, dangerous | tile_dangerous
                joint = beta.times(zero.load(lattice, t + 1, tile * lanes))
                if not single:
                    joint.store(ahead, 2, tile * lanes)
                total = joint if single else total.plus(joint)
            share = total.inverse_sum()
            for tile in range(tiles):
                posterior = share.times(joint if single else zero.load(ahead, 2, tile * lanes))
                store_clipped(posteriors, t, tile * lanes, posterior.log(0.0) if as_logs else posterior.plain())
                if counting and not is_last:
                    leaving = share.times(zero.load(lattice, t + 1, tile * lanes))
                    copy = tally * copies + (t & (copies - 1))
                    is_diagonal = False if single else reverse.is_diagonal[tile]
                    first = 0 if single else reverse.first_entry[tile]
                    for entry in range(first, lanes if single else reverse.first_entry[tile + 1]):
                        target = sources_of(
                            ahead, after, entry if single else reverse.sources[entry], is_diagonal, zero
                        )
                        used = leaving.times(target.times(zero.load(reverse.weights, entry, 0))).plain()
                        so_far = v.load(counts, copy, entry * lanes, used)
                        v.store(counts, copy, entry * lanes, so_far + used * weight)
            return column, dangerous or not usable

        for piece in range(len(bounds) - 1):
            begin, t = max(bounds[piece], 0), bounds[piece + 1] - 1
            closing = t if closes else -1
            column, tally, weight = (
                zero.load(ahead, (t + 1) & 1, 0),
                piece if len(counts) > copies else 0,
                weights[piece],
            )
            while t >= begin and possible[piece]:
                word = word_at(words, rows, t, -1) if may_leap and t != closing and t + 1 - LEAP >= begin else -1
                if may_leap and word >= 0:
                    landing = flow(words.products, word, column, ahead, 0, zero)
                    for offset in range(LEAP):
                        column, _ = step(max(t - offset, 0), False, column, tally, weight)
                    column, t = landing, t - LEAP
                    column.store(ahead, (t + 1) & 1, 0)
                    usable, dangerous = column.health()
                    needs_rescaling = dangerous or not usable
                else:
                    column, needs_rescaling = step(t, t == closing, column, tally, weight)
                    t -= 1
                if needs_rescaling:
                    if rescale(ahead, (t + 1) & 1, tiles, zero)[0] != IN_RANGE:
                        return False
                    column = zero.load(ahead, (t + 1) & 1, 0)
        return True

    return loop

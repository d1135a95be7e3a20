"""Posterior probabilities with one hit, and the path that places the most codes correctly on average."""

import math
from typing import Any

from ...compiling import Kernel, inlined, specialised
from ...simd import vector as v
from .sweep import FINISHED, LOG_SCALE, WAITING, flank_logs, sweep
from .tracing import column_of, trace
from .weights import BEST, LANES, flipped, nothing, of_log, probabilities, raised, spread

_LANES = LANES[BEST]
_AGREEMENT = 1e-6  # of the forward and backward totals, in nats
_FREE_FLANKS = (0.0, 0.0, -math.inf)


@inlined
def _write_posteriors(
    zero: Any, inverse_odds: Any, codes: Any, move: float, total: float, rows: Any, outside: Any, usage: Any
) -> None:
    """Over the forward rows, and over WAITING and FINISHED. `usage` gets each match and insert state's sum."""
    matches, inserts, back_matches, back_inserts, _ = rows
    ahead, behind = outside
    n, width, plain = len(codes), inverse_odds.shape[1], v.zeros(_LANES)
    for i in range(1, n + 1):
        back, inside = n + 1 - i, plain
        factor = of_log(ahead[i, LOG_SCALE] + behind[i - 1, LOG_SCALE] - total, zero)
        back_insert = raised(v.load(back_inserts, back, width - _LANES, zero), 1)  # mirrored, it is the next node's
        for mirror in range(0, width, _LANES):
            at = width - _LANES - mirror
            once = v.load(matches, i, at, zero) * v.load(inverse_odds, codes[i - 1], at, zero)  # both sweeps emitted it
            match = probabilities(once * factor * flipped(v.load(back_matches, back, mirror, zero)))
            insert = probabilities(v.load(inserts, i, at, zero) * factor * flipped(back_insert))
            back_insert, inside = v.load(back_inserts, back, mirror, zero), inside + (match + insert)
            v.store(matches, i, at, v.where(match > 0.0, match, -math.inf))  # so that no path goes there
            v.store(inserts, i, at, v.where(insert > 0.0, insert, -math.inf))
            v.store(usage, 0, at, v.load(usage, 0, at, plain) + match)
            v.store(usage, 1, at, v.load(usage, 1, at, plain) + insert)
        factor = of_log(ahead[i, LOG_SCALE] + behind[i, LOG_SCALE] + move - total, zero)
        waiting = v.lane(probabilities(spread(ahead[i, WAITING], zero) * factor * spread(behind[i, FINISHED], zero)), 0)
        ahead[i, WAITING], ahead[i, FINISHED] = waiting, max(1.0 - waiting - v.lane_sum(inside), 0.0)


@specialised
def align_spans(kind: int) -> Kernel:
    """One hit in each span. A total is NaN where underflow set the two sweeps apart, or where there is no path."""

    def loop(
        both_ways: Any, inverse_odds: Any, allowed: Any, codes: Any, spans: Any, rows: Any, scratch: Any, results: Any
    ) -> None:
        deletes, outside, seed = scratch
        totals, usage, paths, opens, confidence = results
        zero, best, end = nothing(kind), nothing(BEST), 0
        for index in range(len(spans)):
            piece, flanks = codes[spans[index, 0] : spans[index, 1]], flank_logs(spans[index, 2], False)
            start, end, total, other = end, end + len(piece), 0.0, 0.0
            for way in range(2):
                kept = rows[2 * way], rows[2 * way + 1], deletes
                other, total = total, sweep(zero, both_ways[way], piece, way == 1, flanks, kept, outside[way], None)
            if not abs(total - other) < _AGREEMENT:
                totals[index] = math.nan
                continue
            totals[index] = total
            _write_posteriors(zero, inverse_odds, piece, flanks[1], total, rows, outside, usage[index])
            kept, gains = (rows[2], rows[3], rows[4]), (rows[0], rows[1], outside[0])
            sweep(best, allowed, piece, False, _FREE_FLANKS, kept, outside[1], gains)
            trace(BEST, allowed[1], kept, outside[1], _FREE_FLANKS, paths[start:end], opens[start:end], seed)
            flank = WAITING
            for i in range(len(piece)):
                node = paths[start + i]
                if node:
                    column, flank = column_of(allowed[1], abs(node) - 1), FINISHED
                    confidence[start + i] = rows[int(node < 0)][i + 1, column]
                else:
                    confidence[start + i] = outside[0][i + 1, flank]

    return loop

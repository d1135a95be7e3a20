"""The match posteriors of many pairs, for multiple alignment: one x against a different y in each lane.

The pair HMM has short and long gaps on each side, and flanks before its first match and after its last. It reads the
same in both directions, so the backward pass is the forward one with its loops reversed. Rows are scaled, and a pair
whose two passes disagree has lost a path that way, so the caller must do it otherwise.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ..compiling import Kernel, inlined, specialised
from ..simd import vector as v
from ..simd.memory import aligned
from .stripes import LANES, load, store

MAX_CELLS = 1 << 22  # of one pair, at 64 bytes each
_AGREEMENT = 1e-6  # of the two totals, in nats
_HIGHEST_EXPONENT = 100.0  # a row is rescaled when its sum strays further from 1


class MatchOdds(NamedTuple):
    """An alignment weighs the product of these. A gap or flank of k letters weighs `opening * extension ** k`."""

    table: Floats  # for a match, by the codes of x and y
    short_gap: tuple[float, float]  # each an opening and an extension
    long_gap: tuple[float, float]
    flank: tuple[float, float]  # a flank with no letters weighs 1


class Matches(NamedTuple):
    """The likely matches of one pair, ordered by x and then by y."""

    in_x: Integers
    in_y: Integers
    posteriors: Any  # float32


@inlined
def _keep(posterior: Any, floor: float, i: int, j: int, found: Any) -> None:
    """Each lane's matches fill its row of `found` from the end."""
    in_x, in_y, posteriors, firsts = found
    for lane in range(LANES):
        at = firsts[lane] - 1
        if at >= 0:  # always writing, and then keeping or not, is quicker than a branch that is hard to predict
            in_x[lane, at], in_y[lane, at], posteriors[lane, at] = i, j, v.lane(posterior, lane)
            firsts[lane] -= v.lane(posterior, lane) > floor


@specialised
def _pass_kernel(backward: bool) -> Kernel:
    """`totals` gets mantissas and exponents of two, in its rows 0 and 1 going forward, and 2 and 3 going backward."""

    def loop(
        profile: Any, x: Any, gaps: Any, flanks: Any, rows: Any, kept: Any, totals: Any, floor: float, found: Any
    ) -> None:
        (x_flanks, y_entries, y_exits), (sums, short_xs, long_xs), (forward, exponents) = flanks, rows, kept
        n, m, zero = len(x), len(y_entries), v.zeros(LANES)
        short_open, short_stay, long_open, long_stay = gaps
        exponent = total = total_exponent = zero
        for j in range(m):
            store(sums, j, zero)
            store(short_xs, j, zero)
            store(long_xs, j, zero)
        for done in range(n):
            i = n - 1 - done if backward else done
            entering, scores = v.power_of_two(v.minimum(0.0 - exponent, 1000.0)) * x_flanks[done], x[i] * m
            share = v.power_of_two(v.minimum(load(exponents, i) + exponent - load(totals, 1), 1000.0)) / load(totals, 0)
            diagonal = short_y = long_y = leaving = row_sum = zero
            for step in range(m):
                j = m - 1 - step if backward else step
                arriving = diagonal + entering * load(y_entries, j)
                match, short_x, long_x = arriving * load(profile, scores + j), load(short_xs, j), load(long_xs, j)
                diagonal, short_gap, long_gap = load(sums, j), match * short_open, match * long_open
                store(sums, j, (match + short_x + long_x) + (short_y + long_y))
                store(short_xs, j, short_gap + short_x * short_stay)
                store(long_xs, j, long_gap + long_x * long_stay)
                short_y, long_y = short_gap + short_y * short_stay, long_gap + long_y * long_stay
                leaving, row_sum = leaving + match * load(y_exits, j), row_sum + match
                if not backward:
                    store(forward, i * m + j, match)
                elif v.any_lane(load(forward, i * m + j) * share * arriving > floor):
                    _keep(load(forward, i * m + j) * share * arriving, floor, i, j, found)
            larger = v.maximum(total_exponent, exponent)
            total = total * v.power_of_two(total_exponent - larger)
            total, total_exponent = total + leaving * x_flanks[n - 1 - done] * v.power_of_two(exponent - larger), larger
            if not backward:
                store(exponents, i, exponent)
            shift = v.exponent_of(row_sum)
            if v.any_lane(shift * shift > _HIGHEST_EXPONENT**2):
                factor, exponent = v.power_of_two(0.0 - shift), exponent + shift
                for j in range(m):
                    store(sums, j, load(sums, j) * factor)
                    store(short_xs, j, load(short_xs, j) * factor)
                    store(long_xs, j, load(long_xs, j) * factor)
        store(totals, 2 * backward, total)
        store(totals, 2 * backward + 1, total_exponent)

    return loop


def _flank_weights(flank: tuple[float, float], lengths: Integers) -> Floats:
    """0 for a negative length, which pads a lane."""
    return np.where(lengths > 0, flank[0] * flank[1] ** np.abs(lengths), lengths == 0)


class Lanes:
    """Up to `LANES` sequences, laid out once to be aligned with many others."""

    def __init__(self, odds: MatchOdds, ys: list[Integers], longest_x: int, floor: float) -> None:
        """Posteriors up to `floor` are dropped."""
        lengths, self._odds, self._floor = np.resize(list(map(len, ys)), LANES), odds, floor
        m, self._count = int(lengths.max()), len(ys)
        codes = np.full((m, LANES), odds.table.shape[1])
        for lane in range(LANES):
            codes[: lengths[lane], lane] = ys[lane % len(ys)]
        self._profile, work = aligned(len(odds.table) * m, LANES), aligned(5 * m, LANES).reshape(5, m, LANES)
        self._profile[:] = np.pad(odds.table, ((0, 0), (0, 1)))[:, codes].reshape(-1, LANES)
        places = np.arange(m)[:, None]
        work[0], work[1] = _flank_weights(odds.flank, places), _flank_weights(odds.flank, lengths - 1 - places)
        self._before, self._after, self._rows = work[0], work[1], tuple(work[2:])
        self._x_flanks = _flank_weights(odds.flank, np.arange(longest_x))
        self._kept = aligned(longest_x * m, LANES), aligned(longest_x, LANES)
        room = math.ceil(min(longest_x, m) / floor) + 1  # the posteriors of a letter sum to 1 at most
        self._found = *np.empty((2, LANES, room), np.int32), np.empty((LANES, room), np.float32)

    def matches(self, x: Integers) -> list[Matches | None]:
        """For each y; None where scaling failed."""
        gaps = tuple(each for opening, stay in self._odds[1:3] for each in (opening * stay, stay))
        totals, firsts = np.ones((4, LANES)), np.full(LANES, self._found[0].shape[1])
        for backward, y_flanks in ((False, (self._before, self._after)), (True, (self._after, self._before))):
            flanks, found = (self._x_flanks, *y_flanks), (*self._found, firsts)
            _pass_kernel(backward)(
                self._profile, x.astype(np.int64), gaps, flanks, self._rows, self._kept, totals, self._floor, found
            )
        with np.errstate(all="ignore"):
            agree = abs(np.log(totals[0] / totals[2]) + (totals[1] - totals[3]) * math.log(2)) < _AGREEMENT
        found_by_lane = (
            Matches._make(each[lane, firsts[lane] :].copy() for each in self._found) for lane in range(self._count)
        )
        return [each if is_sound else None for each, is_sound in zip(found_by_lane, agree, strict=False)]

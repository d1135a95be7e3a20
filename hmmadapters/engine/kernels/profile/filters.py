"""Cheap scores that rule out most targets."""

import math
from typing import Any

import numpy as np

from ..compiling import Kernel, specialised
from ..integers import lane_max, load, maximum, saturating_add, splat, zeros

BAND = 128  # diagonals scored at once
FLOOR = -128  # stands for a score of 0, so that saturation restarts a diagonal for free


@specialised
def best_diagonals() -> Kernel:
    """The best sum of byte scores along any stretch of a diagonal. It is exact up to 128, and otherwise above 128.

    A lane stays on its diagonal, so nothing moves between lanes: each code reads its row one column further on.
    The nodes form a ring, closed by columns that score FLOOR, and `scores` repeats the ring's first BAND columns.
    """

    def loop(scores: Any, codes: Any, spans: Any, best: Any) -> None:
        floor, ring = splat(FLOOR, zeros(np.int8, BAND)), scores.shape[1] - BAND
        for index in range(len(spans)):
            highest, end = floor, spans[index, 1]
            for band in range(0, ring, BAND):
                running, at, column = floor, spans[index, 0], band
                while at < end:
                    count = min(end - at, ring - column)
                    for step in range(count):
                        row = np.intp(codes[np.uint64(at + step)])
                        running = saturating_add(running, load(scores, (row, column + step), floor))
                        highest = maximum(highest, running)
                    at, column = at + count, 0
            best[index] = lane_max(highest) - FLOOR

    return loop


@specialised
def two_state_odds() -> Kernel:
    """The log odds of a model that mixes stretches of background with stretches that emit with `odds`."""

    def loop(odds: Any, first_biased: float, stay_biased: float, codes: Any, spans: Any, totals: Any) -> None:
        for index in range(len(spans)):
            leave_plain = 1.0 / (spans[index, 2] + 1)
            plain, biased, log_scale = 1.0 - first_biased, first_biased, 0.0
            for block in range(spans[index, 0], spans[index, 1], 128):
                for code in codes[block : min(block + 128, spans[index, 1])]:
                    plain, biased = (
                        plain * (1.0 - leave_plain) + biased * (odds[code] * (1.0 - stay_biased)),
                        plain * leave_plain + biased * (odds[code] * stay_biased),
                    )
                total = plain + biased
                plain, biased, log_scale = plain / total, biased / total, log_scale + math.log(total)
            totals[index] = log_scale

    return loop

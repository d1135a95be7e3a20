"""Posteriors of windows of one width that may not overlap, where a set of them weighs the product of its weights.

Twin: `hmmreference.motifs.site_posteriors`.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from ...core.arrays import Floats, log
from ..compiling import Kernel, specialised
from ..parallel import stop_if_abandoned

_NEGLIGIBLE = -40.0  # the log of a share that a float64 sum would lose


class Placements:
    """`log_weights(block)` is (kinds, starts) for consecutive blocks of the starts. One block is held at a time."""

    def __init__(self, log_weights: Callable[[int], Floats], n_blocks: int, width: int) -> None:
        @lru_cache(1)
        def with_sums(block: int) -> tuple[Floats, Floats]:
            stop_if_abandoned()
            largest = (by_kind := log_weights(block)).max(0, initial=-1e300)  # np.logaddexp is several times slower
            return by_kind, largest + log(np.exp(by_kind - largest).sum(0))

        self._weights, self._width, self._ahead = with_sums, width, [np.zeros(width)]
        for block in reversed(range(n_blocks)):
            self._ahead.append(_totals(with_sums(block)[1][::-1], self._ahead[-1])[-width:].copy())
        self.log_total = float(self._ahead.pop()[-1])

    def posteriors(self) -> Iterator[Floats]:
        """For each block, P(a window of each kind starts at each place)."""
        behind = np.zeros(self._width)
        for block, ahead in enumerate(reversed(self._ahead)):
            by_kind, sums = self._weights(block)
            before, behind = np.split(_totals(sums, behind), [len(sums)])
            after = _totals(sums[::-1], ahead)[: len(sums)][::-1]
            yield np.exp(np.minimum(by_kind + (before + after - self.log_total), 0))


def _totals(log_weights: Floats, carried: Floats) -> Floats:
    totals = np.concatenate([carried, log_weights])
    running_totals()(totals[len(carried) :], len(carried), totals)  # each weight is read before it is overwritten
    return totals


@specialised
def running_totals() -> Kernel:
    """totals[t] is the log of the summed weights of the sets that end before window t. The first few are given."""

    def loop(log_weights: Any, width: int, totals: Any) -> None:
        for start in range(len(log_weights)):
            without, taken = totals[start + width - 1], totals[start] + log_weights[start]
            gap = -abs(without - taken)
            totals[start + width] = max(without, taken) + (np.log1p(np.exp(gap)) if gap > _NEGLIGIBLE else 0.0)

    return loop

"""Posteriors of windows of one width that may not overlap, where a set of them weighs the product of its weights.

Twin: `hmmreference.motifs.site_posteriors`.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from ...core.arrays import Floats, log
from ..compiling import kernel
from ..parallel import stop_if_abandoned

_LARGEST_LOG = 200.0  # of a value, and of a factor, so that their product is finite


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
    """The log of the summed weights of the sets that end before each window. The first few are `carried`."""
    offsets = np.concatenate([carried, log_weights])  # each weight is read before it is overwritten
    values = np.ones(len(offsets))
    _running_totals(len(carried), offsets, values)
    return offsets + np.log(values)


@kernel
def _running_totals(width: int, offsets: Any, values: Any) -> None:
    """A total is value * exp(offset). Offsets seldom change, so a step waits only for a sum, and not for exp or log."""
    offset, value = offsets[width - 1], 1.0
    for start in range(len(offsets) - width):
        log_factor = offsets[start + width] + (offsets[start] - offset)
        if log_factor > _LARGEST_LOG:
            offset, value = offset + log_factor, value * math.exp(-log_factor) + values[start]
        else:
            value += values[start] * math.exp(log_factor)
        if value > math.exp(_LARGEST_LOG):
            offset, value = offset + math.log(value), 1.0
        offsets[start + width], values[start + width] = offset, value

"""Sum over all sets of windows that do not overlap. Twin: `hmmreference.motifs.site_posteriors`."""

from typing import Any

import numpy as np

from ..compiling import Kernel, specialised

_NEGLIGIBLE = -40.0  # the log of a share that a float64 sum would lose


@specialised
def running_totals() -> Kernel:
    """totals[t] is the log of the summed weights of the sets that end before window t. The first few are given."""

    def loop(log_weights: Any, width: int, totals: Any) -> None:
        for start in range(len(log_weights)):
            without, taken = totals[start + width - 1], totals[start] + log_weights[start]
            gap = -abs(without - taken)
            totals[start + width] = max(without, taken) + (np.log1p(np.exp(gap)) if gap > _NEGLIGIBLE else 0.0)

    return loop

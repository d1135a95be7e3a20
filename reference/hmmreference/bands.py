"""What surrounds each position of a sequence, as the membrane model's network sees it."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def band_sums(values: Any, bands: Sequence[tuple[int, int]], outside: Any) -> Any:
    """As (positions, bands, columns): the sum of the rows of `values` over each band, a half-open range of offsets.

    Beyond the ends of the sequence, the row is `outside`.
    """
    return np.array(
        [
            [sum(values[t + k] if 0 <= t + k < len(values) else outside for k in range(*band)) for band in bands]
            for t in range(len(values))
        ]
    )

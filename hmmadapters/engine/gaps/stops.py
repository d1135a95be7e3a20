"""Sequences without their commonest symbol."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

N_GAPS = 32  # longer gaps are cut by stops, so that the matrices stay in cache


class Stops(NamedTuple):
    """Laid end to end. Each sequence stops at its first and last positions, whatever they hold."""

    common: int
    codes: NDArray[np.uint32]
    gaps: NDArray[np.uint8]  # how many common symbols lie just before each stop
    bounds: NDArray[Any]

    @staticmethod
    def of(codes: NDArray[Any], bounds: NDArray[Any], common: int) -> "Stops":
        is_stop = codes != common
        is_stop[bounds[:-1]] = is_stop[bounds[1:] - 1] = True
        places = np.flatnonzero(is_stop)
        n_cuts = (np.diff(places) - 1) // N_GAPS
        numbers = np.arange(1, n_cuts.sum() + 1) - np.repeat(n_cuts.cumsum() - n_cuts, n_cuts)
        is_stop[np.repeat(places[:-1], n_cuts) + N_GAPS * numbers] = True
        places = np.flatnonzero(is_stop)
        gaps = np.diff(places, prepend=-1) - 1
        return Stops(common, codes[places].astype(np.uint32), gaps.astype(np.uint8), places.searchsorted(bounds))

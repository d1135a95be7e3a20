"""Sums over bands beside each position of many sequences. Twin: `hmmreference.bands.band_sums`."""

from typing import Any

from ..compiling import kernel
from ..simd import vector as v

N_VALUES = 8


@kernel
def sum_bands(
    codes: Any, bounds: Any, values: Any, bands: Any, scales: Any, shifts: Any, totals: Any, out: Any, column: int
) -> None:
    """Fills `out[position, column + 8 * band:]` with `scales[band]` times the sum of `values[code]` over a band.

    Band b covers the offsets from `bands[b, 0]` up to `bands[b, 1]`, as far as the sequence reaches.
    `totals` is scratch, with a row more than the longest sequence has positions. `shifts[band]` is subtracted.
    """
    zeros = v.zeros(N_VALUES)
    for sequence in range(len(bounds) - 1):
        first, length, total = bounds[sequence], bounds[sequence + 1] - bounds[sequence], zeros
        v.store(totals, 0, 0, total)
        for at in range(length):
            total = total + v.load(values, codes[first + at], 0, zeros)
            v.store(totals, at + 1, 0, total)
        for at in range(length):
            for band in range(len(bands)):
                low, high = min(max(at + bands[band, 0], 0), length), min(max(at + bands[band, 1], 0), length)
                sums = v.load(totals, high, 0, zeros) - v.load(totals, low, 0, zeros)
                scaled = sums * v.load(scales, band, 0, zeros) - v.load(shifts, band, 0, zeros)
                v.store(out, first + at, column + N_VALUES * band, scaled)

"""Find the parts of a region in which CpGs lie close together."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Integers


def dense_parts(cpgs: Integers, spacing: int, min_length: int) -> Iterator[tuple[int, int]]:
    """The maximal scoring segments (Ruzzo and Tompa 1999) that are long enough, in no particular order.

    `cpgs` holds the position of each CpG's C. A step from one CpG to the next scores `spacing` less its
    length. A segment runs from a C to just after a G, and outscores every part of itself. That definition
    has no direction, so the other strand has the same segments.
    """
    pending = [cpgs]
    while pending:
        cpgs = pending.pop()
        if len(cpgs) < 2 or cpgs[-1] + 2 - cpgs[0] < min_length:
            continue
        totals = spacing * np.arange(len(cpgs)) - cpgs
        gains = totals - np.minimum.accumulate(totals)
        if not gains.any():
            continue
        # No segment crosses a new minimum, so cutting at all of them at once keeps long regions quick.
        cuts = np.flatnonzero(gains == 0)
        stops = np.append(cuts[1:], len(cpgs))
        roomy = (stops - cuts > 1) & (cpgs[stops - 1] + 2 - cpgs[cuts] >= min_length)
        for first, stop in zip(cuts[roomy].tolist(), stops[roomy].tolist(), strict=True):
            last = first + int(gains[first:stop].argmax())
            if cpgs[last] + 2 - cpgs[first] >= min_length:
                yield int(cpgs[first]), int(cpgs[last]) + 2
            pending.append(cpgs[last + 1 : stop])

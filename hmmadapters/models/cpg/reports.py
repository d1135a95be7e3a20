"""Write islands as BED, and posteriors as bedGraph."""

from collections.abc import Callable, Iterable
from itertools import starmap
from typing import TextIO

from ...formats.bed import Interval, bed_line, bedgraph_line
from .calling import Island
from .track import Track


def write_bed(islands: Iterable[Island], file: TextIO) -> None:
    for number, island in enumerate(islands, 1):
        measures = (f"{value:.3f}" for value in (island.gc, island.observed_expected, island.posterior))
        interval = Interval(island.record, island.start, island.end)
        file.write(bed_line(interval, f"CpG_{number}", island.posterior, extra=(str(island.length), *measures)))


def bedgraph_writer(file: TextIO) -> Callable[[Track], None]:
    return lambda track: file.writelines(starmap(bedgraph_line, track.steps()))

"""When the two copies of each part of the genome last shared an ancestor, by posterior decoding."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import runs
from ...core.errors import check_count, check_type
from ...core.frames import Rows
from ...core.progress import Progress, reporting
from ...engine import Smoothed
from ...inference.inference import visit_posteriors
from .bins import read_genome
from .model import Parameters, factors


class Tract(NamedTuple):
    """A run of bins whose most probable interval of time is the same. Coordinates are bases, 0-based and half-open."""

    record: str
    start: int
    end: int
    interval: int
    time: float  # the mean in that interval, in units of 2 N0 generations
    posterior: float  # of the interval, at the bin where it is highest


class Tracts(Rows[Tract]):
    """A list of tracts."""

    columns = Tract._fields


def decode(
    parameters: Parameters, data: Any, *, bin_size: int = 100, threads: int | None = None, progress: Progress = False
) -> Tracts:
    """The genome's tracts under `history.parameters`, as psmc's -d finds them. `data` is as for `fit`."""
    check_type("parameters", parameters, Parameters)
    check_count("bin_size", bin_size)
    names, batch = read_genome(data)
    path, posteriors = np.empty(len(batch.values), np.int16), np.empty(len(batch.values), np.float32)

    def keep_likeliest(smoothed: Smoothed) -> None:
        path[smoothed.block.positions] = likeliest = smoothed.posteriors.argmax(1)
        posteriors[smoothed.block.positions] = smoothed.posteriors[np.arange(len(likeliest)), likeliest]

    with reporting(progress) as report:
        report("Decoding", 0, len(path))
        visit_posteriors(parameters.spec(), batch, keep_likeliest, may_repeat=True, threads=threads)
        report("Decoding", len(path), len(path))
    records, starts, ends, intervals = np.concatenate(list(runs(path, batch.bounds))).T
    highest = np.maximum.reduceat(posteriors, batch.bounds[records] + starts)
    times = factors(*parameters).mean_times[intervals]
    columns = np.array(names, object)[records], starts * bin_size, ends * bin_size, intervals, times, highest
    return Tracts(map(Tract, *(column.tolist() for column in columns)))

"""Everything that is asked about each of a stream of named sequences, worked out here or on workers."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, run_bounds
from ..core.display.bins import Bins
from ..core.errors import located
from ..core.labelling import Labelling
from ..core.sequences import Batch
from ..core.spec import ModelSpec
from ..engine import Smoothed
from . import decoding, inference, routes
from .cluster.workers import Parcel, Workers

_PARCEL_POSITIONS = 1 << 20  # short records travel together


class Request(NamedTuple):
    method: str  # "viterbi", "accurate", "posterior", "best" or "samples"
    n_paths: int  # for the last two
    seed: np.random.SeedSequence
    with_confidence: bool
    certain: int | None  # the whole number that stands for a posterior of 1, if a table of them is wanted
    with_bins: bool  # for a picture of the first record
    threads: int | None


class Track(NamedTuple):
    """One path, as indices of labels."""

    labels: Integers
    columns: list[str]  # which tell it from the record's other paths
    confidences: tuple[Integers, Floats] | None  # its segments, and their posteriors


class Decoded(NamedTuple):
    name: str
    tracks: list[Track]
    levels: NDArray[np.uint16]  # the labels' posteriors at each position, if wanted
    picture: tuple[Bins, Batch] | None


Record = tuple[str, Batch]


def decode_records(
    spec: ModelSpec, records: Iterable[Record], request: Request, file_name: str, executor: Any
) -> Iterator[Decoded]:
    """In the records' order. Samples depend on the seed and on a record's place, and not on who draws them."""
    decode = partial(_decode, spec, Labelling(spec), file_name)
    if executor is None:
        yield from map(partial(decode, request), count(), records)
        return
    work = partial(_decode_each, partial(decode, request._replace(threads=request.threads or 1)))
    for results in Workers(executor).map(work, map(Parcel, _grouped(records))):
        yield from results


def _grouped(records: Iterable[Record]) -> Iterator[list[tuple[int, Record]]]:
    group, size = [], 0
    for place, record in enumerate(records):
        group.append((place, record))
        if (size := size + len(record[1].values)) >= _PARCEL_POSITIONS:
            yield group
            group, size = [], 0
    if group:
        yield group


def _decode_each(decode: Any, group: list[tuple[int, Record]]) -> list[Decoded]:
    return [decode(*each) for each in group]


def _decode(
    spec: ModelSpec, labelling: Labelling, file_name: str, request: Request, place: int, record: Record
) -> Decoded:
    name, batch = record
    with located(f"{file_name}: record {name!r}"):
        paths = _paths(spec, batch, request, place)
    tracks = [Track(labelling.of_drawn[path], columns, None) for path, columns in paths]
    if request.with_confidence:
        tracks = [_with_confidences(spec, labelling, batch, track, request.threads) for track in tracks]
    levels = np.empty((len(batch.values) if request.certain else 0, len(labelling.names)), np.uint16)
    bins = Bins(len(labelling.names), 0, len(batch.values)) if request.with_bins and not place else None

    def visit(smoothed: Smoothed) -> None:
        lanes = labelling.lanes(smoothed.posteriors)
        if request.certain:
            levels[smoothed.span.positions] = (lanes * request.certain + 0.5).T
        if bins:
            bins.add(smoothed.span.positions.start, lanes)

    if request.certain or bins:
        inference.visit_posteriors(spec, batch, visit, threads=request.threads)
    return Decoded(name, tracks, levels, (bins, batch) if bins else None)


def _paths(spec: ModelSpec, batch: Batch, request: Request, place: int) -> list[tuple[Integers, list[str]]]:
    threads = request.threads
    match request.method:
        case "best":
            ((paths, scores),) = decoding.ranked_paths(spec, batch, request.n_paths, threads)
            return [(path, [str(at + 1), f"{scores[at]:.6f}"]) for at, path in enumerate(paths)]
        case "samples":
            rng = np.random.Generator(np.random.PCG64(request.seed).jumped(place))
            paths = decoding.sampled_paths(spec, batch, request.n_paths, rng, threads)
            return [(path, [str(at + 1)]) for at, path in enumerate(paths)]
        case "accurate":
            return [(decoding.most_accurate_paths(spec, batch, by_label=True, threads=threads)[0], [])]
        case "posterior":
            return [(inference.likeliest_states(spec, batch, threads, as_drawn=True), [])]
    return [(routes.best_drawn_paths(spec, batch, threads)[0], [])]


def _with_confidences(spec: ModelSpec, labelling: Labelling, batch: Batch, track: Track, threads: int | None) -> Track:
    bounds, members = run_bounds(track.labels), np.equal.outer(range(len(labelling.names)), labelling.of_drawn)
    segments = np.column_stack([bounds[:-1], bounds[1:], track.labels[bounds[:-1]]])
    (numbers,) = decoding.segment_posteriors(spec, batch, [segments], members, threads)
    return track._replace(confidences=(segments, numbers))

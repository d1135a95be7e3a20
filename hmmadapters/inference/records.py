"""Everything that is asked about a stream of named sequences, worked out in groups, here or on workers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, bounds_of, runs
from ..core.errors import InputError, located
from ..display.bins import Bins
from ..engine import Smoothed
from ..spec.labelling import Labelling
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from . import decoding, inference
from .choosing import backend_for
from .cluster.workers import Parcel, Workers

_SEQUENCE = re.compile(r"""\b(?:the labels of )?sequence (?:(\d+)|('.*?'|".*?")(?=:))( is)?""")
GROUP_CELLS = 1 << 20  # positions x what is kept for each. Short records share one call of the engine.


class Request(NamedTuple):
    method: str  # "viterbi", "accurate", "posterior", "best" or "samples"
    n_paths: int  # for the last two
    seed: np.random.SeedSequence
    with_confidence: bool
    certain: int | None  # the whole number that stands for a posterior of 1, if a table of them is wanted
    with_bins: bool  # for a picture of the first record
    threads: int | None
    device: Any


class Paths(NamedTuple):
    """Paths laid end to end, as indices of labels. Those of one record are together."""

    labels: Integers
    bounds: Integers
    records: Integers  # the record of each
    columns: list[list[str]] | None  # which tell each from its record's other paths


class Decoded(NamedTuple):
    """A group of records."""

    names: list[str]
    bounds: Integers
    paths: Paths
    confidences: tuple[Integers, Floats] | None  # the paths' `runs`, and the posteriors of each
    levels: NDArray[np.uint16]  # the labels' posteriors at each position, if wanted
    picture: tuple[Bins, Batch] | None


class _Group(NamedTuple):
    place: int  # of its first record in the stream
    batch: Batch


def decode_records(
    spec: ModelSpec, batches: Iterable[Batch], request: Request, file_name: str, executor: Any
) -> Iterator[Decoded]:
    """In the records' order. The groups, and so the samples of a seed, do not depend on who decodes them."""
    labelling = Labelling(spec)
    width = request.n_paths + (len(labelling.names) // 4 if request.certain else 0)
    groups = _grouped(batches, GROUP_CELLS // width, request.with_bins)
    if executor is None:
        return map(partial(_decode_naming_faults, spec, labelling, file_name, request), groups)
    work = partial(_decode_naming_faults, spec, labelling, file_name, request._replace(threads=request.threads or 1))
    return Workers(executor).map(work, map(Parcel, groups))


@contextmanager
def naming_records(names: Sequence[str], place: str) -> Iterator[None]:
    """Make errors name the file, and a record by its name where they would give a sequence's number."""

    def record(match: re.Match[str]) -> str:
        name = match[2] or repr(names[int(match[1])])
        return f"record {name}" + (": the sequence is" if match[3] else "")

    with located(place):
        try:
            yield
        except InputError as error:
            error.args = (_SEQUENCE.sub(record, str(error), count=1),)
            raise


def _grouped(batches: Iterable[Batch], most_positions: int, is_first_alone: bool) -> Iterator[_Group]:
    place = 0
    for batch in batches:
        first = 0
        while first < len(batch):
            stop = int(batch.bounds.searchsorted(batch.bounds[first] + most_positions, "right")) - 1
            stop = first + 1 if is_first_alone and not place else max(stop, first + 1)
            yield _Group(place, batch.taken(range(first, stop)))
            place, first = place + stop - first, stop
        del batch  # before the next chromosome is read


def _decode_naming_faults(
    spec: ModelSpec, labelling: Labelling, file_name: str, request: Request, group: _Group
) -> Decoded:
    with naming_records(group.batch.names or (), file_name):
        return _decode(spec, labelling, request, group)


def _decode(spec: ModelSpec, labelling: Labelling, request: Request, group: _Group) -> Decoded:
    batch = group.batch
    paths = _paths(spec, batch, request, group.place)
    if len(labelling.names) < len(labelling.of_drawn):  # otherwise each state is its own label
        paths = paths._replace(labels=labelling.of_drawn[paths.labels])
    confidences = _confidences(spec, labelling, batch, paths, request.threads) if request.with_confidence else None
    levels = np.empty((len(batch.values) if request.certain else 0, len(labelling.names)), np.uint16)
    bins = Bins(len(labelling.names), 0, len(batch.values)) if request.with_bins and not group.place else None

    def visit(smoothed: Smoothed) -> None:
        lanes = labelling.lanes(smoothed.posteriors)
        if request.certain:
            levels[smoothed.block.positions] = (lanes * request.certain + 0.5).T
        if bins:
            bins.add(smoothed.block.positions.start, lanes)

    if request.certain or bins:
        inference.visit_posteriors(spec, batch, visit, threads=request.threads)
    return Decoded(batch.names or [], batch.bounds, paths, confidences, levels, (bins, batch) if bins else None)


def _paths(spec: ModelSpec, batch: Batch, request: Request, place: int) -> Paths:
    """In the states as the user named them."""
    threads, n_paths, backend = request.threads, request.n_paths, backend_for(request.threads, request.device)
    match request.method:
        case "best":
            found, scores = zip(*decoding.ranked_paths(spec, batch, n_paths, threads), strict=True)
            columns = [[str(at + 1), f"{score:.6f}"] for each in scores for at, score in enumerate(each.tolist())]
            return _several_each(found, columns)
        case "samples":
            rng = np.random.Generator(np.random.PCG64(request.seed).jumped(place))
            drawn = decoding.sampled_paths(spec, batch, n_paths, rng, threads)
            columns = [[str(at + 1)] for at in range(n_paths)] * len(batch)
            return _several_each([drawn[:, start:stop] for start, stop in pairwise(batch.bounds.tolist())], columns)
        case "accurate":
            states = decoding.most_accurate_paths(spec, batch, by_label=True, threads=threads)[0]
        case "posterior":
            states = backend.likeliest_states(spec, batch, named=True)
        case _:
            states = spec.named.path(backend.viterbi(spec, batch)[0])
    return Paths(states, batch.bounds, np.arange(len(batch)), None)


def _several_each(by_record: Any, columns: list[list[str]]) -> Paths:
    """From a (paths, positions) array for each record."""
    counts, lengths = np.transpose([each.shape for each in by_record])
    states = by_record[0].ravel() if len(by_record) == 1 else np.concatenate(by_record, axis=None)
    return Paths(states, bounds_of(lengths.repeat(counts)), np.arange(len(counts)).repeat(counts), columns)


def _confidences(
    spec: ModelSpec, labelling: Labelling, batch: Batch, paths: Paths, threads: int | None
) -> tuple[Integers, Floats]:
    rows = np.concatenate(list(runs(paths.labels, paths.bounds)))
    by_record = np.split(rows[:, 1:].copy(), paths.records[rows[:, 0]].searchsorted(np.arange(1, len(batch))))
    members = np.equal.outer(range(len(labelling.names)), labelling.of_drawn)
    return rows, np.concatenate(decoding.segment_posteriors(spec, batch, by_record, members, threads))

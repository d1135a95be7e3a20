"""Decode beyond the one best path. Each verb raises ImpossibleSequence as `viterbi` does."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ..core.arrays import Integers, random_generator
from ..core.errors import InvalidSequence, located
from ..inference import decoding
from ..inference.backend import Backend
from ..spec.batch_results import AccuratePaths
from ..spec.labels import StateSets, check_segment
from ..spec.results import AccuratePath, Parse, SegmentPosterior, SegmentPosteriors, StatePath
from .reading import read
from .signatures import verb


@verb(list[Parse])
def best_paths(
    model: Any,
    sequence: Any,
    k: int,
    *,
    by: Any = None,
    lengths: Any = None,
    labels: Any = None,
    transitions: Any = None,
    threads: int | None = None,
) -> list[Parse] | Sequence[list[Parse]]:
    """The k most probable paths as a list of `Parse`, best first; fewer if fewer are possible. k is at most 10,000."""
    spec, batch = read(model, sequence, labels, transitions, by, lengths)
    return batch.as_given(
        [
            [Parse(path, spec, score) for path, score in zip(paths, scores.tolist(), strict=True)]
            for paths, scores in decoding.ranked_paths(spec, batch, k, threads)
        ]
    )


@verb(list[StatePath])
def sample_paths(
    model: Any,
    sequence: Any,
    n: int = 1,
    *,
    seed: int | np.random.Generator | None = None,
    by: Any = None,
    lengths: Any = None,
    labels: Any = None,
    transitions: Any = None,
    threads: int | None = None,
) -> list[StatePath] | Sequence[list[StatePath]]:
    """n independent draws from P(path | sequence), as a list of `StatePath`."""
    spec, batch = read(model, sequence, labels, transitions, by, lengths)
    paths = decoding.sampled_paths(spec, batch, n, random_generator(seed), threads)
    return batch.as_given(
        [[StatePath(path, spec) for path in paths[:, start:stop]] for start, stop in pairwise(batch.bounds.tolist())]
    )


@verb(AccuratePath)
def most_accurate_path(
    model: Any,
    sequence: Any,
    *,
    by_label: bool = False,
    by: Any = None,
    lengths: Any = None,
    labels: Any = None,
    transitions: Any = None,
    threads: int | None = None,
) -> AccuratePath | Sequence[AccuratePath]:
    """Of the possible paths, the one with the largest sum of posteriors, as an `AccuratePath`.

    With `by_label`, a position counts as right if its label is, whatever its state.
    """
    spec, batch = read(model, sequence, labels, transitions, by, lengths)
    paths, shares = decoding.most_accurate_paths(spec, batch, by_label, threads)
    return batch.as_given(AccuratePaths(spec, batch, paths, shares))


@verb(list[SegmentPosterior])
def segment_posteriors(
    model: Any,
    sequence: Any,
    segments: Any = None,
    *,
    by: Any = None,
    lengths: Any = None,
    labels: Any = None,
    transitions: Any = None,
    threads: int | None = None,
) -> list[SegmentPosterior] | Sequence[list[SegmentPosterior]]:
    """A `SegmentPosterior` for each segment, in the order given. No (positions, states) table is made.

    `segments` is a result that has a path, or (label, start, end) triples, which may overlap. By default they
    are those of the Viterbi path.
    """
    spec, batch = read(model, sequence, labels, transitions, by, lengths)
    if segments is None:
        paths = spec.named.path(Backend(threads).viterbi(spec, batch)[0])
        given = [StatePath(path, spec) for path in batch.split(paths)]
    else:
        given = batch.for_each(segments, "segments")
    sets, names, rows = StateSets(spec), [], []
    for index, (each, length) in enumerate(zip(given, batch.lengths, strict=True)):
        with located("the segments" if batch.is_single else f"the segments of sequence {index}"):
            its_names, its_rows = _read_segments(each, length, sets)
        names.append(its_names)
        rows.append(its_rows)
    found = decoding.segment_posteriors(spec, batch, rows, sets.members(), threads)
    return batch.as_given(
        [
            SegmentPosteriors(map(SegmentPosterior, its_names, *its_rows[:, :2].T.tolist(), *numbers.T.tolist()))
            for its_names, its_rows, numbers in zip(names, rows, found, strict=True)
        ]
    )


def _read_segments(segments: Any, length: int, sets: StateSets) -> tuple[tuple[Any, ...], Integers]:
    """Their labels, and rows of (start, end, the label's number)."""
    if isinstance(segments, StatePath):
        if len(segments.path) != length:
            raise InvalidSequence(f"their path has {len(segments.path)} positions, but the sequence has {length}")
        segments = segments.segments
    elif isinstance(segments, Iterable):
        segments = [each[:3] if isinstance(each, SegmentPosterior) else each for each in segments]
        for segment in segments:
            check_segment(segment, length)
    else:
        raise InvalidSequence(f"give a path, or (label, start, end) segments, not {segments!r:.60}")
    names, starts, ends = zip(*segments, strict=True) if segments else ((), (), ())
    return names, np.array([starts, ends, sets.numbers(names)], np.int64).T.copy()

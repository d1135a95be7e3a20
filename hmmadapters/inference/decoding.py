"""Decoding beyond the one best path. Results are in the states as drawn."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..core.errors import InputError, check_count
from ..engine.paths import accuracy, distinct, intervals, ranking, sampling
from ..spec.labelling import Labelling
from ..spec.model import ModelSpec
from ..spec.sequences import Allowed, Batch
from .inference import best_paths
from .inputs import engine_inputs, require_possible
from .routes import over_best_routes

MAX_RANKED = 10_000
MAX_SAMPLED = 1_000_000
MAX_PATH_CELLS = 1 << 31  # paths x positions
MAX_BEAM_CELLS = 1 << 27  # paths x states, where routes share a drawn path


def ranked_paths(spec: ModelSpec, batch: Batch, k: int, threads: int | None = None) -> list[tuple[Integers, Floats]]:
    """For each sequence, up to k different paths as rows, best first, and their log probabilities."""
    _check_paths("k", k, MAX_RANKED, batch)

    def rank(routes: ModelSpec) -> tuple[list[Integers], list[Floats]]:
        found, scores = ranking.ranked_paths(*engine_inputs(routes, batch), k, threads)
        require_possible(scores, batch)
        paths = [rows for rows, _ in found]
        if not routes.named.is_identity and any(_has_repeats(routes.named.path(rows)) for rows in paths):
            return _best_route_of_each_drawn_path(routes, batch, k, threads)
        return paths, [logs for _, logs in found]

    routes, paths, scores = over_best_routes(spec, rank)
    return list(zip(map(routes.named.path, paths), scores, strict=True))


def _has_repeats(paths: Integers) -> bool:
    return len({path.tobytes() for path in paths}) < len(paths)


def _best_route_of_each_drawn_path(
    spec: ModelSpec, batch: Batch, k: int, threads: int | None
) -> tuple[list[Integers], list[Floats]]:
    """A state with a duration may follow itself, and countless divisions into visits then make one drawn path."""
    if k * spec.n_states > MAX_BEAM_CELLS:
        raise InputError(f"k is {k:,}; with this model's durations the limit is {MAX_BEAM_CELLS // spec.n_states:,}")
    tracks = distinct.ranked_tracks(*engine_inputs(spec, batch), spec.named.of_state, k, threads)
    members = np.vstack([np.ones(len(spec.named.names), bool), np.eye(len(spec.named.names), dtype=bool)])
    routes, scores = [], []
    for rank in range(max(map(len, tracks))):
        numbers = np.concatenate([rows[rank % len(rows)] for rows in tracks], dtype=np.int32) + 1
        path, logs = best_paths(spec, replace(batch, allowed=Allowed(members, numbers)), threads)
        routes.append(batch.split(path))
        scores.append(logs)
    # Scoring them again can swap paths that tie but for rounding.
    by_sequence = [logs[: len(rows)] for logs, rows in zip(np.transpose(scores), tracks, strict=True)]
    orders = [(-logs).argsort(kind="stable") for logs in by_sequence]
    paths = [np.array([routes[rank][sequence] for rank in order]) for sequence, order in enumerate(orders)]
    return paths, [logs[order] for logs, order in zip(by_sequence, orders, strict=True)]


def sampled_paths(
    spec: ModelSpec, batch: Batch, n: int, rng: np.random.Generator, threads: int | None = None
) -> Integers:
    """(n, positions) draws from P(path | sequence), laid end to end as the batch is."""
    _check_paths("n", n, MAX_SAMPLED, batch)
    paths, scores = sampling.sampled_paths(*engine_inputs(spec, batch), n, rng, threads)
    require_possible(scores, batch)
    return spec.named.path(paths)


def _check_paths(name: str, count: int, most: int, batch: Batch) -> None:
    check_count(name, count)
    if count > (most := min(most, max(MAX_PATH_CELLS // len(batch.values), 1))):
        raise InputError(f"{count:,} paths are too many: for {len(batch.values):,} positions the limit is {most:,}")


def most_accurate_paths(
    spec: ModelSpec, batch: Batch, by_label: bool, threads: int | None = None
) -> tuple[Integers, Floats]:
    """The paths, laid end to end, and the share of its positions that each expects to have right."""
    groups = Labelling(spec).of_state if by_label else spec.named.of_state
    are_alone = groups.max() + 1 == len(groups)
    paths, right, scores = accuracy.most_accurate_paths(
        *engine_inputs(spec, batch), None if are_alone else groups, threads
    )
    require_possible(scores, batch)
    return spec.named.path(paths), (right / np.diff(batch.bounds)).clip(max=1.0)


def segment_posteriors(
    spec: ModelSpec, batch: Batch, segments: list[Integers], members: NDArray[np.bool_], threads: int | None = None
) -> list[Floats]:
    """Each sequence has rows of (start, end, row of `members`), and gets the numbers of a `SegmentPosterior` for each.

    `members` is (sets, drawn states).
    """

    found, scores = intervals.interval_posteriors(
        *engine_inputs(spec, batch), segments, members.take(spec.named.of_state, 1), threads
    )
    require_possible(scores, batch)
    return found

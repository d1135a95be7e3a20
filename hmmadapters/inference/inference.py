"""Likelihoods, paths and posteriors. Results by position are laid end to end, as the batch is."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import engine
from ..core.arrays import Floats, Integers, index_type
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from . import short
from .inputs import chain_of, engine_inputs, observations_of, require_possible


def log_likelihoods(spec: ModelSpec, batch: Batch, threads: int | None = None) -> Floats:
    if (scores := short.log_likelihoods(spec, batch)) is not None:
        return scores
    return engine.log_likelihoods(*engine_inputs(spec, batch), threads).log_probabilities


def log_table(spec: ModelSpec, batch: Batch, backward: bool, threads: int | None = None) -> Floats:
    return engine.log_table(chain_of(spec, batch), observations_of(spec, batch), backward, threads)


def best_paths(spec: ModelSpec, batch: Batch, threads: int | None = None) -> tuple[Integers, Floats]:
    """The Viterbi paths and their log probabilities."""
    if found := short.best_paths(spec, batch):
        return found
    paths, scores = engine.best_paths(*engine_inputs(spec, batch), threads)
    require_possible(scores, batch)
    return paths, scores.log_probabilities


def visit_posteriors(
    spec: ModelSpec, batch: Batch, visit: Callable[[engine.Smoothed], None], may_repeat: bool = False, **options: Any
) -> Floats:
    """Show `visit` each block's posteriors, from any thread and in any order. Returns the log-likelihoods.

    If it `may_repeat` a block, only the last visit is right; that is quicker on a long sequence.
    `options` are those of `engine.map_smoothed`.
    """

    def consume(blocks: Iterator[engine.Smoothed]) -> None:
        for smoothed in blocks:
            visit(smoothed)

    merge = (lambda *_: None) if may_repeat else None
    parts = engine.reduce_smoothed(consume, merge, *engine_inputs(spec, batch), **options)
    scores = engine.Scores.joined([scores for _, scores in parts])
    require_possible(scores, batch)
    return scores.log_probabilities


def posteriors(
    spec: ModelSpec,
    batch: Batch,
    threads: int | None = None,
    dtype: Any = np.float64,
    as_logs: bool = False,
    named: bool = False,
) -> tuple[NDArray[Any], Floats]:
    """The (positions, states) posteriors, rounded to `dtype` only as they are stored, and the log-likelihoods.

    If they are of the `named` states, the far wider table of the compiled ones is never held whole.
    """
    if not as_logs and (found := short.posteriors(spec, batch, named)):
        return found[0].astype(dtype, copy=False), found[1]
    out = np.empty((len(batch.values), len(spec.named.names) if named else spec.n_states), dtype)
    if out.shape[1] == spec.n_states:
        require_possible(scores := engine.posteriors(*engine_inputs(spec, batch), out, as_logs, threads), batch)
        return out, scores.log_probabilities

    def store(smoothed: engine.Smoothed) -> None:
        out[smoothed.block.positions] = spec.named.columns(smoothed.posteriors)

    return out, visit_posteriors(spec, batch, store, may_repeat=True, threads=threads)


def posteriors_and_edge_counts(spec: ModelSpec, batch: Batch, as_logs: bool) -> tuple[Floats, Floats, Floats]:
    """The posteriors, each sequence's expected uses of each edge, and the log-likelihoods."""
    out, counts = np.empty((len(batch.values), spec.n_states)), np.zeros((len(batch), len(spec.edges.sources)))

    def add(smoothed: engine.Smoothed) -> None:
        counts[smoothed.block.sequences] += smoothed.edge_counts

    return out, counts, visit_posteriors(spec, batch, add, out=out, as_logs=as_logs, count_edges="by sequence")


def likeliest_states(spec: ModelSpec, batch: Batch, threads: int | None = None, named: bool = False) -> Integers:
    """Each position's most probable state."""
    states = np.empty(len(batch.values), index_type(len(spec.named.names) if named else spec.n_states))
    if found := short.posteriors(spec, batch, named):
        return found[0].argmax(1).astype(states.dtype)

    def choose(smoothed: engine.Smoothed) -> None:
        table = spec.named.columns(smoothed.posteriors) if named else smoothed.posteriors
        states[smoothed.block.positions] = table.argmax(1)

    visit_posteriors(spec, batch, choose, may_repeat=True, threads=threads)
    return states

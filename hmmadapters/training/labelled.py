"""Counts along known paths, and the gradient of known labels. A path that the model rules out is refused."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import ImpossibleSequence, InvalidSequence
from ..engine import Block, Smoothed, plan_jobs
from ..inference.counting import Counts, expected_counts, given_counts
from ..inference.inference import visit_posteriors
from ..inference.inputs import observations_of
from ..spec.labels import constrain
from ..spec.model import ModelSpec
from ..spec.sequences import Batch


def is_as_drawn(spec: ModelSpec) -> bool:
    """Whether a user's path fixes every state and edge, with no choice among silent routes or the parts of a state."""
    return spec.drawing is None and spec.named.is_identity


def path_counts(spec: ModelSpec, batch: Batch, paths: Integers, weights: Floats) -> Counts:
    """`paths` holds a valid index of a drawn state for each position of the batch."""
    if not is_as_drawn(spec):
        try:
            return drawn_path_counts(spec, batch, paths, weights)[0]
        except ImpossibleSequence as error:
            position = batch.bounds[error.sequence] + error.position
            raise _refusal(batch, position, f"is in {spec.named.names[paths[position]]!r}") from None
    _check_boundaries(spec, batch, paths)
    _check_emissions(spec, batch, paths)
    return counts_along(spec, batch, paths, weights)


def drawn_path_counts(
    spec: ModelSpec, batch: Batch, paths: Integers, weights: Floats, threads: int | None = None
) -> tuple[Counts, Floats]:
    """Expected counts over all the ways to follow paths of drawn states, and each path's log probability."""
    return expected_counts(spec, constrain(batch, spec, batch.as_given(batch.split(paths))), weights, threads=threads)


def counts_along(spec: ModelSpec, batch: Batch, paths: Integers, weights: Floats) -> Counts:
    """For paths of the spec's own states, which start, emit and end as it allows."""
    edge_counts = _edge_counts(spec, batch, paths, weights)

    def certainties(positions: slice) -> Floats:
        return (paths[positions, None] == np.arange(spec.n_states)).astype(np.float64)

    counts = given_counts(spec, batch, certainties, weights)
    counts.edges = edge_counts
    return counts


def _blocks(spec: ModelSpec, batch: Batch) -> list[Block]:
    return [block for job in plan_jobs(batch.bounds, spec.n_states) for block in job]


def _refusal(batch: Batch, position: int, what: str) -> InvalidSequence:
    sequence = int(batch.bounds.searchsorted(position, "right")) - 1
    place = f"position {position - batch.bounds[sequence]}" + ("" if batch.is_single else f" of sequence {sequence}")
    return InvalidSequence(f"at {place} the path {what}, which has probability 0 in the model")


def _check_boundaries(spec: ModelSpec, batch: Batch, paths: Integers) -> None:
    for verb, weights, positions in (
        ("starts", spec.start, batch.bounds[:-1]),
        ("ends", spec.ends, batch.bounds[1:] - 1),
    ):
        if weights is not None and (ruled_out := positions[weights[paths[positions]] == 0]).size:
            raise _refusal(batch, ruled_out[0], f"{verb} in {spec.state_names[paths[ruled_out[0]]]!r}")


def _check_emissions(spec: ModelSpec, batch: Batch, paths: Integers) -> None:
    observations = observations_of(spec, batch)
    for block in _blocks(spec, batch):
        states, (table, rows) = paths[block.positions], observations.emissions(block)
        if (ruled_out := np.flatnonzero(table.logs[rows, states] == -np.inf)).size:
            what = f"has {spec.state_names[states[ruled_out[0]]]!r} emit that value"
            raise _refusal(batch, block.start + ruled_out[0], what)


def _edge_counts(spec: ModelSpec, batch: Batch, paths: Integers, weights: Floats) -> Floats:
    sources, targets, probabilities = spec.edges
    keys = sources * spec.n_states + targets
    possible = np.flatnonzero(probabilities)
    possible = possible[np.argsort(keys[possible])]
    sorted_keys, counts = np.append(keys[possible], spec.n_states**2), np.zeros(len(keys))
    for block in _blocks(spec, batch):
        arrivals = block.start + np.delete(np.arange(len(block)), block.bounds[:-1] if block.opens else [])
        steps = paths[arrivals - 1].astype(np.int64) * spec.n_states + paths[arrivals]
        found = sorted_keys.searchsorted(steps)
        if (ruled_out := arrivals[sorted_keys[found] != steps]).size:
            source, target = (spec.state_names[state] for state in paths[ruled_out[0] - 1 : ruled_out[0] + 1])
            raise _refusal(batch, ruled_out[0], f"goes from {source!r} to {target!r}")
        of_arrivals = np.repeat(weights[block.sequences], np.diff(block.bounds))[arrivals - block.start]
        counts[possible] += np.bincount(found, of_arrivals, minlength=len(possible))
    return counts


def label_gradients(spec: ModelSpec, labelled: Batch) -> tuple[Counts, Floats]:
    """For conditional maximum likelihood: the gradient of log P(labels | sequence), and each sequence's value.

    In a log weight, it is the expected count over the paths that the labels allow, less that over all paths. Weights
    need not sum to 1. The emissions' is (positions, states). It is meant for small batches, and uses one thread.
    """
    n_states = spec.n_states
    gradients = Counts(np.zeros(n_states), np.zeros(len(spec.edges.sources)), np.zeros(n_states))
    gradients.emissions = np.zeros((len(labelled.values), n_states))

    def count(batch: Batch, sign: np.ufunc) -> Floats:
        def visit(each: Smoothed) -> None:
            by_position = gradients.emissions[each.block.positions]
            sign(by_position, each.posteriors, out=by_position)
            sign(gradients.edges, each.edge_counts[0], out=gradients.edges)
            gradients.add_boundaries(each.block, each.posteriors, sign(0, each.weights))

        return visit_posteriors(spec, batch, visit, count_edges="in total", threads=1)

    return gradients, count(labelled, np.add) - count(replace(labelled, allowed=None), np.subtract)

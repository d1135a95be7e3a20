"""Sample sequences from a model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, index_type
from ..core.edges import Edges, reachable
from ..core.errors import InputError, InvalidModel
from ..core.probabilities import normalised, sums_to_one
from ..engine.chain.simulation import ENDED, STUCK, RandomWalk
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from .inference import log_table

MAX_CELLS = 10**9  # of one sequence: positions x features or, to end at a given length, positions x states
_LARGEST_STRIDE = 1 << 20
_NO_FUTURES = np.empty((0, 0))


def ends_by_itself(spec: ModelSpec) -> bool:
    """Whether the ends are true probabilities of stopping, unlike pomegranate's default of 1/K on full rows."""
    return spec.ends is not None and sums_to_one(spec.row_totals + spec.ends)


class PathSampler:
    """Samples paths of exactly `length` states, given that length; or, with None, paths that run until they end."""

    def __init__(self, spec: ModelSpec, length: int | None, at_most: int | None = None) -> None:
        if length is None and not ends_by_itself(spec):
            raise InputError("give a length: this model has no end state whose probability completes each row to 1")
        is_free = length is None or (sums_to_one(spec.row_totals) and (spec.ends is None or np.ptp(spec.ends) == 0))
        longest = MAX_CELLS // max(spec.emissions.n_features, 1 if is_free else spec.n_states)
        if length is not None and length > longest:
            raise InputError(f"the length is {length:,}; for this model the limit is {longest:,}")
        self._futures, n_nodes = _NO_FUTURES, spec.n_states + spec.transition_model.n_hubs
        if length is not None and not is_free:
            silent = spec.replace(emissions=np.ones((spec.n_states, 1)), alphabet=None, drawing=None)
            self._futures = log_table(silent, Batch.of_one(np.zeros(length, np.uint8)), backward=True)
            if n_nodes > spec.n_states:
                self._futures = _steps_of(spec).log_onward(self._futures, n_nodes)
        self._must_end = length is None and at_most is None
        if self._must_end:
            check_end_is_certain(spec)
        self._walk = RandomWalk(*graph_of(spec, with_ends=length is None), spec.n_states)
        self._n_states, self._begin, self._limit = spec.n_states, n_nodes, length or at_most or longest

    def __call__(self, rng: np.random.Generator) -> Integers:
        pieces, state, done, stride = [], self._begin, 0, 256
        while done < self._limit and state != ENDED:
            piece = np.empty(min(stride, self._limit - done), index_type(self._n_states))
            tilts = np.ascontiguousarray(self._futures[done : done + len(piece)])
            steps, state = self._walk(state, rng.random(len(piece)), piece, tilts)
            if state == STUCK:
                raise InputError(f"this model has no path of length {self._limit}")
            pieces.append(piece[:steps])
            done, stride = done + steps, min(2 * stride, _LARGEST_STRIDE)
        if state != ENDED and self._must_end:
            raise InputError(f"the sequence had not ended after {self._limit:,} positions; give a length")
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def sample_values(
    spec: ModelSpec, path: Integers, rng: np.random.Generator, covariates: Floats | None = None
) -> NDArray[Any]:
    """What the states of a path emit: symbol codes, or (positions, features) values."""
    try:
        return spec.emissions.sample(path, rng, covariates)
    except InvalidModel as error:
        if (state := vars(error).get("state")) is None:
            raise
        raise InvalidModel(str(error).replace(f"state {state}", repr(spec.state_names[state]))) from None


def _steps_of(spec: ModelSpec) -> Edges:
    """The stored edges. Those out of a hub are given that it leads on to a state, since the ends hold the rest."""
    form = spec.transition_model
    sources, targets, probabilities = edges = form.stored_edges
    if not form.n_hubs:
        return edges
    onward = np.exp(edges.log_onward(np.zeros((1, spec.n_states)), spec.n_states + form.n_hubs)[0])
    weights = probabilities * onward[targets]
    return Edges(sources, targets, normalised(weights, onward[sources], weights))


def graph_of(spec: ModelSpec, with_ends: bool) -> tuple[Integers, Integers, Floats]:
    """Edges in order of source, with the start as one more node after the states and any hubs."""
    states, begin = np.arange(spec.n_states), spec.n_states + spec.transition_model.n_hubs
    parts = [_steps_of(spec), (np.full_like(states, begin), states, spec.start)]
    if with_ends:
        parts.append((states, np.full_like(states, ENDED), spec.ends))  # type: ignore[arg-type]
    sources, targets, probabilities = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(sources, kind="stable")
    return sources[order].searchsorted(np.arange(begin + 2)), targets[order], probabilities[order]


def check_end_is_certain(spec: ModelSpec) -> None:
    edges, hubs = _steps_of(spec), np.zeros(spec.transition_model.n_hubs)
    sources, targets = (nodes[edges.probabilities > 0] for nodes in edges[:2])
    first, last = (np.append(np.asarray(each), hubs) > 0 for each in (spec.start, spec.ends))
    trapped = reachable(first, sources, targets) & ~reachable(last, targets, sources)
    if trapped.any():
        raise InputError(f"give a length: a path that reaches {spec.state_names[trapped.argmax()]!r} never ends")

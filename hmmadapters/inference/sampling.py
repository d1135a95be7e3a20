"""Sample sequences from a model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, index_type
from ..core.edges import reachable
from ..core.errors import InputError, InvalidModel
from ..core.probabilities import sums_to_one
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
        self._futures = _NO_FUTURES
        if length is not None and not is_free:
            silent = spec.replace(emissions=np.ones((spec.n_states, 1)), alphabet=None, drawing=None)
            self._futures = log_table(silent, Batch.of_one(np.zeros(length, np.uint8)), backward=True)
        self._must_end = length is None and at_most is None
        if self._must_end:
            check_end_is_certain(spec)
        self._walk = RandomWalk(*graph_of(spec, with_ends=length is None))
        self._n_states, self._limit = spec.n_states, length or at_most or longest

    def __call__(self, rng: np.random.Generator) -> Integers:
        pieces, state, done, stride = [], self._n_states, 0, 256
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


def graph_of(spec: ModelSpec, with_ends: bool) -> tuple[Integers, Integers, Floats]:
    """Edges in order of source, with the start as one more state after the others."""
    states = np.arange(spec.n_states)
    parts = [spec.edges, (np.full_like(states, spec.n_states), states, spec.start)]
    if with_ends:
        parts.append((states, np.full_like(states, ENDED), spec.ends))  # type: ignore[arg-type]
    sources, targets, probabilities = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(sources, kind="stable")
    return sources[order].searchsorted(np.arange(spec.n_states + 2)), targets[order], probabilities[order]


def check_end_is_certain(spec: ModelSpec) -> None:
    sources, targets = (states[spec.edges.probabilities > 0] for states in spec.edges[:2])
    trapped = reachable(spec.start > 0, sources, targets) & ~reachable(np.asarray(spec.ends) > 0, targets, sources)
    if trapped.any():
        raise InputError(f"give a length: a path that reaches {spec.state_names[trapped.argmax()]!r} never ends")

"""Draw sequences from a model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, index_type
from ..core.edges import reachable
from ..core.emissions import EvaluatedEmissions
from ..core.errors import InputError, InvalidModel
from ..core.numeric import NumericEmissions
from ..core.probabilities import sums_to_one
from ..core.sequences import Batch
from ..core.spec import ModelSpec
from ..core.symbols import SymbolEmissions
from ..engine.kernels.sampling import ENDED, STUCK, emit, walk
from .inference import log_table

MAX_OPEN_LENGTH = 10**9  # of a sequence that is left to end by itself
_LARGEST_STRIDE = 1 << 20
_NO_FUTURES = np.empty((0, 0))


def ends_by_itself(spec: ModelSpec) -> bool:
    """Whether the ends are true probabilities of stopping, unlike pomegranate's default of 1/K on full rows."""
    return spec.ends is not None and sums_to_one(spec.row_totals + spec.ends)


def sample_path(spec: ModelSpec, rng: np.random.Generator, length: int | None, at_most: int | None = None) -> Integers:
    """A path of exactly `length` states, given that length; or, with None, one that runs until it ends."""
    if length is None and not ends_by_itself(spec):
        raise InputError("give a length: this model has no end state whose probability completes each row to 1")
    futures = _NO_FUTURES
    if length is not None and not (sums_to_one(spec.row_totals) and (spec.ends is None or np.ptp(spec.ends) == 0)):
        silent = spec.replace(emissions=np.ones((spec.n_states, 1)), alphabet=None)
        futures = log_table(silent, Batch.of_one(np.zeros(length, np.uint8)), backward=True)
    if length is None and at_most is None:
        check_end_is_certain(spec)
    graph = graph_of(spec, with_ends=length is None)
    limit, scratch = length or at_most or MAX_OPEN_LENGTH, np.empty(spec.n_states + 1)
    pieces, state, done, stride = [], spec.n_states, 0, 256
    while done < limit and state != ENDED:
        piece = np.empty(min(stride, limit - done), index_type(spec.n_states))
        tilts = np.ascontiguousarray(futures[done : done + len(piece)])
        steps, state = walk()(*graph, tilts, state, rng.random(len(piece)), scratch, piece)
        if state == STUCK:
            raise InputError(f"this model has no path of length {length}")
        pieces.append(piece[:steps])
        done, stride = done + steps, min(2 * stride, _LARGEST_STRIDE)
    if state != ENDED and length is None and at_most is None:
        raise InputError(f"the sequence had not ended after {MAX_OPEN_LENGTH:,} positions; give a length")
    return np.concatenate(pieces)


def sample_values(spec: ModelSpec, path: Integers, rng: np.random.Generator) -> NDArray[Any]:
    """What the states of a path emit: symbol codes, or (positions, features) values."""
    family = spec.emissions
    if isinstance(family, EvaluatedEmissions | NumericEmissions):
        return family.sample(path, rng)
    assert isinstance(family, SymbolEmissions)
    table, codes = np.ascontiguousarray(family.table(family.probabilities).T), np.empty(len(path), np.int32)
    drawn = emit()(table, family.n_symbols, family.n_codes, family.order, path, rng.random(len(path)), codes)
    if drawn < len(path):
        raise InvalidModel(f"the emissions of {spec.state_names[path[drawn]]!r} are all zero")
    return codes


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

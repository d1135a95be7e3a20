"""Random models of each kind."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ..problem import normalised

# Whether source i may go to target j, among n states.
_EDGES: dict[str, Callable[[Any, Any, int], Any]] = {
    "dense": lambda i, j, n: True,
    "sparse": lambda i, j, n: True,
    "tied": lambda i, j, n: True,
    "tiny": lambda i, j, n: True,
    "sticky": lambda i, j, n: True,
    "nearly uniform": lambda i, j, n: True,
    "left-to-right": lambda i, j, n: j >= i,
    "right-to-left": lambda i, j, n: j <= i,
    "banded": lambda i, j, n: (j >= i) & (j <= i + 2),
    "periodic": lambda i, j, n: j == (i + 1) % n,
    "restless": lambda i, j, n: (j != i) | (n == 1),
    "absorbing": lambda i, j, n: (i < n - 1) | (j == i),
    "two blocks": lambda i, j, n: (2 * i < n) == (2 * j < n),
    "no way back to the first": lambda i, j, n: (j > 0) | (n == 1),
    "unreachable": lambda i, j, n: (j < n - 1) | (i == n - 1),
}
MODEL_KINDS = tuple(_EDGES)


class Model(NamedTuple):
    start: Floats
    transitions: Floats
    emissions: Floats


def shaped(kind: str, start: Floats, transitions: Floats, emissions: Floats) -> Model:
    """A valid model from any weights, with the zeros that its kind requires."""
    n_states = len(start)
    sources, targets = np.indices((n_states, n_states))
    allowed = np.broadcast_to(_EDGES[kind](sources, targets, n_states), transitions.shape)
    transitions = transitions * allowed
    transitions = np.where(transitions.any(axis=1, keepdims=True), transitions, allowed)
    if kind == "sticky":
        transitions = normalised(transitions) + 49 * np.eye(n_states)
    elif kind == "banded":
        start = np.eye(n_states)[0]
    elif kind == "unreachable":
        start = np.append(normalised(start[:-1]), 0.0)
    return Model(normalised(start), normalised(transitions), normalised(emissions))


def random_weights(kind: str, shape: tuple[int, ...], rng: np.random.Generator, tiniest: float) -> Floats:
    weights = rng.uniform(0.1, 1, shape) ** 2
    if kind == "tied":
        return rng.choice([1.0, 1.0, 2.0], shape)
    if kind == "nearly uniform":
        return 1 + weights * 10.0 ** -rng.integers(2, 9)
    if kind == "tiny":
        return np.where(rng.random(shape) < 0.5, tiniest ** rng.random(shape), weights)
    has_zeros = kind == "sparse" or (kind not in ("dense", "sticky") and rng.random() < 0.25)
    return weights * (rng.random(shape) < 0.55) if has_zeros else weights


def random_model(kind: str, n_states: int, n_symbols: int, rng: np.random.Generator, tiniest: float) -> Model:
    shapes = (n_states,), (n_states, n_states), (n_states, n_symbols)
    return shaped(kind, *(random_weights(kind, shape, rng, tiniest) for shape in shapes))

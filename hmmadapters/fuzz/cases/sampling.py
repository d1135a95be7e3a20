"""Random models of each kind, and sequences for them."""

from bisect import bisect
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ..problem import Problem, normalised

# Whether source i may go to target j, among n states.
_EDGES: dict[str, Callable[[Any, Any, int], Any]] = {
    **dict.fromkeys(("dense", "sparse", "tied", "tiny", "sticky", "nearly uniform"), lambda i, j, n: True),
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
SEQUENCE_KINDS = ("sampled", "uniform", "adversarial", "runs")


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


def random_sequence(kind: str, model: Model, length: int, rng: np.random.Generator) -> Integers:
    """A possible sequence. An adversarial one takes the model's rarest steps most often."""
    n_symbols = model.emissions.shape[1]
    if kind == "sampled":
        return _sample(model, length, rng)
    if kind == "adversarial":
        return _sample(Model(*map(_upside_down, model)), length, rng)
    if kind == "uniform":
        return made_possible(model, rng.integers(n_symbols, size=length))
    cuts = np.sort(rng.integers(length, size=rng.integers(1, 6)))
    runs = np.searchsorted(cuts, np.arange(length))
    return made_possible(model, rng.integers(n_symbols, size=len(cuts) + 1)[runs])


def made_possible(model: Model, wishes: Integers) -> Integers:
    """The symbols wished for, each replaced by the lowest possible one where no path could emit it."""
    can_emit, edges, symbols = model.emissions > 0, model.transitions > 0, np.array(wishes)
    if can_emit.all():
        return symbols
    live = model.start > 0
    for position, symbol in enumerate(symbols):
        if not live @ can_emit[:, symbol]:
            symbols[position] = (live @ can_emit).argmax()
        live = (live & can_emit[:, symbols[position]]) @ edges
    return symbols


def made_impossible(problem: Problem, position: int) -> Problem:
    """Put at `position` a symbol that only states which no path can be in there emit."""
    live = problem.with_sequence(problem.observations[:position]).final_states() if position else None
    reachable = problem.start > 0 if live is None else live @ (problem.transitions > 0)
    observations = problem.observations.copy()
    observations[position] = problem.n_symbols
    emissions = normalised(np.column_stack([problem.emissions, ~reachable]))
    return replace(problem, emissions=emissions, observations=observations)


def gaussian_problem(model: Model, length: int, rng: np.random.Generator) -> Problem:
    """Normal emissions. Narrow ones give log densities above zero, and outliers give ones that underflow."""
    n_states = len(model.start)
    means, deviations = rng.normal(0, 2, n_states), rng.choice([0.05, 0.5, 1, 3], n_states)
    path = _walk(model, length, rng)
    values = rng.normal(means[path], deviations[path]) + 60 * (rng.random(length) < rng.choice([0, 0.1]))
    densities = -0.5 * ((values[:, None] - means) / deviations) ** 2 - np.log(deviations * np.sqrt(2 * np.pi))
    return Problem(model.start, model.transitions, log_emissions=densities)


def _upside_down(rows: Floats) -> Floats:
    ranks = np.argsort(np.argsort(-rows, axis=-1, kind="stable"), axis=-1)
    return normalised(np.where(rows > 0, (1.0 + ranks) ** 2, 0))


def _cumulative(rows: Floats) -> list[list[float]]:
    totals = np.cumsum(rows, axis=-1)
    return (totals / totals[:, -1:]).tolist()


def _walk(model: Model, length: int, rng: np.random.Generator) -> list[int]:
    # The start serves as the row of a state numbered -1.
    rows, state = _cumulative(np.vstack([model.transitions, model.start])), -1
    return [state := bisect(rows[state], chance) for chance in rng.random(length).tolist()]


def _sample(model: Model, length: int, rng: np.random.Generator) -> Integers:
    rows, path = _cumulative(model.emissions), _walk(model, length, rng)
    return np.array([bisect(rows[state], chance) for state, chance in zip(path, rng.random(length), strict=True)])

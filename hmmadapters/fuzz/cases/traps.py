"""Problems built so that a shortcut must change the answer, where a random one would only have a chance to."""

import numpy as np

from ..problem import Problem, normalised
from .sampling import random_model

PLACES = ("start", "transitions", "emissions")


def against_floors(place: str, once: float, each: float, length: int) -> Problem:
    """Being in state 0 costs a factor `once`, in one of the PLACES; staying in state 1 costs `each` a position.

    The winner changes if `once` is raised to a floor or dropped to zero, or if a zero has a finite log.
    """
    start, transitions = [0.5, 0.5], np.eye(2)
    emissions, observations = np.array([[1, 0], [each, 1 - each]]), [1] + [0] * (length - 1)
    if place == "start":
        start, observations[0] = [once, 1 - once], 0
    elif place == "transitions":
        start, transitions[1] = [0.0, 1.0], [once, 1 - once]
    else:
        emissions[0] = [1 - once, once]
    return Problem(np.array(start), transitions, emissions, observations)


def against_underflow(mismatch: float, behind: int) -> Problem:
    """Two states that never meet. One loses a factor `mismatch` at each of `behind` positions, and then wins."""
    emissions = [[1 - mismatch, mismatch], [mismatch, 1 - mismatch]]
    return Problem(np.full(2, 0.5), np.eye(2), emissions, np.repeat([0, 1], [behind, behind + 1]))


def against_scaling(behind: int) -> Problem:
    """Underflow with everyday numbers: state 0 cannot be re-entered, falls behind, and then wins."""
    transitions, emissions = np.array([[0.99, 0.01], [0, 1]]), [[0.9, 0.1], [0.1, 0.9]]
    return Problem(np.array([1.0, 0]), transitions, emissions, np.repeat([0, 1, 0], [1, behind, 2 * behind]))


def near_tie(place: str, margin: float, length: int) -> Problem:
    """Two states that are alike, but for a relative `margin` in one of the PLACES."""
    parts = {"start": np.ones(2), "transitions": np.ones((2, 2)), "emissions": np.ones((2, 2))}
    parts[place][(0,) * (parts[place].ndim - 1)][0] += margin
    start, transitions, emissions = map(normalised, parts.values())
    return Problem(start, transitions, emissions, np.zeros(length))


def against_beams(n_states: int, rng: np.random.Generator) -> Problem:
    """The state that ranks last for two positions wins at the third, which defeats any beam of fixed width."""
    winner = rng.integers(n_states)
    emissions = np.column_stack([rng.uniform(0.9, 1, n_states), np.full(n_states, 1e-3)])
    emissions[winner] = 0.1, 0.9
    return Problem(np.full(n_states, 1 / n_states), np.eye(n_states), normalised(emissions), [0, 0, 1])


def against_narrow_indices(n_states: int, n_symbols: int, length: int, rng: np.random.Generator) -> Problem:
    """A dense model whose best path goes through its highest states, on its highest symbols."""
    start, transitions, emissions = random_model("dense", n_states, n_symbols, rng, 1.0)
    path = np.resize([-1, -2, 0, -1, n_states // 2, rng.integers(n_states)], length) % n_states
    observations = np.resize([-1, -2, 0, -1, n_symbols // 2, rng.integers(n_symbols)], length) % n_symbols
    start[path[0]] += 1
    transitions[path[:-1], path[1:]] += 1
    emissions[path, observations] += 2
    return Problem(normalised(start), normalised(transitions), normalised(emissions), observations)


def against_chunking(length: int, rng: np.random.Generator) -> Problem:
    """Every position matters, and so does the last symbol to all of them: there is no safe place to cut.

    State 0 leads throughout but cannot emit the last symbol. States 1 to 3 follow the symbols, which take
    the steps that the transitions like least.
    """
    transitions = np.array([[1, 0, 0, 0], [0, 0.3, 0.1, 0.6], [0, 0.6, 0.3, 0.1], [0, 0.1, 0.6, 0.3]])
    emissions = np.array(
        [[0.3, 0.3, 0.4, 0], [0.98, 0.005, 0.005, 0.01], [0.005, 0.97, 0.005, 0.02], [0.005, 0.005, 0.96, 0.03]]
    )
    long_step = rng.random(length) < 0.3
    observations = np.cumsum(1 + (long_step & ~np.roll(long_step, 1))) % 3
    observations[-1] = 3
    return Problem(np.array([0.4, 0.1, 0.2, 0.3]), transitions, emissions, observations)


def against_chunking_in_float32(length: int) -> Problem:
    """A cycle whose phase only the last symbol tells. Scores stay small, so even float32 can be judged at length."""
    emissions = [[0.9999, 0.0001], [1, 0], [1, 0]]
    return Problem(np.array([0.5, 0.3, 0.2]), np.roll(np.eye(3), 1, axis=1), emissions, np.arange(length) == length - 1)

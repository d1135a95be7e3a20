"""Hypothesis strategies for valid but awkward models, and sequences to go with them.

Small arrays are drawn entry by entry, so a failure shrinks to something that can be worked by hand. Large
ones come from a drawn seed, which keeps them cheap. Sizes are integers or strategies for integers.
"""

import math
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

from hmmreference import Chain, symbol_log_emissions

TINIEST = 1e-300
# Hypothesis favours the first choice, so the trivial size goes last.
FEW_STATES = st.sampled_from([2, 3, 4, 1])
SEVERAL_STATES = st.integers(2, 6)
FEW_SYMBOLS = st.sampled_from([2, 3, 4, 1])

_MOST_DRAWN_ENTRIES = 24
_SEEDS = st.integers(0, 2**32 - 1)
# A model takes its weights from one palette. Repeated values make ties.
_PALETTES = st.sampled_from(
    [
        (1.0, 2.0, 3.0, 0.7, 9.0, 0.13, 5.3, 41.0, 0.011),
        (1.0, 0.0, 2.0),
        (1.0,),
        (1.0, 0.0, 3.0, 0.7, 9.0, 1e-3),
        (1.0, 0.0, 3.0, 0.7, 1e-10, 1e-30, 1e-160, TINIEST),
        (1.0, 1e-200, TINIEST),
    ]
)
# Whether source i may go to target j among n states.
_STRUCTURES = {
    "dense": lambda i, j, n: True,
    "left-to-right": lambda i, j, n: j >= i,
    "banded": lambda i, j, n: (j >= i) & (j <= i + 2),
    "cycle": lambda i, j, n: j == (i + 1) % n,
    "two blocks": lambda i, j, n: (2 * i < n) == (2 * j < n),
    "isolated": lambda i, j, n: i == j,
    "first is never re-entered": lambda i, j, n: (j > 0) | (i == 0),
    "last is unreachable": lambda i, j, n: (j < n - 1) | (i == n - 1),
}


class Problem(NamedTuple):
    chain: Chain
    emissions: np.ndarray
    observations: np.ndarray

    @property
    def log_emissions(self):
        return symbol_log_emissions(self.emissions, self.observations)


def model_u(n):
    """State 0 cannot be re-entered, falls 2.2 nats behind at each of n positions, and then wins."""
    chain = Chain([1.0, 0.0], [[0.99, 0.01], [0.0, 1.0]])
    return Problem(chain, np.array([[0.9, 0.1], [0.1, 0.9]]), np.repeat([0, 1, 0], [1, n, 2 * n]))


@st.composite
def chains(draw, n_states=FEW_STATES):
    """Chains whose rows sum to 1, together with their ends if they have any."""
    n_states = _size(draw, n_states)
    structure = draw(st.sampled_from(list(_STRUCTURES)))
    palette = draw(_PALETTES)

    start = _choices(draw, (n_states,), palette)
    if draw(st.booleans()):
        start[1:] = 0
    if structure == "last is unreachable":
        start[-1] = 0
    start = _normalised(start, fallback=np.arange(n_states) == 0)

    allowed = _allowed(structure, n_states)
    transitions = _choices(draw, allowed.shape, palette) * allowed
    if not draw(st.booleans()):
        return Chain(start, _normalised(transitions, fallback=allowed))
    ends = _choices(draw, (n_states,), palette)
    exits = _normalised(np.column_stack([transitions, ends]), fallback=np.column_stack([allowed, np.ones(n_states)]))
    return Chain(start, exits[:, :-1], exits[:, -1])


@st.composite
def emission_tables(draw, n_states, n_symbols, order=0):
    """(K, S, ..., S) tables that sum to 1 over the last axis."""
    shape = (_size(draw, n_states),) + (_size(draw, n_symbols),) * (_size(draw, order) + 1)
    return _normalised(_choices(draw, shape, draw(_PALETTES)), fallback=1.0)


@st.composite
def problems(draw, n_states=FEW_STATES, max_length=30, *, n_symbols=FEW_SYMBOLS, order=0):
    """A model with a sequence that is either sampled from it or arbitrary, and so perhaps impossible."""
    chain = draw(chains(n_states))
    emissions = draw(emission_tables(chain.n_states, n_symbols, order))
    # Lengths drawn freely are 1 far too often, so most draws keep to the upper half.
    shortest = draw(st.sampled_from([1, (max_length + 1) // 2, max_length // 2 + 1]))
    length = draw(st.integers(shortest, max_length))
    if draw(st.booleans()):
        observations = _sample(chain, emissions, length, np.random.default_rng(draw(_SEEDS)))
    else:
        observations = _choices(draw, (length,), range(emissions.shape[-1]))
    return Problem(chain, emissions, observations)


def ambiguous_sequences(n_symbols, max_length=30):
    """Lists of symbols, some of them ambiguity codes: tuples of two or more symbols."""
    observations = symbols = st.integers(0, n_symbols - 1)
    if n_symbols > 1:
        codes = st.sets(symbols, min_size=2).map(lambda members: tuple(sorted(members)))
        # Mostly plain symbols, or contexts would seldom reach their full length.
        observations = st.sampled_from([symbols, symbols, symbols, codes]).flatmap(lambda kind: kind)
    return st.lists(observations, min_size=1, max_size=max_length)


@st.composite
def long_problems(draw, n_states=SEVERAL_STATES):
    """Runs of symbols, up to 4,000 in all, over which a state falls more than 1e-308 behind and then wins.

    That state cannot be re-entered, so scaled arithmetic loses it for good. With one state there are only
    the runs. The sequence is always possible.
    """
    n_states, n_symbols = _size(draw, n_states), draw(st.integers(2, 4))
    rng = np.random.default_rng(draw(_SEEDS))

    structure = draw(st.sampled_from(["first is never re-entered", "left-to-right", "banded", "isolated"]))
    allowed = _allowed(structure, n_states)
    moves = _normalised(allowed * rng.uniform(0.5, 1, allowed.shape), fallback=allowed)
    restlessness = draw(st.sampled_from([0.01, 0.1, 1e-4]))
    transitions = (1 - restlessness) * np.eye(n_states) + restlessness * moves
    start = np.eye(n_states)[0]
    if structure == "isolated" or draw(st.booleans()):
        start = np.full(n_states, 1 / n_states)

    # State 0 alone favours symbol 0, and its rival, state 1, favours symbol 1.
    contrast = draw(st.sampled_from([0.1, 0.01, 1e-5, 1e-30, 1e-200]))
    favourites = np.concatenate([[0, 1], rng.integers(1, n_symbols, n_states)])[:n_states]
    emissions = contrast * rng.uniform(0.5, 1, (n_states, n_symbols))
    emissions[np.arange(n_states), favourites] = 1
    emissions = _normalised(emissions, fallback=1.0)

    # Bounds on the nats that change hands at a position; 0.89 is less than any chance of staying put.
    least_swing = math.log(0.89 / (1 + 3 * contrast) / contrast)
    most_swing = math.log(2 * (1 + 3 * contrast) / 0.89 / contrast)
    deficit = draw(st.integers(780, 1350))  # the smallest float is exp(-744)
    fall = math.ceil((deficit + most_swing) / least_swing)
    detours = st.tuples(st.integers(0, n_symbols - 1), st.integers(1, max(1, fall // 3)))
    runs = [(0, 1), (1, fall), *draw(st.lists(detours, max_size=3))]
    recovery = math.ceil((sum(length for _, length in runs) * most_swing + 30) / least_swing)
    observations = np.repeat(*zip(*runs, (0, recovery), strict=True))

    states = rng.permutation(n_states) if draw(st.booleans()) else np.arange(n_states)
    start, transitions = start[states], transitions[np.ix_(states, states)]
    if draw(st.booleans()):
        ends = rng.uniform(1e-4, 1e-3, n_states)
        return Problem(Chain(start, transitions * (1 - ends[:, None]), ends), emissions[states], observations)
    return Problem(Chain(start, transitions), emissions[states], observations)


def _size(draw, size):
    return draw(size) if isinstance(size, st.SearchStrategy) else size


def _allowed(structure, n_states):
    sources, targets = np.indices((n_states, n_states))
    return np.broadcast_to(_STRUCTURES[structure](sources, targets, n_states), sources.shape)


def _choices(draw, shape, values):
    size = math.prod(shape)
    if size > _MOST_DRAWN_ENTRIES:
        return np.random.default_rng(draw(_SEEDS)).choice(values, shape)
    return np.reshape(draw(st.lists(st.sampled_from(values), min_size=size, max_size=size)), shape)


def _normalised(weights, *, fallback):
    """Rows that sum to 1, with nothing between 0 and TINIEST. An empty row takes the fallback's weights."""
    weights = np.where(weights.any(axis=-1, keepdims=True), weights, fallback)
    probabilities = weights / weights.sum(axis=-1, keepdims=True)
    return np.where(probabilities > 0, np.maximum(probabilities, TINIEST), 0.0)


def _sample(chain, emissions, max_length, rng):
    """Walk the model for as long as it allows, and stop at the last state that can end, if any can."""

    def choose(weights):
        return rng.choice(len(weights), p=weights / weights.sum())

    order = emissions.ndim - 2
    symbols = list(rng.integers(emissions.shape[-1], size=order))  # the unseen first context
    state, length = choose(chain.start), max_length
    for t in range(max_length):
        symbols.append(choose(emissions[(state, *symbols[t:])]))
        if chain.ends is None or chain.ends[state] > 0:
            length = t + 1
        if not chain.transitions[state].any():
            break
        state = choose(chain.transitions[state])
    return np.array(symbols[order : order + length])

"""Hypothesis strategies for valid but awkward models and problems.

Small arrays are drawn entry by entry, so a failure shrinks to something that can be worked by hand. Large
ones come from a drawn seed, which keeps them cheap. A size is an integer or a strategy for integers.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from hypothesis import HealthCheck, Verbosity, given, settings
from hypothesis import strategies as st

from ..core.arrays import Floats, Integers
from ..core.errors import InputError, check_count
from .cases import sampling
from .cases.forms import adapted
from .cases.sampling import MODEL_KINDS, SEQUENCE_KINDS, Model, random_weights, shaped
from .contract import Contract
from .problem import Problem

__all__ = ["LONG", "MANY_STATES", "MODEL_KINDS", "SEQUENCE_KINDS", "Model", "models", "problems", "sequences"]

Size: TypeAlias = int | st.SearchStrategy[int]

FEW = st.integers(1, 5)
SHORT = st.integers(1, 16)
LONG = st.integers(300, 3000)
MANY_STATES = st.integers(257, 300)

_MOST_CHOSEN_ENTRIES = 25
_GENERATORS = st.integers(0, 2**32 - 1).map(np.random.default_rng)
# The most states, symbols and positions, in rotation. Most draws are small, since those cost least.
_SIZES = (*[(4, 4, 12)] * 12, *[(6, 6, 48)] * 5, (20, 30, 30), (4, 4, 400))
_BYTES = 4096


@st.composite
def models(
    draw: st.DrawFn,
    *,
    kinds: Sequence[str] = MODEL_KINDS,
    n_states: Size = FEW,
    n_symbols: Size = FEW,
    precision: str = "float64",
) -> Model:
    """Start, transitions and emissions whose rows sum to 1. `precision` sets how tiny a probability can be."""
    kind, tiniest = _kind(draw, kinds, MODEL_KINDS), Contract(precision=precision).tiniest
    states, symbols = _size(draw, "n_states", n_states), _size(draw, "n_symbols", n_symbols)
    shapes = (states,), (states, states), (states, symbols)
    return shaped(kind, *(_weights(draw, kind, shape, tiniest) for shape in shapes))


@st.composite
def sequences(
    draw: st.DrawFn, model: Model, *, kinds: Sequence[str] = SEQUENCE_KINDS, length: Size = SHORT
) -> Integers:
    """Symbols that the model can emit."""
    kind, size = _kind(draw, kinds, ("uniform", *SEQUENCE_KINDS)), _size(draw, "length", length)
    if kind != "uniform" or size > _MOST_CHOSEN_ENTRIES:
        return sampling.random_sequence(kind, model, size, draw(_GENERATORS))
    symbols = st.integers(0, model.emissions.shape[1] - 1)
    return sampling.made_possible(model, np.array([draw(symbols) for _ in range(size)]))


@st.composite
def problems(
    draw: st.DrawFn,
    *,
    model_kinds: Sequence[str] = MODEL_KINDS,
    sequence_kinds: Sequence[str] = SEQUENCE_KINDS,
    n_states: Size = FEW,
    n_symbols: Size = FEW,
    length: Size = SHORT,
    precision: str = "float64",
    ends: bool = False,
    gaussian: bool = False,
    impossible: bool = False,
) -> Problem:
    """A model and a sequence, rounded to `precision`.

    With `ends` the model has an end state. With `gaussian` the problem holds the log densities of normal
    emissions. With `impossible` the sequence has probability zero, for which the alphabet gains a symbol.
    """
    if gaussian and impossible:
        raise InputError("no sequence is impossible under normal emissions")
    model = draw(models(kinds=model_kinds, n_states=n_states, n_symbols=n_symbols, precision=precision))
    if gaussian:
        problem = sampling.gaussian_problem(model, _size(draw, "length", length), draw(_GENERATORS))
    else:
        problem = Problem(*model, draw(sequences(model, kinds=sequence_kinds, length=length)))
    if impossible:
        problem = sampling.made_impossible(problem, draw(st.integers(0, problem.length - 1)))
    rng = draw(_GENERATORS) if ends else np.random.default_rng(0)
    made = adapted(problem, Contract(precision=precision, ends=ends), rng)
    assert made is not None  # such a contract has no limits
    return made


def _kind(draw: st.DrawFn, kinds: Sequence[str], known: Sequence[str]) -> str:
    """Shrinks towards the first of `known`."""
    kinds = [kinds] if isinstance(kinds, str) else kinds
    if not kinds or not set(kinds) <= set(known):
        raise InputError(f"kinds must be some of {sorted(set(known))}, not {kinds!r}")
    return draw(st.sampled_from(sorted(kinds, key=known.index)))


def _size(draw: st.DrawFn, name: str, size: Any) -> int:
    value = draw(size) if isinstance(size, st.SearchStrategy) else size
    check_count(name, value)
    return value


def _weights(draw: st.DrawFn, kind: str, shape: tuple[int, ...], tiniest: float) -> Floats:
    if math.prod(shape) > _MOST_CHOSEN_ENTRIES:
        return random_weights(kind, shape, draw(_GENERATORS), tiniest)
    palettes = {
        "dense": (1.0, 3.0, 4.0, 9.0, 2.0, 7.0, 19.0, 99.0),
        "sparse": (1.0, 0.0, 3.0, 0.0, 9.0),
        "tied": (1.0, 2.0),
        "tiny": (1.0, 3.0, 1e-10, 1e-20, max(1e-160, tiniest), tiniest),
        "nearly uniform": (1.0, 1.01, 1.0001, 1.000001, 1.00000001),
    }
    weight = st.sampled_from(palettes.get(kind, (1.0, 3.0, 4.0, 9.0, 0.0, 2.0, 19.0)))
    return np.reshape([draw(weight) for _ in range(math.prod(shape))], shape)


def random_problems(contract: Contract, seed: int) -> Iterator[Problem]:
    """The open-ended part of a search. Hypothesis chooses by seeded bytes, so no profile or database has a say."""
    rng, made = np.random.default_rng([seed, 1]), []

    @settings(database=None, deadline=None, verbosity=Verbosity.quiet, suppress_health_check=list(HealthCheck))
    @given(st.data())
    def draw_one(data: st.DataObject) -> None:
        made.append(data.draw(strategy))

    strategies = [_strategy(contract, *sizes) for sizes in _SIZES]
    for turn in count():
        strategy = strategies[turn % len(strategies)]
        draw_one.hypothesis.fuzz_one_input(rng.bytes(_BYTES))  # type: ignore[attr-defined]
        if made and (problem := adapted(made.pop(), contract, rng)):
            yield problem


def _strategy(contract: Contract, n_states: int, n_symbols: int, length: int) -> st.SearchStrategy[Problem]:
    def sizes(least: int, most: int, limit: int | None) -> st.SearchStrategy[int]:
        most = min(most, limit or most)
        # The least is trivial, so it gets a smaller share.
        return st.sampled_from([least, *3 * list(range(least + 1, most + 1))])

    variants = [(False, False), *[(True, False)] * contract.log_emissions, *[(False, True)] * contract.impossible]
    return st.one_of(
        [
            problems(
                n_states=sizes(1, n_states, contract.max_states),
                n_symbols=sizes(1, n_symbols, contract.max_symbols),
                length=sizes(contract.min_length, contract.min_length + length, contract.longest),
                precision=contract.precision,
                gaussian=gaussian,
                impossible=impossible,
            )
            for gaussian, impossible in variants
        ]
    )

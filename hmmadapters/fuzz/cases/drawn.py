"""The open-ended part of a search: problems drawn from the Hypothesis strategies."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from hypothesis import HealthCheck, Verbosity, given, settings
from hypothesis import strategies as st

from ..contract import Contract
from ..problem import Problem
from ..strategies import problems

# The most states, symbols and positions, in rotation. Most draws are small, since those cost least.
_SIZES = (*[(4, 4, 12)] * 12, *[(6, 6, 48)] * 5, (20, 30, 30), (4, 4, 400))
_BYTES = 4096


def drawn_problems(contract: Contract, seed: int) -> Iterator[Problem]:
    """Without end. Hypothesis reads its choices from seeded bytes, so no profile or database has a say."""
    rng, drawn = np.random.default_rng([seed, 1]), []

    @settings(database=None, deadline=None, verbosity=Verbosity.quiet, suppress_health_check=list(HealthCheck))
    @given(st.data())
    def draw_one(data: st.DataObject) -> None:
        drawn.append(data.draw(strategy))

    strategies = [_strategy(contract, *sizes) for sizes in _SIZES]
    for turn in count():
        strategy = strategies[turn % len(strategies)]
        draw_one.hypothesis.fuzz_one_input(rng.bytes(_BYTES))  # type: ignore[attr-defined]
        if drawn and contract.admits(problem := contract.adapt(drawn.pop(), rng)):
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
                length=sizes(contract.min_length, contract.min_length + length, contract.max_length),
                precision=contract.precision,
                gaussian=gaussian,
                impossible=impossible,
            )
            for gaussian, impossible in variants
        ]
    )

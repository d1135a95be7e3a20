"""Paths sampled from P(path | sequence): forward filtering once, then backward sampling for each."""

from typing import Any

import numpy as np

from ...core.arrays import Integers, index_type
from ..chain.blocks import BLOCK_CELLS
from ..chain.forward import SUMS, Scores
from ..chain.observations import Observations
from ..chain.semirings import Semiring, Wide
from ..chain.weights import Chain
from ..compiling import Kernel, specialised
from .lattices import Arrivals, Lattices, visit_lattices, weigh_scaled, weigh_wide

_TOGETHER = 8  # enough paths at a time to keep the processor busy


def sampled_paths(
    chain: Chain, observations: Observations, n: int, rng: np.random.Generator, threads: int | None = None
) -> tuple[Integers, Scores]:
    """(n, positions) paths, laid end to end as the sequences are."""
    bounds = observations.bounds
    paths, entropy = np.empty((n, bounds[-1]), index_type(chain.n_states)), rng.integers(1 << 32, size=4).tolist()

    def sample(lattices: Lattices) -> None:
        own_rng, terms = np.random.default_rng([*entropy, lattices.sequences.start]), lattices.terms
        for sequence in lattices.sequences:
            states = np.full(n, chain.n_states, np.uint32)
            for semiring, arrivals, lattice, first in lattices.backwards(sequence):
                step, first = max(BLOCK_CELLS // len(lattice), _TOGETHER), bounds[sequence] + first
                for some in (slice(at, min(at + step, n)) for at in range(0, n, step)):
                    uniforms = own_rng.random((len(lattice), some.stop - some.start))
                    sample_back(semiring)(arrivals, lattice, first, uniforms, states[some], terms, paths[some])

    return paths, visit_lattices(sample, chain, observations, SUMS, threads)


@specialised
def sample_back(semiring: Semiring) -> Kernel:
    """Compile the sampling of several paths through a lattice. They take turns, so that none waits for itself."""
    weigh = weigh_wide if semiring is Wide else weigh_scaled

    def loop(
        arrivals: Arrivals,
        lattice: Any,  # row i is position first + i
        first: int,
        uniforms: Any,  # (positions, paths)
        states: Any,  # of each path: just after the lattice on entry, and at its first position on return
        terms: Any,  # room for each edge
        paths: Any,
    ) -> None:
        for row in range(len(lattice) - 1, -1, -1):
            for index in range(len(states)):
                state = states[index]
                target = weigh(arrivals, lattice, row, state, terms) * uniforms[row, index]
                chosen, passed = arrivals.first[state], 0.0
                for edge in range(arrivals.first[state], arrivals.first[state + 1] - 1):
                    passed += terms[edge]
                    chosen += passed <= target
                paths[index, first + row] = states[index] = arrivals.sources[chosen]

    return loop

"""Paths sampled from P(path | sequence): forward filtering once, then backward sampling for each."""

from typing import Any

import numpy as np

from ...core.arrays import Integers, index_type
from ..chain.blocks import BLOCK_CELLS, Block
from ..chain.forward import SUMS, Scores
from ..chain.observations import Observations
from ..chain.weights import Chain
from ..compiling import Kernel, specialised
from ..varying.jumps import StayOrJump, sample_jumps
from .lattices import Arrivals, Lattices, visit_lattices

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
            for semiring, arrivals, lattice, first, weigh in lattices.backwards(sequence):
                step, start = max(BLOCK_CELLS // len(lattice), _TOGETHER), int(bounds[sequence]) + first
                kernel = sample_back(weigh)
                if isinstance(chain, StayOrJump):
                    stop = start + len(lattice)
                    block = Block(
                        start, stop, sequence, np.array([0, len(lattice)]), not first, stop == bounds[sequence + 1]
                    )
                    kernel, arrivals = sample_jumps(semiring), chain.jumps_and_ends(semiring, block)
                for some in (slice(at, min(at + step, n)) for at in range(0, n, step)):
                    uniforms = own_rng.random((len(lattice), some.stop - some.start))
                    kernel(arrivals, chain.n_states, lattice, start, uniforms, states[some], terms, paths[some])

    return paths, visit_lattices(sample, chain, observations, SUMS, threads)


@specialised
def sample_back(weigh: Kernel) -> Kernel:
    """Compile the sampling of several paths through a lattice. They take turns, so that none waits for itself."""

    def loop(
        arrivals: Arrivals,
        n_states: int,
        lattice: Any,  # row i is position first + i
        first: int,
        uniforms: Any,  # (positions, paths)
        states: Any,  # of each path: just after the lattice on entry, and at its first position on return
        terms: Any,  # room for each edge
        paths: Any,
    ) -> None:
        for row in range(len(lattice) - 1, -1, -1):
            for index in range(len(states)):
                state, uniform = states[index], uniforms[row, index]
                while True:
                    target = weigh(arrivals, lattice, row, state, terms) * uniform
                    chosen, passed = arrivals.first[state], 0.0
                    for edge in range(arrivals.first[state], arrivals.first[state + 1] - 1):
                        passed += terms[edge]
                        chosen += passed <= target
                    if arrivals.sources[chosen] < n_states:
                        break
                    # Where the number fell within a hub's share is as uniform again, and chooses the way into the hub.
                    for edge in range(np.int64(arrivals.first[state]), np.int64(chosen)):
                        target -= terms[edge]
                    state, uniform = arrivals.sources[chosen], min(max(target / terms[chosen], 0.0), 1 - 1e-15)
                paths[index, first + row] = states[index] = arrivals.sources[chosen]

    return loop

"""Paths drawn from P(path | sequence), for one forward pass however many there are."""

import numpy as np

from ...core.arrays import Integers, index_type
from ..chain import Chain
from ..kernels.paths.sampling import draw_back
from ..observations import Observations
from ..spans import SPAN_CELLS
from ..sweeper import SUMS, Scores
from .lattices import Lattices, arrivals_of, visit_lattices

_TOGETHER = 8  # enough paths at a time to keep the processor busy


def sampled_paths(
    chain: Chain, observations: Observations, n: int, rng: np.random.Generator, threads: int | None = None
) -> tuple[Integers, Scores]:
    """(n, positions) paths, laid end to end as the sequences are."""
    bounds, arrivals = observations.bounds, arrivals_of(chain)
    paths, entropy = np.empty((n, bounds[-1]), index_type(chain.n_states)), rng.integers(1 << 32, size=4).tolist()

    def draw(lattices: Lattices) -> None:
        own_rng, terms = np.random.default_rng([*entropy, lattices.sequences.start]), np.empty(len(arrivals.sources))
        for sequence in lattices.sequences:
            states = np.full(n, chain.n_states, np.uint32)
            for kind, lattice, first in lattices.backwards(sequence):
                step, first = max(SPAN_CELLS // len(lattice), _TOGETHER), bounds[sequence] + first
                for some in (slice(at, min(at + step, n)) for at in range(0, n, step)):
                    uniforms = own_rng.random((len(lattice), some.stop - some.start))
                    draw_back(kind)(arrivals, lattice, first, uniforms, states[some], terms, paths[some])

    return paths, visit_lattices(draw, chain, observations, SUMS, threads)

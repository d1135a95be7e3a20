"""Draw paths from the posterior, last position first."""

from typing import Any

from ...compiling import Kernel, specialised
from ..numbers import Kind, Wide
from .arrivals import Arrivals, weigh_scaled, weigh_wide


@specialised
def draw_back(kind: Kind) -> Kernel:
    """Compile the drawing of several paths through a lattice. They take turns, so that none waits for itself."""
    weigh = weigh_wide if kind is Wide else weigh_scaled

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

"""One step back through a stored forward pass.

Given the sequence and the state j at t + 1, the state at t is i with probability in proportion to
alpha[t, i] * transition[i, j]. Only ratios within a column matter, so its scale is never needed.
"""

import math
from typing import Any, NamedTuple

from ...compiling import inlined
from ...simd import vector as v


class Arrivals(NamedTuple):
    """The edges into state j are `first[j]` to `first[j + 1]`, in order of source. The last state is the end."""

    first: Any
    sources: Any
    logs: Any
    weights: Any
    mantissas: Any  # the weights again, as mantissa * 2**exponent
    exponents: Any


@inlined
def weigh_scaled(arrivals: Arrivals, lattice: Any, row: int, state: int, terms: Any) -> float:
    """Give each edge into a state its term, and return their sum."""
    total = 0.0
    for edge in range(arrivals.first[state], arrivals.first[state + 1]):
        terms[edge] = term = lattice[row, arrivals.sources[edge]] * arrivals.weights[edge]
        total += term
    return total


@inlined
def weigh_wide(arrivals: Arrivals, lattice: Any, row: int, state: int, terms: Any) -> float:
    """The same for `Wide` numbers, in units of the largest term's power of two."""
    plane, top, total = lattice.shape[1] >> 1, -math.inf, 0.0
    for edge in range(arrivals.first[state], arrivals.first[state + 1]):
        terms[edge] = exponent = lattice[row, plane + arrivals.sources[edge]] + arrivals.exponents[edge]
        top = max(top, exponent)
    for edge in range(arrivals.first[state], arrivals.first[state + 1]):
        power = v.lane(v.power_of_two(v.splat(terms[edge] - top, v.zeros(2))), 0)
        terms[edge] = term = lattice[row, arrivals.sources[edge]] * arrivals.mantissas[edge] * power
        total += term
    return total

"""The sequentially Markov coalescent of two lineages (Li and Durbin, 2011), by numerical integration.

Interval k starts at `times[k]` and has the relative population size `sizes[k]`. The last has no end.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from hmmreference.logspace import Floats

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)
_TAIL = (1, 3, 8, 16, 32)  # in units of the last size. Lineages meet later than that with probability exp(-32)


def psmc_model(theta: float, rho: float, times: Floats, sizes: Floats) -> tuple[Floats, Floats, Floats]:
    """The start, the transitions, and each state's probability of a heterozygous bin."""
    ends = np.append(times[1:], np.inf)
    cuts = np.append(times, times[-1] + sizes[-1] * np.array(_TAIL))

    def integral(function: Callable[[Floats], Floats], low: float, high: float) -> Floats:
        """Gauss-Legendre, in pieces on which the size is constant. The function's last axis is its argument's."""
        points = np.unique(np.clip(cuts, low, high))
        pieces: Iterator[Floats] = (
            function((a + b + (b - a) * _NODES) / 2) @ _WEIGHTS * (b - a) / 2 for a, b in pairwise(points)
        )
        return np.sum(list(pieces), axis=0)

    def hazard(t: Floats) -> Floats:
        """The integral of 1 / size from 0 to t."""
        return (np.clip(t[..., None], times, ends) - times) @ (1 / sizes)

    def density(t: Floats) -> Floats:
        return np.exp(-hazard(t)) / sizes[times.searchsorted(t) - 1]

    def rejoins(u: Floats) -> Floats:
        """P(a lineage freed at u meets the other in each interval), as (intervals, len(u))."""
        apart = np.exp(hazard(u) - hazard(np.maximum(times[:, None], u)))  # still, at each interval's start
        return apart - np.vstack([apart[1:], np.zeros(len(u))])

    def flow(s: Floats) -> Floats:
        """A recombination may fall at any time below s."""
        return density(s) * np.transpose([integral(rejoins, 0, each) for each in s])

    def by_interval(function: Callable[[Floats], Floats]) -> Floats:
        return np.array([integral(function, low, high) for low, high in zip(times, ends, strict=True)])

    start, flows = by_interval(density), by_interval(flow)
    recombines = 1 - np.exp(-rho * by_interval(lambda t: t * density(t)) / start)
    transitions = np.diag(1 - recombines) + recombines[:, None] * flows / flows.sum(axis=1, keepdims=True)
    return start, transitions, by_interval(lambda t: (1 - np.exp(-theta * t)) * density(t)) / start

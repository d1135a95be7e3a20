"""How the engine meets a family: log densities go in, and sufficient statistics come out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers

if TYPE_CHECKING:
    from ..engine import Observations


class Statistics(Protocol):
    """All that the M step needs to know of some weighted values."""

    def merged(self, other: Self) -> Self: ...


class Density(ABC):
    """A family's parameters, laid out for speed. Threads may share one.

    Values are (positions, features), of any dtype, with NaN for what is missing.
    """

    n_states: int

    @abstractmethod
    def logs(self, values: NDArray[Any]) -> Floats:
        """log P(what was seen | state), as (positions, states)."""

    @abstractmethod
    def statistics(self, values: NDArray[Any], weights: Floats) -> Any:
        """The `Statistics` of values with a weight for each position and state."""

    def observations(self, values: NDArray[Any], bounds: Integers) -> "Observations":
        """Sequences laid end to end, as the engine reads them: a block at a time."""
        from ..engine import MatrixObservations  # which loads Numba

        return MatrixObservations(lambda start, stop: self.logs(values[start:stop]), bounds, self.n_states)


class Moments(NamedTuple):
    """Weighted means and spreads, with a row for each state or, in a mixture, for each component * n_states + state.

    Spreads are kept about the data's own means, so that nothing cancels when those are large.
    """

    visits: Floats  # (rows,): the weight of the positions at which anything was seen
    counts: Floats  # (rows, features): the weight behind each mean
    means: Floats  # (rows, features); finite, but meaningless where the count is 0
    scatter: Floats  # sums of squared deviations, (rows, features), or of their products, (rows, features, features)

    @staticmethod
    def of_nothing(n_rows: int, n_features: int, is_full: bool) -> "Moments":
        shape = (n_rows, n_features)
        scatter = np.zeros((*shape, n_features) if is_full else shape)
        return Moments(np.zeros(n_rows), np.zeros(shape), np.zeros(shape), scatter)

    def scatter_about(self, centres: Floats | float) -> Floats:
        return self.scatter + self._squares(self.means - centres, self.counts)

    def merged(self, other: "Moments") -> "Moments":
        """The moments of both sets of data, by Chan's update."""
        counts, gap = self.counts + other.counts, other.means - self.means
        own, others = (each.counts / np.where(counts > 0, counts, 1.0) for each in (self, other))
        means = np.where(own > others, self.means + gap * others, other.means - gap * own)
        scatter = self.scatter + other.scatter + self._squares(gap, self.counts * others)
        return Moments(self.visits + other.visits, counts, means, scatter)

    def pooled(self, ties: Sequence[int]) -> "Moments":
        """Each row merged with all that are tied to it. `ties[row]` is the first of those."""
        if len(set(ties)) == len(ties):
            return self
        totals = [part.copy() for part in self]
        for row, first in enumerate(ties):
            if row != first:
                here, there = (Moments(*(part[[at]] for part in totals)) for at in (first, row))
                for total, part in zip(totals, here.merged(there), strict=True):
                    total[first] = part[0]
        return Moments(*(total[list(ties)] for total in totals))

    def _squares(self, gaps: Floats, weights: Floats) -> Floats:
        weighted = weights * gaps
        return weighted * gaps if self.scatter.ndim == 2 else weighted[:, :, None] * gaps[:, None]

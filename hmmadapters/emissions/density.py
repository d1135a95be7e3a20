"""How the engine meets a family: log densities go in, and sufficient statistics come out."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Protocol, Self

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

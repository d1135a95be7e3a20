"""What states emit: symbols (`symbols.py`), a built-in family of numbers (`numeric.py`), or anything else."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..core.alphabets import Alphabet
from ..core.arrays import Floats, Integers
from ..core.errors import InvalidSequence, UnsupportedModel
from .moments import Moments

if TYPE_CHECKING:
    from .numeric import NumericEmissions


class Emissions(ABC):
    """The emissions of all the states of a model."""

    n_states: int
    alphabet: Alphabet | None = None

    @abstractmethod
    def encode(self, sequence: str | bytes | list[str] | NDArray[Any]) -> NDArray[Any]:
        """A checked array with one row a position. It treats each position by itself."""

    @abstractmethod
    def reestimated(self, tally: Any, pseudocount: float) -> "Emissions":
        """The most likely emissions given a tally. A state that was never visited keeps its own."""

    def taken(self, states: Sequence[int]) -> "Emissions":
        """The emissions of these states, in this order. A state that is taken twice is tied to itself."""
        raise UnsupportedModel("these emissions cannot be drawn with the builder")

    def check(self, state_names: Sequence[str], check_sums: bool) -> None:  # noqa: B027
        """Raise InvalidModel for parameters that make no sense."""

    @property
    def numeric(self) -> "NumericEmissions | None":
        """The built-in family of numbers that these emissions equal, if any. Another library's is not yet checked."""
        return None

    @property
    def trained_as(self) -> "Emissions | None":
        """The family whose priors `reestimated` applies."""
        return self


def first_of_each(keys: Iterable[Hashable]) -> list[int]:
    """For each key, the index at which it first occurs: the form that ties take."""
    firsts: dict[Hashable, int] = {}
    return [firsts.setdefault(key, index) for index, key in enumerate(keys)]


def as_feature_rows(sequence: str | bytes | list[str] | NDArray[Any], n_features: int) -> NDArray[Any]:
    if not isinstance(sequence, np.ndarray):
        raise InvalidSequence("this model emits numbers, not text")
    values = sequence[:, None] if sequence.ndim == 1 else sequence
    if values.shape[1] != n_features:
        raise InvalidSequence(f"the model has {n_features} features a position, the sequence {values.shape[1]}")
    return values


class Tally(Protocol):
    """Sufficient statistics of evaluated emissions."""

    def add(self, values: NDArray[Any], weights: Floats) -> None:
        """Count (positions, features) values, with a weight for each position and state."""

    def add_moments(self, family: "NumericEmissions", moments: Moments) -> None:
        """Count what the kernels have summed for the emissions' `numeric` family."""


class EvaluatedEmissions(Emissions):
    """Emissions of `n_features` numbers a position."""

    n_features: int

    def encode(self, sequence: str | bytes | list[str] | NDArray[Any]) -> NDArray[Any]:
        return as_feature_rows(sequence, self.n_features)

    @abstractmethod
    def log_probabilities(self, values: NDArray[Any]) -> Floats:
        """log P(value | state), as (positions, states)."""

    @abstractmethod
    def new_tally(self) -> Tally: ...

    @abstractmethod
    def sample(self, path: Integers, rng: np.random.Generator) -> NDArray[Any]:
        """One value for each state of a path, as (positions, features)."""


class GivenLogEmissions(EvaluatedEmissions):
    """No emission model: each sequence is itself a (positions, states) matrix of log emissions."""

    def __init__(self, n_states: int) -> None:
        self.n_states = self.n_features = n_states

    def log_probabilities(self, values: NDArray[Any]) -> Floats:
        return np.ma.filled(values, 0.0)

    def taken(self, states: Sequence[int]) -> "GivenLogEmissions":
        return GivenLogEmissions(len(states))

    def new_tally(self) -> Tally:
        return self

    def add(self, values: NDArray[Any], weights: Floats) -> None:
        """There is nothing to learn."""

    def add_moments(self, family: "NumericEmissions", moments: Moments) -> None:
        """There is nothing to learn."""

    def reestimated(self, tally: Any, pseudocount: float) -> Emissions:
        return self

    def sample(self, path: Integers, rng: np.random.Generator) -> NDArray[Any]:
        raise UnsupportedModel("a model without emissions cannot be sampled")

"""Emissions that something else evaluates: another library's distributions, or the caller."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..core.errors import UnsupportedModel
from .arguments import as_feature_rows
from .base import Emissions, Parameters
from .parameters import FreeParameters


class Accumulator(Protocol):
    """Sufficient statistics as another library keeps them: in one place, which is added to."""

    def add(self, values: NDArray[Any], weights: Floats) -> None:
        """Count (positions, features) values, with a weight for each position and state."""

    def add_moments(self, family: Emissions, moments: Any) -> None:
        """Count the statistics that were gathered for the emissions' `numeric` family."""


class EvaluatedEmissions(Emissions, ABC):
    """Emissions that keep their own parameters and rules of training. `numeric` gives our equal of them, if any."""

    @property
    def numeric(self) -> Emissions | None:
        return None

    def encode(self, sequence: str | bytes | list[str] | NDArray[Any]) -> NDArray[Any]:
        return as_feature_rows(sequence, self.n_features)

    def check(self, state_names: Sequence[str], check_sums: bool) -> None:
        """Their own library does that."""

    def taken(self, states: Sequence[int]) -> Emissions:
        raise UnsupportedModel("these emissions cannot be used with the builder")

    def n_parameters(self, states: Iterable[int] | None = None) -> int:
        raise UnsupportedModel("the free parameters of these emissions cannot be counted, so there is no AIC or BIC")

    def free_parameters(self) -> FreeParameters:
        raise UnsupportedModel("the parameters of another library's emissions cannot be optimised directly")

    def describe(self) -> str:
        if self.numeric:
            return self.numeric.describe()
        return f"another library's distributions, {self.n_features:,} feature{'s' * (self.n_features != 1)}"

    def displayed(self) -> dict[str, tuple[str, Floats]]:
        return {}

    def brief(self, state: int) -> list[str]:
        return self.numeric.brief(state) if self.numeric else []

    @abstractmethod
    def log_probabilities(self, values: NDArray[Any], bounds: Integers | None = None) -> Floats: ...

    @abstractmethod
    def new_accumulator(self) -> Accumulator: ...


class GivenLogEmissions(EvaluatedEmissions):
    """No emission model: each sequence is itself a (positions, states) matrix of log emissions."""

    is_by_state = True

    def __init__(self, n_states: int) -> None:
        self.n_states = self.n_features = n_states
        self.parameters, self.ties = {}, tuple(range(n_states))

    def log_probabilities(self, values: NDArray[Any], bounds: Integers | None = None) -> Floats:
        return np.ma.filled(values, 0.0)

    def taken(self, states: Sequence[int]) -> "GivenLogEmissions":
        return GivenLogEmissions(len(states))

    def with_parameters(self, parameters: Parameters, ties: Sequence[int] | None = None) -> "GivenLogEmissions":
        return self

    def new_accumulator(self) -> Accumulator:
        return self

    def add(self, values: NDArray[Any], weights: Floats) -> None:
        """There is nothing to learn."""

    def add_moments(self, family: Emissions, moments: Any) -> None:
        """There is nothing to learn."""

    def reestimated(self, statistics: Any, pseudocount: Any) -> Emissions:
        return self

    def link_gradients(self, statistics: Any) -> Parameters:
        return {}

    def n_parameters(self, states: Iterable[int] | None = None) -> int:
        return 0

    def free_parameters(self) -> FreeParameters:
        return FreeParameters(self)

    def describe(self) -> str:
        return "none; each sequence is a matrix of log emissions"

    def sample(self, path: Integers, rng: np.random.Generator, covariates: Floats | None = None) -> NDArray[Any]:
        raise UnsupportedModel("a model without emissions cannot be sampled")

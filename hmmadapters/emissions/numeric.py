"""What the built-in families of numbers share: ties, missing values and the checking of sequences."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.arrays import Floats, Integers
from ..core.errors import InvalidModel, InvalidSequence
from ..core.limits import check_array_size
from ..core.probabilities import as_floats
from .base import Emissions, as_feature_rows, first_of_each
from .moments import Moments

LARGEST = 1e100  # of a value or a mean, so that sums of squares cannot overflow


class NumericEmissions(Emissions):
    """Emissions of `n_features` numbers a position. A value that is NaN or masked is missing, and is summed out.

    `ties[state]` is the first state that shares this one's emissions. Tied states are trained as one.
    """

    name: ClassVar[str]  # in model files
    parameter_names: ClassVar[tuple[str, ...]]  # the constructor's arrays, each with a row for each state
    support: ClassVar[str]  # what a value must be, for messages

    def __init__(self, n_states: int, n_features: int, ties: Sequence[int] | None) -> None:
        self.n_states, self.n_features = n_states, n_features
        self.ties = tuple(range(n_states)) if ties is None else self._checked_ties(list(ties))

    @property
    def numeric(self) -> "NumericEmissions":
        return self

    @property
    def parameters(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in self.parameter_names}

    def taken(self, states: Sequence[int]) -> "NumericEmissions":
        check_array_size(len(states) * max(each[0].size for each in self.parameters.values()), "the emissions")
        floor = {name: value for name, value in vars(self).items() if name == "min_variance"}
        rows, ties = (each[list(states)] for each in self.parameters.values()), [self.ties[state] for state in states]
        return type(self)(*rows, ties=first_of_each(ties), **floor)  # type: ignore[misc, arg-type]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.n_states} states and {self.n_features} features>"

    def encode(self, sequence: str | bytes | list[str] | NDArray[Any]) -> NDArray[Any]:
        values = as_feature_rows(sequence, self.n_features)
        if np.ma.is_masked(values):
            values = np.ma.filled(values.astype(np.result_type(values.dtype, np.float32)), np.nan)
        values = np.asarray(values)
        if (refused := self._outside_support(values)).any():
            position, feature = np.argwhere(refused)[0].tolist()
            raise InvalidSequence(
                f"feature {feature} at position {position} is {values[position, feature]}, not {self.support}; "
                "mark a missing value with NaN or a mask",
                position=position,
            )
        return values

    @abstractmethod
    def _outside_support(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        """False for NaN."""

    @abstractmethod
    def reestimated(self, tally: Moments, pseudocount: float) -> "NumericEmissions": ...

    @abstractmethod
    def sample(self, path: Integers, rng: np.random.Generator) -> NDArray[Any]:
        """One value for each state of a path, as (positions, features)."""

    def _checked_ties(self, ties: list[int]) -> tuple[int, ...]:
        in_range = len(ties) == self.n_states and all(first in range(state + 1) for state, first in enumerate(ties))
        if not in_range or any(ties[int(first)] != first for first in ties):
            raise InvalidModel("ties must give, for each state, the first state that shares its emissions")
        ties = list(map(int, ties))
        if not all(np.array_equal(each, each[ties], equal_nan=True) for each in self.parameters.values()):
            raise InvalidModel("tied states must have the same emissions")
        return tuple(ties)


def by_feature(values: ArrayLike, what: str, axes: tuple[str, ...] = ("states",)) -> Floats:
    """Parameters with a last axis of features, which may be left out if there is one."""
    array = as_floats(values, what)
    if array.ndim - len(axes) not in (0, 1) or not array.size:
        raise InvalidModel(f"{what} have shape {array.shape}, not ({', '.join(axes)}) or ({', '.join(axes)}, features)")
    return array[..., None] if array.ndim == len(axes) else array


def require(valid: NDArray[np.bool_], values: Floats, what: str, owners: Sequence[str], rule: str) -> None:
    """Refuse the first of some (owners, features) parameters that is not valid."""
    if not valid.all():
        row, feature = np.argwhere(~valid)[0]
        raise InvalidModel(f"the {what} of feature {feature} in {owners[row]} is {values[row, feature]:g}, not {rule}")

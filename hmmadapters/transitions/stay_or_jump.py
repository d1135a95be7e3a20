"""Stay, or jump to a state chosen afresh, as in Li and Stephens's haplotype copying. The cost is linear in the states.

Twin: `hmmreference.copying.stay_or_jump`.
"""

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.arrays import Floats, Integers
from ..core.edges import Edges
from ..core.errors import InvalidModel, InvalidSequence
from ..core.limits import MAX_STATES, check_array_size
from ..core.probabilities import as_floats, check_totals, check_weights
from .base import LogWeights, Transitions
from .continuous_time import intervals
from .simplex import Simplexes


class StayOrJump(Transitions):
    """A step stays with probability exp(-rate x distance). Otherwise it jumps, perhaps to where it was.

    Args:
        targets: where a jump lands: a probability for each state, or the number of states if they are all alike.
            Training changes the first kind, and not the second.
        rate: of jumps in a unit of distance; or a rate for each step, for sequences that share their sites. Training
            then scales them all by one factor.
        position: the column that holds each row's position. By default each step is one unit long.
    """

    name = "stay or jump"
    targets: Floats
    rate: float
    distances: Floats | None  # of each step, if rates were given by step

    def __init__(self, targets: int | ArrayLike, rate: float | ArrayLike, position: str | None = None) -> None:
        self._simplex = None
        if isinstance(targets, Integral):
            if not 1 <= int(targets) <= MAX_STATES:
                raise InvalidModel(f"the number of states is from 1 to {MAX_STATES:,}, not {targets}")
            self.targets = np.full(int(targets), 1 / int(targets))
        else:
            if (given := as_floats(targets, "targets")).ndim != 1:
                raise InvalidModel("targets are a probability for each state, or the number of states")
            check_weights(given, lambda state: f"the probability of a jump to state {state}")
            check_totals(given.sum(keepdims=True), lambda _: "the targets of a jump")
            self.targets, self._simplex = given, Simplexes(np.zeros(len(given), np.int64), given)
        rates = as_floats(rate, "rate")
        if rates.ndim > 1 or (rates.ndim and position is not None) or not isinstance(position, str | None):
            raise InvalidModel(
                "give one rate, with or without the name of a column of positions, or a rate for each step"
            )
        check_weights(rates.ravel(), lambda step: f"the rate of step {step}" if rates.ndim else "the rate")
        self.rate, self.distances = (1.0, rates) if rates.ndim else (float(rates), None)
        self.n_states, self.position, self.has_length = len(self.targets), position, bool(rates.ndim)
        self.columns, self._learns_rate = () if position is None else (position,), self.rate > 0

    def describe(self) -> str:
        return "that stay or jump" if self.position is None else f"that stay or jump by {self.position!r}"

    @cached_property
    def edges(self) -> Edges:
        check_array_size(self.n_states**2, "a matrix of these transitions")
        return Edges.of_matrix(self.matrices(np.array([[1.0 if self.distances is None else self.distances.mean()]]))[0])

    def matrices(self, rows: Floats) -> Floats:
        """As (rows, states, states), for checking and display. The engine never makes them."""
        rates = self.rate * rows[:, :, None]
        return np.exp(-rates) * np.eye(self.n_states) - np.expm1(-rates) * self.targets

    def stationary(self) -> Floats:
        return self.targets

    def step_rows(self, table: Any, steps: Integers, is_seen: NDArray[np.bool_]) -> Floats:
        if self.position is not None:
            return intervals(table, self.position, steps)[:, None]
        if self.distances is None:
            return np.ones((len(steps), 1))
        length = len(self.distances) + 1
        if not np.array_equal(steps, np.flatnonzero(np.arange(-(-steps.max(initial=0) // length) * length) % length)):
            raise InvalidSequence(
                f"the model has a rate for each of {length - 1} steps, so each sequence needs {length} positions"
            )
        return self.distances[steps % length - 1, None]

    def chain(self, logs: LogWeights, covariates: Any, bounds: Integers) -> Any:
        from .. import engine

        rates = self.rate * covariates.rows[:, 0].take(covariates.index, mode="clip")
        return engine.StayOrJump(logs.start, logs.ends, rates, self.targets)

    def counted(self, smoothed: Any, covariates: Any) -> tuple[float, Floats]:
        """The derivative in the log of the rate, and the expected jumps onto each state."""
        jumps, landings = np.split(smoothed.edge_counts[:, 0], [-self.n_states])
        weights = np.repeat(smoothed.weights, np.diff(smoothed.block.bounds))
        weights[smoothed.block.bounds[1:-1] - 1] = 0  # no step leaves the end of a sequence
        rates = self.rate * covariates.rows[:, 0].take(covariates.index[smoothed.steps[: len(jumps)]], mode="clip")
        with np.errstate(over="ignore"):
            of_a_jump = np.divide(rates, np.expm1(rates), out=np.zeros_like(rates), where=rates > 0)
        return float(jumps @ of_a_jump - (weights[: len(jumps)] - jumps) @ rates), landings.copy()

    @property
    def vector(self) -> Floats:
        landings: ArrayLike = self._simplex.vector(self.targets) if self._simplex else []
        return np.append([math.log(self.rate)] if self._learns_rate else [], landings)

    def with_vector(self, vector: Floats) -> Self:
        twin = copy.copy(self)
        vars(twin).pop("edges", None)
        if self._learns_rate:
            twin.rate = math.exp(np.clip(vector[0], -690, 690))
        if self._simplex:
            twin.targets = self._simplex.probabilities(vector[int(self._learns_rate) :])
        return twin

    def gradient(self, counts: Any, covariates: Any) -> Floats:
        in_rate, landings = (np.sum(part, 0) for part in zip(*counts, strict=True))
        return np.append(
            [in_rate] if self._learns_rate else [],
            self._simplex.gradient(self.targets, landings) if self._simplex else [],
        )

    def estimates(self, trained: Any) -> Floats:
        landings = trained.targets[self._simplex.is_estimated] if self._simplex else []
        return np.append([trained.rate] if self._learns_rate else [], landings)

    def estimate_names(self, state_names: Sequence[str]) -> list[str]:
        landings = np.flatnonzero(self._simplex.is_estimated).tolist() if self._simplex else ()
        return ["jump_rate"] * self._learns_rate + [f"target[{state_names[state]}]" for state in landings]

    def settings(self) -> dict[str, Any]:
        rate = self.rate if self.distances is None else (self.rate * self.distances).tolist()
        return {
            "targets": self.targets.tolist() if self._simplex else self.n_states,
            "rate": rate,
            "position": self.position,
        }

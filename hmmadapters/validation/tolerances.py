"""How far honest arithmetic can stray. docs/reference/tolerances.md derives each bound."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError
from .judge import Judge
from .rounded_model import NO_ERROR, ModelError

DECIDABLE = 0.05  # nats. While the worst case stays below this, rounding and faults cannot be confused.
_REMEMBERED_STEPS = 100  # roundings that reach a posterior together; the rest are common to all states, and cancel
_LARGEST_ODDS_DRIFT = 1.5  # in log odds. A posterior further off than this is useless, whatever the cause.
_LARGEST_DEVIATION_LOSS = 3.0  # nats. Likewise for a stretch of path that is 20 times less likely than the best.


@dataclass(frozen=True)
class Precision:
    name: str
    roundoff: float  # the largest relative error of one operation
    passing: float  # relative errors up to this are not worth a mention
    smallest: float  # the smallest number with full precision

    @staticmethod
    def named(name: object) -> "Precision":
        key = getattr(name, "__name__", str(name)).removeprefix("torch.")  # a NumPy or torch dtype will do
        if key not in PRECISIONS:
            raise InputError(f"precision must be one of {list(PRECISIONS)}, not {name!r}")
        return PRECISIONS[key]


FLOAT64 = Precision("float64", 2.0**-53, 1e-11, 2.0**-1022)
FLOAT32 = Precision("float32", 2.0**-24, 2e-6, 2.0**-126)
PRECISIONS = {each.name: each for each in (FLOAT64, FLOAT32)}


@dataclass(frozen=True)
class Tolerance:
    """Bounds for one problem, in nats. They rest on the true answers, also when an error is being tried."""

    precision: Precision
    truth: Judge
    model: ModelError = NO_ERROR

    def magnitude(self, log_value: float | np.ndarray) -> float | np.ndarray:
        """The largest log that matters on the way to `log_value`."""
        size = np.abs(np.where(np.isfinite(log_value), log_value, 0.0))
        return size + 2 * self.truth.headroom + math.log(self.truth.spec.n_states) + 1

    def passing(self, log_value: float | np.ndarray) -> float | np.ndarray:
        return self.precision.passing * self.magnitude(log_value) + self.model.total

    def worst_case(self, log_value: float | np.ndarray, steps: int | np.ndarray) -> float | np.ndarray:
        """Each step rounds once for each edge into a state, and three more times, all in one direction."""
        return (self.truth.degree + 3) * self.precision.roundoff * (steps + 1) * self.magnitude(log_value)

    def drift(self, log_value: float | np.ndarray, steps: int | np.ndarray) -> float | np.ndarray:
        """The worst case while that is small; after that only one rounding a step, lest it hide faults."""
        one_a_step = self.precision.roundoff * steps * self.magnitude(log_value) / 2
        return np.minimum(self.worst_case(log_value, steps), np.maximum(DECIDABLE, one_a_step))

    def odds_drift(self, extra_magnitude: float | np.ndarray = 0.0) -> float | np.ndarray:
        """For a ratio of two sums, each the product of a forward and a backward value."""
        log_value = abs(self.truth.log_likelihood) + extra_magnitude
        nearby = _REMEMBERED_STEPS * self.precision.roundoff * self.magnitude(log_value)
        cap = np.clip(nearby, 4 * DECIDABLE, _LARGEST_ODDS_DRIFT)
        return np.minimum(4 * self.worst_case(log_value, self.truth.length), cap) + 4 * self.model.per_position

    def training_drift(self, extra_magnitude: float | np.ndarray = 0.0) -> float | np.ndarray:
        """The relative change in a parameter's odds. It grows with the steps only while it stays small."""
        one_step = np.expm1(self.odds_drift(extra_magnitude))
        return np.minimum(one_step * self.truth.n_steps**2, np.maximum(one_step, math.expm1(4 * DECIDABLE)))

    def deviation(self, lengths: np.ndarray) -> np.ndarray:
        """What a path can lose by leaving the best one for so many positions: two paths, three roundings a step."""
        nats = 6 * self.precision.roundoff * (lengths + 1) * self.magnitude(self.truth.log_probability)
        return np.minimum(nats + 2 * lengths * self.model.per_position, _LARGEST_DEVIATION_LOSS)

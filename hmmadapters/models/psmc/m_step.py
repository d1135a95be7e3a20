"""The M step: the parameters under which the expected counts are likeliest."""

from typing import Any

import numpy as np

from ...core.arrays import Floats, Integers
from ...inference.counting import Counts
from .model import Parameters, factors

_RATES, _SIZES = np.log([1e-9, 1.0]), np.log([1e-4, 1e4])  # bounds, within which the formulas keep their digits
_STEP = 1e-5  # of the central differences
_KNEE = 0.1  # a step in log size costs its square up to about this, and its height beyond


class Surrogate:
    """The expected log-likelihood of path and data, as a function of the logs of theta, rho and the free sizes."""

    def __init__(self, counts: Counts, times: Floats, groups: Integers, smoothing: float) -> None:
        self.times, self.groups, self.smoothing = times, groups, smoothing
        moves = counts.edges.reshape(len(times), -1)
        older, younger = np.triu(moves, 1), np.tril(moves, -1)
        # Transitions are products of factors, so each factor needs only its total count.
        self.uses = (
            counts.start + older.sum(0) - older.sum(1),
            (older.sum(1) + younger.sum(0))[:-1],
            (older + younger).sum(1),
            moves.diagonal(),
            counts.emissions[0],
        )
        self.heterozygous = counts.emissions[1]
        events = np.bincount(groups, (older + younger).sum(0))
        self.scales = np.sqrt(np.r_[self.heterozygous.sum(), events.sum(), events] + 1 + smoothing / _KNEE)

    def __call__(self, logs: Floats) -> Any:
        values = np.exp(logs)
        parts = factors(values[..., :1], values[..., 1:2], self.times, values[..., 2 + self.groups])
        total = sum(part @ uses for part, uses in zip(parts, self.uses, strict=False))
        return total + np.log(-np.expm1(parts.log_homozygous)) @ self.heterozygous - penalty(logs, self.smoothing)

    def maximum(self, logs: Floats) -> Floats:
        """L-BFGS from these parameters, each scaled by about its standard error."""
        from scipy.optimize import minimize

        steps, level = _STEP * np.eye(len(logs)), self(logs)
        steps = np.vstack([np.zeros(len(logs)), steps, -steps])

        def loss(scaled: Floats) -> tuple[float, Floats]:
            here, *around = level - self(scaled / self.scales + steps)
            up, down = np.reshape(around, (2, -1))
            return here, (up - down) / (2 * _STEP * self.scales)

        bounds = _bounds(logs) * self.scales[:, None]
        found = minimize(loss, logs * self.scales, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6})
        return found.x / self.scales if found.fun < 0 else logs


def penalty(logs: Floats, smoothing: float) -> Any:
    """A pseudo-Huber loss on the steps in log size."""
    return smoothing * (np.hypot(np.diff(logs[..., 2:]), _KNEE) - _KNEE).sum(-1)


def parameters_of(logs: Floats, times: Floats, groups: Integers) -> Parameters:
    values = np.exp(logs)
    return Parameters(float(values[0]), float(values[1]), times, values[2 + groups])


def bounded(logs: Floats) -> Floats:
    return logs.clip(*_bounds(logs).T)


def _bounds(logs: Floats) -> Floats:
    return np.array([_RATES] * 2 + [_SIZES] * (len(logs) - 2))

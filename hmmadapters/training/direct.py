"""Direct maximisation of the likelihood, by a quasi-Newton method on the engine's gradient."""

import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from ..core.arrays import Floats
from ..core.errors import InputError, check_amount, check_count
from ..core.progress import Report, no_report
from ..core.threads import serial_blas
from ..spec.model import ModelSpec
from .free_parameters import FreeModel
from .priors import Pseudocounts

MAX_PARAMETERS = 5000  # the curvature takes a pass over the data for each
_STEP, _MOST_CHANGE = 1e-4, 0.1  # of a difference: relative to its parameter, and in nats
_MAX_RESCALINGS, _ROUNDING = 20, 1e-12  # of that step; and the relative error of a log-likelihood
_UNFELT = 1e-8  # a step that changes the value by fewer nats, and the gradient by a smaller share, is too short
_LEAST_EIGENVALUE = 0.02  # of the preconditioner, on the scale of correlations
_FAR = 5.0  # a log or a logit that has moved so far may have overshot onto a plateau
_SURE = 1e-3  # of `tol`: a promised gain so small needs no patience
_PATIENCE = 3  # iterations that together must gain less than `tol`


class Likelihood:
    """The log-likelihood of some examples, as a function of a model's free parameters."""

    def __init__(self, spec: ModelSpec, scorer: Any, covariates: Any) -> None:
        self.free, self._scorer, self._covariates = FreeModel(spec), scorer, covariates
        if (size := len(self.free.vector)) > MAX_PARAMETERS:
            raise InputError(f"the model has {size:,} free parameters; here the limit is {MAX_PARAMETERS:,}")

    def with_gradient(self, vector: Floats) -> tuple[float, Floats]:
        counts, log_likelihood = self._scorer.expected_counts(spec := self.free.spec(vector))
        return log_likelihood, self.free.gradient(spec, counts, self._covariates)

    def probe(self, vector: Floats) -> tuple[float, Floats]:
        """As `with_gradient`, at a point that may be too extreme to be a model. The result is then not finite."""
        with np.errstate(all="ignore"):
            try:
                value, gradient = self.with_gradient(vector)
            except (InputError, np.linalg.LinAlgError):
                value, gradient = math.nan, vector
        return (value, gradient) if np.isfinite(value + gradient.sum()) else (-math.inf, np.full_like(vector, np.nan))

    def information(self, vector: Floats, value: float, gradient: Floats, is_central: bool = True) -> Floats:
        """Minus the Hessian, by central or forward differences of the gradient, given `with_gradient(vector)`.

        A parameter's units may be tiny or huge, so each step is searched for. It is judged by the value too, since a
        step so long that a state loses all its data leaves no gradient.
        """
        rows, most = np.zeros((len(vector), len(vector))), _MOST_CHANGE + _ROUNDING * abs(value)
        for at, direction in enumerate(np.eye(len(vector))):
            step = _STEP * max(abs(vector[at]), 1.0)
            for _ in range(_MAX_RESCALINGS):
                reached, ahead = self.probe(vector + step * direction)
                change = (self.probe(vector - step * direction)[1] if is_central else gradient) - ahead
                if not (abs(change[at]) * step <= _MOST_CHANGE and abs(reached - value - gradient[at] * step) <= most):
                    step /= 100
                    continue
                rows[at] = change / (step * (2 if is_central else 1))
                if not abs(change[at]) < _UNFELT * abs(gradient[at]) or abs(gradient[at]) * step > _UNFELT:
                    break
                step *= 100
        return (rows + rows.T) / 2


class Direct:
    """One model's training. Its attributes are those of `EM`."""

    @serial_blas()
    def __init__(self, spec: ModelSpec, scorer: Any, covariates: Any, added: Pseudocounts) -> None:
        self._likelihood, self._added = Likelihood(spec, scorer, covariates), added
        self._vector, self._has_prior = self._likelihood.free.vector, any(map(np.any, added))
        self.log_likelihoods: list[float] = []
        self.objectives: list[float] = []
        self.stop_reason: Literal["converged", "max_iter"] = "max_iter"
        self._last = self._vector, *self._with_prior(self._vector, self._likelihood.with_gradient)
        self._accept(self._vector)

    @property
    def model(self) -> ModelSpec:
        return self._likelihood.free.spec(self._vector)

    @serial_blas()
    def run(self, max_iter: int, tol: float, report: Report | None = None, pilot: "Direct | None" = None) -> None:
        """L-BFGS, begun again with a fresh preconditioner for as long as the gradient promises a gain of `tol`.

        A `pilot` is the same model on a sample of the data, weighted to stand for the whole. It does the first steps.
        """
        check_count("max_iter", max_iter, minimum=0)
        check_amount("tol", tol)
        information = self._follow(pilot, max_iter) if pilot and max_iter > 1 else None
        while (done := len(self.objectives) - 1) < max_iter:
            promise = self._climb(max_iter, tol, report or no_report, information) if len(self._vector) else 0.0
            information = None
            has_stopped = len(self.objectives) <= max_iter
            if (
                has_stopped
                and (promise < tol or self.objectives[-1] - self.objectives[done] <= tol)
                and not self._leaves_plateau(tol)
            ):
                self.stop_reason = "converged"
                return

    def _follow(self, pilot: "Direct", max_iter: int) -> Floats | None:
        """Move to the pilot's estimates, if that gains. Returns its information there."""
        pilot.run(max_iter, 0.1)
        vector = np.where(self._has_strayed(pilot._vector, pilot._gradient), self._vector, pilot._vector)
        if not self._evaluated(vector)[1] > self.objectives[-1]:
            return None
        self._accept(vector)
        return pilot._likelihood.information(vector, *pilot._likelihood.probe(vector))

    def _has_strayed(self, vector: Floats, gradient: Floats) -> Any:
        """Which parameters have gone far, to where they hardly matter. The gradient cannot bring them back."""
        moves = vector - self._likelihood.free.vector
        return (np.abs(moves) > _FAR) & (np.abs(gradient * moves) < 1)

    def _leaves_plateau(self, tol: float) -> bool:
        """Try each such parameter part of the way back, if its gradient leans that way."""
        moves = self._vector - self._likelihood.free.vector
        for at in np.flatnonzero(self._has_strayed(self._vector, self._gradient) & (self._gradient * moves < 0)):
            for kept in (0.0, 2.0, 4.0, 8.0, 16.0):
                vector = self._vector.copy()
                vector[at] += np.clip(moves[at], -kept, kept) - moves[at]
                if self._evaluated(vector)[1] > self.objectives[-1] + tol:
                    self._accept(vector)
                    return True
        return False

    def _climb(self, max_iter: int, tol: float, report: Report, information: Floats | None) -> float:
        """Returns the gain that one more Newton step would promise."""
        from scipy.optimize import minimize

        origin, first = self._vector, len(self.objectives) - 1
        if information is None:
            information = self._likelihood.information(
                origin, self.log_likelihoods[-1], self._likelihood_gradient, is_central=False
            )
        basis = _whitening(information, origin, self._gradient)
        length = float(np.linalg.norm(self._gradient @ basis))  # L-BFGS first steps by 1, which is to be Newton's step
        steps = basis * length

        def loss(point: Floats) -> tuple[float, Floats]:
            _, objective, gradient, _ = self._evaluated(origin + steps @ point)
            if objective == -math.inf:  # the line search backs away from a high value, but not from an infinite one
                return 1e6 - self.objectives[first], np.zeros_like(point)
            return -objective, -gradient @ steps

        def promise() -> float:
            return float(((self._gradient @ basis) ** 2).sum() / 2)

        def accept(intermediate_result: Any) -> None:
            self._accept(origin + steps @ intermediate_result.x)
            report("Maximising", len(self.objectives) - 1, max_iter)
            recent = self.objectives[first:][-_PATIENCE - 1 :]
            if (len(recent) > _PATIENCE and recent[-1] - recent[0] < tol) or promise() < tol * _SURE:
                raise StopIteration

        options = {"maxiter": max_iter - first, "maxcor": 30, "ftol": 0.0, "gtol": 1e-12}
        minimize(loss, np.zeros_like(origin), jac=True, method="L-BFGS-B", callback=accept, options=options)
        return promise()

    def _accept(self, vector: Floats) -> None:
        log_likelihood, objective, self._gradient, self._likelihood_gradient = self._evaluated(vector)
        self._vector = vector
        self.log_likelihoods.append(log_likelihood)
        self.objectives.append(objective)

    def _evaluated(self, vector: Floats) -> tuple[float, float, Floats, Floats]:
        if not np.array_equal(vector, self._last[0]):
            self._last = vector, *self._with_prior(vector, self._likelihood.probe)
        return self._last[1:]

    def _with_prior(
        self, vector: Floats, evaluate: Callable[[Floats], tuple[float, Floats]]
    ) -> tuple[float, float, Floats, Floats]:
        """The log-likelihood, the objective, and the gradients of the objective and of the log-likelihood."""
        value, gradient = evaluate(vector)
        if value == -math.inf or not self._has_prior:
            return value, value, gradient, gradient

        def log_prior(point: Floats) -> float:  # which needs no pass over the data, so it is simply differenced
            return self._added.log_prior(self._likelihood.free.spec(point))

        changes = [log_prior(vector + step) - log_prior(vector - step) for step in _STEP * np.eye(len(vector))]
        return value, value + log_prior(vector), gradient + np.divide(changes, 2 * _STEP), gradient


def _whitening(information: Floats, vector: Floats, gradient: Floats) -> Floats:
    """A basis in which the objective is about equally curved in all directions, whatever the parameters' units."""
    sizes, curvatures = np.maximum(np.abs(vector), 1.0), np.abs(information.diagonal())
    # No Newton step outgrows its parameter, unless that is so small in its units that a step of its size gains nothing.
    is_free = (np.abs(gradient) * sizes < _MOST_CHANGE) & (information.diagonal() > 0)
    scales = np.maximum(curvatures, np.where(is_free, 0.0, np.abs(gradient) / sizes) + 1e-200) ** -0.5
    correlations = (information * scales[:, None] * scales).clip(-1, 1)
    np.fill_diagonal(correlations, 1.0)
    eigenvalues, axes = np.linalg.eigh(correlations)
    return scales[:, None] * axes / np.sqrt(np.maximum(np.abs(eigenvalues), _LEAST_EIGENVALUE))

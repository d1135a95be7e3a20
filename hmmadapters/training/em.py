"""The one loop of expectation-maximisation. A model brings its own E step and M step."""

import sys
from collections.abc import Callable
from typing import Generic, Literal, NamedTuple, Self, TypeVar

import numpy as np

from ..core.arrays import Floats
from ..core.errors import check_amount, check_count
from ..core.progress import Report, no_report
from ..core.threads import serial_blas

Model = TypeVar("Model")
Statistics = TypeVar("Statistics")
_GROWTH = 3.0  # of the longest step allowed, after one of that length succeeds


class Squarem(Generic[Model]):
    """SQUAREM acceleration (Varadhan and Roland 2008) of one run of EM. The step grows after each that is accepted.

    `from_vector(like, vector)` must make a valid model of any vector.
    """

    def __init__(self, to_vector: Callable[[Model], Floats], from_vector: Callable[[Model, Floats], Model]) -> None:
        self._to_vector, self._from_vector = to_vector, from_vector
        self._longest = self._length = _GROWTH

    def extrapolated(self, first: Model, second: Model, third: Model) -> Model:
        """From three models that follow each other by plain EM."""
        origin, middle, last = map(self._to_vector, (first, second, third))
        step, bend = middle - origin, last - 2 * middle + origin
        self._length = float(np.clip(np.linalg.norm(step) / (np.linalg.norm(bend) + 1e-100), 1, self._longest))
        return self._from_vector(third, origin + 2 * self._length * step + self._length**2 * bend)

    def adapt(self, has_gained: bool) -> None:
        """Change the longest step allowed, by how the last one went."""
        if not has_gained:
            self._longest = max(self._length / _GROWTH, 1.0)
        elif self._length == self._longest:
            self._longest *= _GROWTH


class _Scored(NamedTuple, Generic[Model, Statistics]):
    model: Model
    statistics: Statistics
    log_likelihood: float
    objective: float


class EM(Generic[Model, Statistics]):
    """One model's training, which can be paused and taken further.

    It has converged when an iteration changes the objective, the log-likelihood plus the log prior, by less than `tol`.

    Args:
        e_step: gives a model's sufficient statistics and log-likelihood.
        m_step: gives the next model, from a model and its statistics.
        squarem: to follow each plain iteration with an extrapolated one, which is kept only if it gains.
    """

    def __init__(
        self,
        model: Model,
        e_step: Callable[[Model], tuple[Statistics, float]],
        m_step: Callable[[Model, Statistics], Model],
        *,
        log_prior: Callable[[Model], float] | None = None,
        squarem: Squarem[Model] | None = None,
    ) -> None:
        self._e_step, self._m_step, self._log_prior, self._squarem = e_step, m_step, log_prior, squarem
        self.log_likelihoods: list[float] = []  # before training, and after each iteration
        self.objectives: list[float] = []
        self.stop_reason: Literal["converged", "max_iter"] = "max_iter"
        self._accept(self._scored(model))

    def run(
        self, max_iter: int, tol: float, report: Report | None = None, score: Callable[[Model], float] | None = None
    ) -> Self:
        """Take up to `max_iter` more iterations.

        `score` gives a log-likelihood alone. It saves the last E step, and the run cannot then go on.
        """
        check_count("max_iter", max_iter, minimum=0)
        check_amount("tol", tol)
        report, first, previous = report or no_report, len(self.objectives), None

        def goes_on() -> bool:
            report("Training", done := len(self.objectives) - first, max_iter)
            return done < max_iter and not self._has_converged(tol)

        is_going = goes_on()
        while is_going:
            with serial_blas():  # begun again after an import, which may have brought another BLAS
                n_modules = len(sys.modules)
                while is_going and len(sys.modules) == n_modules:
                    is_last = len(self.objectives) - first == max_iter - 1
                    previous = self._step(previous, tol, score if is_last else None)
                    is_going = goes_on()
        self.stop_reason = "converged" if self._has_converged(tol) else "max_iter"
        return self

    @property
    def converged(self) -> bool:
        return self.stop_reason == "converged"

    def _has_converged(self, tol: float) -> bool:
        # A fall is no sign of convergence: normalising unnormalised rows can cause one.
        return len(self.objectives) > 1 and abs(self.objectives[-1] - self.objectives[-2]) < tol

    def _step(self, previous: Model | None, tol: float, score: Callable[[Model], float] | None) -> Model | None:
        """Returns the model that a plain iteration began from, which the next may extrapolate from."""
        if self._squarem and previous is not None:
            self._extrapolate(self._squarem, previous, tol)
            return None
        if score:
            self._e_step = lambda model: (self.statistics, score(model))
        previous = self.model
        self._iterate()
        return previous

    def _iterate(self) -> None:
        self._accept(self._scored(self._m_step(self.model, self.statistics)))

    def _extrapolate(self, squarem: Squarem[Model], previous: Model, tol: float) -> None:
        following = self._m_step(self.model, self.statistics)
        trial = self._scored(squarem.extrapolated(previous, self.model, following))
        has_gained = trial.objective >= self.objectives[-1] + tol
        squarem.adapt(has_gained)
        if has_gained:
            self._accept(trial)

    def _scored(self, model: Model) -> _Scored[Model, Statistics]:
        statistics, log_likelihood = self._e_step(model)
        log_prior = self._log_prior(model) if self._log_prior else 0.0
        return _Scored(model, statistics, log_likelihood, log_likelihood + log_prior)

    def _accept(self, scored: _Scored[Model, Statistics]) -> None:
        self.model, self.statistics = scored.model, scored.statistics
        self.log_likelihoods.append(scored.log_likelihood)
        self.objectives.append(scored.objective)

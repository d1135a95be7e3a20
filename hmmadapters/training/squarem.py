"""EM with extrapolated steps (SQUAREM; Varadhan and Roland, 2008)."""

from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..emissions.tracks import BernoulliEmissions
from ..spec.model import ModelSpec
from .em import Report, Run, reestimate

_LEAST = 1e-9  # an extrapolation rules nothing out
_GROWTH = 3.0  # of the longest stride allowed, after one of that length succeeds


class Strides:
    """Extrapolates along the curve of two steps of EM, the further the better that has gone."""

    _longest = _length = _GROWTH

    def along(self, first: Floats, second: Floats, third: Floats) -> Floats:
        step, bend = second - first, third - 2 * second + first
        self._length = float(np.clip(np.linalg.norm(step) / (np.linalg.norm(bend) + 1e-100), 1, self._longest))
        return first + 2 * self._length * step + self._length**2 * bend

    def judged(self, has_gained: bool) -> bool:
        """Learn how the last stride went, and pass that on."""
        if not has_gained:
            self._longest = max(self._length / _GROWTH, 1.0)
        elif self._length == self._longest:
            self._longest *= _GROWTH
        return has_gained


class Hastened(Run):
    """For fully connected models of Bernoulli tracks. A stride follows each plain step, and is kept if it gains."""

    @cached_property
    def _strides(self) -> Strides:
        return Strides()

    def advance(self, n_steps: int, tol: float, report: Report | None = None, is_final: bool = False) -> None:
        super().advance(0, tol)
        last = len(self.objectives) + n_steps
        while len(self.objectives) < last and not self.has_settled(tol):
            before = self.spec
            super().advance(1, tol)
            if len(self.objectives) < last and not self.has_settled(tol):
                self._stride(before, tol)
            if report:
                report("Training", n_steps - last + len(self.objectives), n_steps)

    def _stride(self, before: ModelSpec, tol: float) -> None:
        now, counts = self.spec, self.counts
        assert counts is not None
        plain = reestimate(now, counts, self.added)
        self.spec = _from_roots(plain, self._strides.along(_roots(before), _roots(now), _roots(plain)))
        self._score(with_counts=True)
        if not self._strides.judged(self.objectives[-1] >= self.objectives[-2] + tol):
            self.spec, self.counts = now, counts
            del self.objectives[-1], self.log_likelihoods[-1]


def _roots(spec: ModelSpec) -> Floats:
    """In square roots, chance moves small and large probabilities alike."""
    family: Any = spec.emissions
    return np.sqrt(np.hstack([spec.transitions, family.probabilities, 1 - family.probabilities]))


def _from_roots(like: ModelSpec, roots: Floats) -> ModelSpec:
    floor = np.maximum(_roots(like) / 4, _LEAST**0.5)
    transitions, outcomes = np.hsplit(np.maximum(roots, floor) ** 2, [like.n_states])
    ones, zeros = np.hsplit(outcomes, 2)
    transitions /= transitions.sum(1, keepdims=True)
    return like.replace(transitions=transitions, emissions=BernoulliEmissions(ones / (ones + zeros)))

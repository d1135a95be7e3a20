"""SQUAREM acceleration of EM (Varadhan and Roland 2008). The step length grows after each accepted step."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from ..core.arrays import Floats

Model = TypeVar("Model")
_GROWTH = 3.0  # of the longest step allowed, after one of that length succeeds


class Squarem(Generic[Model]):
    """For one run of EM. `from_vector(like, vector)` must make a valid model of any vector."""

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

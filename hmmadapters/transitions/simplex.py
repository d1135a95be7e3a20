"""Groups of probabilities that each sum to 1, as unconstrained numbers."""

import numpy as np

from ..core.arrays import Floats, Integers, log
from ..core.probabilities import normalised


class Simplexes:
    """Each probability is a log ratio to the largest of its group. Those given as zeros stay zeros."""

    def __init__(self, groups: Integers, probabilities: Floats) -> None:
        self._groups, self._n_groups = groups, int(groups.max(initial=-1)) + 1
        order = np.lexsort((-probabilities, groups))
        self._references = order[groups[order].searchsorted(groups)]  # for each probability, that of its group
        self.is_free = (probabilities > 0) & (self._references != np.arange(len(groups)))
        self.is_estimated = (probabilities > 0) & (self._totals(self.is_free.astype(float)) > 0)
        self._logits = np.where(probabilities > 0, 0.0, -np.inf)

    def vector(self, probabilities: Floats) -> Floats:
        return log(probabilities[self.is_free]) - log(probabilities[self._references[self.is_free]])

    def probabilities(self, vector: Floats) -> Floats:
        logits, largest = self._logits.copy(), np.zeros(self._n_groups)
        logits[self.is_free] = vector
        np.maximum.at(largest, self._groups, logits)
        return self._shares(np.exp(logits - largest[self._groups]))

    def gradient(self, probabilities: Floats, counts: Floats) -> Floats:
        """Of sum(counts * log probabilities)."""
        return (counts - self._totals(counts) * self._shares(probabilities))[self.is_free]

    def _shares(self, weights: Floats) -> Floats:
        return normalised(weights, self._totals(weights), weights)

    def _totals(self, values: Floats) -> Floats:
        return np.bincount(self._groups, values, self._n_groups).astype(np.float64)[self._groups]

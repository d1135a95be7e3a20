"""Train edges of which some share a probability, and some are held fixed.

Nodes that share one tie share all of theirs, and form a *class*. That is what gives the maximum a closed form:
a class chooses among its ties and "the rest" as one, and then each node chooses within its own rest.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, log
from ..core.probabilities import normalised
from ..transitions.simplex import Simplexes
from .routes import Mask
from .structure import TiedEdges


def _totals(groups: Integers, values: NDArray[Any]) -> Floats:
    """For each value, the sum of those in its group."""
    return np.bincount(groups, values).astype(np.float64)[groups]


class Tying:
    def __init__(self, edges: TiedEdges, is_fixed: Mask) -> None:
        self.sources, self.probabilities, is_tied = edges.sources, edges.probabilities, edges.ties >= 0
        n_ties = edges.ties.max() + 1
        self.parameters = np.where(is_tied, edges.ties, n_ties + np.arange(len(is_tied)))
        class_of_node = n_ties + np.arange(self.sources.max() + 1)
        np.minimum.at(class_of_node, self.sources[is_tied], edges.ties[is_tied])
        self.classes = class_of_node[self.sources]
        # Beside a fixed edge, a class's nodes could have different room for their ties, so those stay too.
        self.is_free = ~is_fixed & ~(is_tied & (_totals(self.classes, is_fixed) > 0)) & (self.probabilities > 0)
        self.is_tied, self.is_rest = self.is_free & is_tied, self.is_free & ~is_tied
        self._shares = self.is_free / _totals(self.parameters, np.ones(len(is_tied)))  # of their parameter
        keys = self.sources * (self.parameters.max() + 1) + self.parameters
        self.repeats = _totals(np.unique(keys, return_inverse=True)[1], np.ones(len(keys)))  # of a tie in one node

    def most_likely(self, counts: Floats, pseudocounts: Floats) -> Floats:
        """Each tie gets its pseudocount once. A class that was never visited keeps its probabilities."""
        old, is_rest = self.probabilities, self.is_rest
        counts = counts * self.is_free + pseudocounts * self._shares * (_totals(self.classes, counts) > 0)
        class_totals = _totals(self.classes, counts) * (_totals(self.classes, self.is_tied) > 0)
        tied = normalised(_totals(self.parameters, counts) / self.repeats, class_totals, old)
        old_room = _totals(self.sources, old * is_rest)
        room = normalised(_totals(self.classes, counts * is_rest), class_totals, old_room)
        rest_totals = _totals(self.sources, counts * is_rest)
        unvisited = old * normalised(room, old_room, np.ones(len(old)))
        rest = np.where(rest_totals > 0, room * normalised(counts, rest_totals, old), unvisited)
        return np.where(self.is_tied, tied, np.where(is_rest, rest, old))

    def log_prior(self, pseudocounts: Floats) -> float:
        return float((pseudocounts * self._shares)[self.is_free] @ log(self.probabilities[self.is_free]))


class FreeEdges:
    """The same two choices as unconstrained numbers: that of each class with ties, and each node's within its rest."""

    def __init__(self, tying: Tying) -> None:
        self._tying, old = tying, tying.probabilities
        self._in_class = inside = tying.is_free & (_totals(tying.classes, tying.is_tied) > 0)
        keys = np.where(tying.is_tied, tying.parameters, -1 - tying.classes)[inside]
        _, firsts, self._choices = np.unique(keys, return_index=True, return_inverse=True)
        self._of_classes = Simplexes(tying.classes[inside][firsts], self._by_choice(old))
        self._of_nodes = Simplexes(tying.sources[tying.is_rest], old[tying.is_rest])
        self._room = _totals(tying.sources, old * tying.is_rest)
        parts = self._of_classes.vector(self._by_choice(old)), self._of_nodes.vector(old[tying.is_rest])
        self.vector, self._cut = np.concatenate(parts), len(parts[0])
        # Of the edges that share a probability, only the first stands for it.
        self.is_estimated = np.zeros(len(old), bool)
        self.is_estimated[inside] = self._of_classes.is_estimated[self._choices]
        self.is_estimated[tying.is_rest] |= self._of_nodes.is_estimated
        self.is_estimated &= np.isin(np.arange(len(old)), np.unique(tying.parameters, return_index=True)[1])

    def probabilities(self, vector: Floats) -> Floats:
        tying, shares = self._tying, self._room.copy()
        shares[self._in_class] = self._of_classes.probabilities(vector[: self._cut])[self._choices]
        shares[tying.is_rest] *= self._of_nodes.probabilities(vector[self._cut :])
        return np.where(tying.is_free, shares / tying.repeats, tying.probabilities)

    def gradient(self, probabilities: Floats, counts: Floats) -> Floats:
        """Of sum(counts * log probabilities)."""
        is_rest = self._tying.is_rest
        return np.append(
            self._of_classes.gradient(self._by_choice(probabilities), self._by_choice(counts)),
            self._of_nodes.gradient(probabilities[is_rest], counts[is_rest]),
        )

    def _by_choice(self, values: Floats) -> Floats:
        return np.bincount(self._choices, values[self._in_class]).astype(np.float64)

"""Train edges of which some share a probability, and some are held fixed.

Nodes that share one tie share all of theirs, and form a *class*. That is what gives the maximum a closed form:
a class chooses among its ties and "the rest" as one, and then each node chooses within its own rest.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, log
from ..core.probabilities import normalised
from .structure import TiedEdges

Mask = NDArray[np.bool_]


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

    def most_likely(self, counts: Floats, pseudocounts: Floats) -> Floats:
        """Each tie gets its pseudocount once. A class that was never visited keeps its probabilities."""
        old, is_rest = self.probabilities, self.is_rest
        counts = counts * self.is_free + pseudocounts * self._shares * (_totals(self.classes, counts) > 0)
        class_totals = _totals(self.classes, counts) * (_totals(self.classes, self.is_tied) > 0)
        repeats = _totals(np.unique(self._keys(), return_inverse=True)[1], np.ones(len(old)))  # of a tie in one node
        tied = normalised(_totals(self.parameters, counts) / repeats, class_totals, old)
        old_room = _totals(self.sources, old * is_rest)
        room = normalised(_totals(self.classes, counts * is_rest), class_totals, old_room)
        rest_totals = _totals(self.sources, counts * is_rest)
        unvisited = old * normalised(room, old_room, np.ones(len(old)))
        rest = np.where(rest_totals > 0, room * normalised(counts, rest_totals, old), unvisited)
        return np.where(self.is_tied, tied, np.where(is_rest, rest, old))

    def log_prior(self, pseudocounts: Floats) -> float:
        return float((pseudocounts * self._shares)[self.is_free] @ log(self.probabilities[self.is_free]))

    def n_parameters(self) -> int:
        tied_classes = np.unique(self.classes[self.is_tied])
        choices = (
            len(np.unique(self.parameters[self.is_free])) + np.isin(tied_classes, self.classes[self.is_rest]).sum()
        )
        return int(choices - len(tied_classes) - len(np.unique(self.sources[self.is_rest])))

    def _keys(self) -> Integers:
        return self.sources * (self.parameters.max() + 1) + self.parameters

"""Train edges of which some share a probability, and some are held fixed.

Nodes that share one tie share all of theirs, and form a *class*. That is what gives the maximum a closed form:
a class chooses among its ties and "the rest" as one, and then each node chooses within its own rest.
"""

from functools import cached_property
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
    """The free probabilities of some edges: for EM, and as a `vector` of unconstrained numbers."""

    def __init__(self, edges: TiedEdges, is_fixed: Mask) -> None:
        sources, _, self._old, ties = edges
        is_tied, n_ties, ones = ties >= 0, ties.max() + 1, np.ones(len(ties))
        self._parameters = parameters = np.where(is_tied, ties, n_ties + np.arange(len(ties)))
        class_of_node = n_ties + np.arange(sources.max() + 1)
        np.minimum.at(class_of_node, sources[is_tied], ties[is_tied])
        self._classes = classes = class_of_node[sources]
        # Beside a fixed edge, a class's nodes could have different room for their ties, so those stay too.
        self._is_free = ~is_fixed & ~(is_tied & (_totals(classes, is_fixed) > 0)) & (self._old > 0)
        self._is_rest, self._shares = self._is_free & ~is_tied, self._is_free / _totals(parameters, ones)
        in_node = np.unique(sources * (parameters.max() + 1) + parameters, return_inverse=True)[1]
        self._repeats = _totals(in_node, ones)  # of a tie among the edges of one node
        self._room, self._node_of_rest = _totals(sources, self._old * self._is_rest), sources[self._is_rest]

        # The free edges of the classes that have free ties, and the choice that each belongs to.
        self._in_class = self._is_free & (_totals(classes, self._is_free & is_tied) > 0)
        keys = np.where(is_tied, ties, -1 - classes)[self._in_class]
        _, firsts, self._choices = np.unique(keys, return_index=True, return_inverse=True)
        self._class_of_choice = classes[self._in_class][firsts]

    def most_likely(self, counts: Floats, pseudocounts: Floats) -> Floats:
        """Each tie gets its pseudocount once. A class or a node that was never visited keeps its choice."""
        counts = counts + pseudocounts * self._shares * (_totals(self._classes, counts) > 0)
        parts = zip(
            (self._class_of_choice, self._node_of_rest), self._split(counts), self._split(self._old), strict=True
        )
        return self._joined(*(normalised(n, _totals(of, n), old / _totals(of, old)) for of, n, old in parts))

    def log_prior(self, pseudocounts: Floats) -> float:
        return float((pseudocounts * self._shares)[self._is_free] @ log(self._old[self._is_free]))

    @cached_property
    def vector(self) -> Floats:
        return self._simplexes.vector(np.concatenate(self._split(self._old)))

    def probabilities(self, vector: Floats) -> Floats:
        return self._joined(*np.split(self._simplexes.probabilities(vector), [len(self._class_of_choice)]))

    def gradient(self, probabilities: Floats, counts: Floats) -> Floats:
        """Of sum(counts * log probabilities), in the `vector`."""
        return self._simplexes.gradient(*(np.concatenate(self._split(each)) for each in (probabilities, counts)))

    def estimated(self) -> Mask:
        """The edges that can change. Of those that share a probability, only the first stands for it."""
        of_classes, of_nodes = np.split(self._simplexes.is_estimated, [len(self._class_of_choice)])
        found = np.zeros(len(self._old), bool)
        found[self._in_class] = of_classes[self._choices]
        found[self._is_rest] |= of_nodes
        return found & np.isin(np.arange(len(found)), np.unique(self._parameters, return_index=True)[1])

    @cached_property
    def _simplexes(self) -> Simplexes:
        groups = np.append(self._class_of_choice, self._classes.max() + 1 + self._node_of_rest)
        return Simplexes(groups, np.concatenate(self._split(self._old)))

    def _split(self, values: Floats) -> tuple[Floats, Floats]:
        """From a number for each edge, those of the classes' choices and those of the nodes' rests."""
        return np.bincount(self._choices, values[self._in_class]).astype(np.float64), values[self._is_rest]

    def _joined(self, of_classes: Floats, of_nodes: Floats) -> Floats:
        """The edges' probabilities, from those of the two choices."""
        shares = self._room.copy()
        shares[self._in_class] = of_classes[self._choices]
        shares[self._is_rest] *= of_nodes
        return np.where(self._is_free, shares / self._repeats, self._old)

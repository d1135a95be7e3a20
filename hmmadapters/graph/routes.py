"""Remove silent nodes: join each node that emits to the next ones, over all the routes between them.

An *entry* is a node with one of the emitting nodes (or the end) that it leads to. Its value is a sum of *terms*:
an edge out of the node, times an entry of that edge's target. Levels of silent nodes are worked out last first.
"""

from collections.abc import Iterator
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, Integers, bounds_of
from ..core.errors import InvalidModel
from ..core.probabilities import normalised

MAX_TERMS = 30_000_000


class _Level(NamedTuple):
    entries: slice
    sums: Integers  # for each term: the entry that it adds to, counted within the level
    edges: Integers
    onward: Integers  # and the entry that it continues with


class Routes:
    """For nodes numbered as in an `Expansion`. The results join `sources` to `targets`, sorted by both."""

    def __init__(self, n_emitting: int, sources: Integers, targets: Integers) -> None:
        n_nodes, width = max(sources.max(), targets.max(), n_emitting) + 1, n_emitting + 1
        firsts, counts, destinations = np.arange(n_nodes), np.ones(n_nodes, np.int64), np.arange(width)
        self.n_edges, self._levels, n_entries, n_terms = len(sources), list[_Level](), width, 0
        for edges in _edges_by_level(n_emitting, sources, targets):
            sizes = counts[targets[edges]]
            if (n_terms := n_terms + sizes.sum()) > MAX_TERMS:
                raise InvalidModel(f"the silent states join the others in more than {MAX_TERMS:,} ways, the limit")
            onward = np.arange(sizes.sum()) + np.repeat(firsts[targets[edges]] - bounds_of(sizes)[:-1], sizes)
            edges = np.repeat(edges, sizes)
            keys, sums = np.unique(sources[edges] * width + destinations[onward], return_inverse=True)
            self.sources, self.targets = np.divmod(keys, width)
            self._levels.append(_Level(entries := slice(n_entries, n_entries + len(keys)), sums, edges, onward))
            if entries.stop > len(destinations):
                destinations = np.resize(destinations, 2 * entries.stop)
            nodes, starts, sizes = np.unique(self.sources, return_index=True, return_counts=True)
            firsts[nodes], counts[nodes], destinations[entries] = n_entries + starts, sizes, self.targets
            n_entries = entries.stop

    def total(self, probabilities: Floats) -> Floats:
        """For each pair, the sum over its routes."""
        return self._values(probabilities, np.add)[self._levels[-1].entries]

    def best(self, probabilities: Floats) -> Floats:
        """For each pair, its most probable route."""
        return self._values(probabilities, np.maximum)[self._levels[-1].entries]

    def edge_counts(self, probabilities: Floats, pair_counts: Floats) -> Floats:
        """Share each pair's count among its routes, in proportion to their probabilities."""
        values = self._values(probabilities, np.add)
        entry_counts, counts = np.zeros_like(values), np.zeros(self.n_edges)
        entry_counts[self._levels[-1].entries] = pair_counts
        for entries, sums, edges, onward in reversed(self._levels):
            terms = probabilities[edges] * values[onward]
            shares = entry_counts[entries][sums] * normalised(terms, values[entries][sums], terms)
            np.add.at(entry_counts, onward, shares)
            np.add.at(counts, edges, shares)
        return counts

    def _values(self, probabilities: Floats, combine: np.ufunc) -> Floats:
        values = np.zeros(self._levels[-1].entries.stop)
        values[: self._levels[0].entries.start] = 1.0
        for entries, sums, edges, onward in self._levels:
            combine.at(values[entries], sums, probabilities[edges] * values[onward])
        return values


def _edges_by_level(n_emitting: int, sources: Integers, targets: Integers) -> Iterator[Integers]:
    """Those out of silent nodes whose targets are all done, and so on; lastly, all the others."""
    edges_of: dict[int, list[int]] = {}
    order = TopologicalSorter[int]()
    for edge in np.flatnonzero(sources > n_emitting).tolist():
        source, target = int(sources[edge]), int(targets[edge])
        edges_of.setdefault(source, []).append(edge)
        order.add(source, *[target] * (target > n_emitting))
    order.prepare()
    while nodes := order.get_ready():
        yield np.concatenate([edges_of[node] for node in nodes])
        order.done(*nodes)
    yield np.flatnonzero(sources <= n_emitting)

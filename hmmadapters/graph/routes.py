"""Remove silent nodes: join each node that is kept to the next ones, over all the routes between them.

An *entry* is a node with one of the kept nodes that it leads to. Its value is a sum of *terms*: an edge out of the
node, times an entry of that edge's target. Levels of silent nodes are worked out last first.
"""

from collections.abc import Iterator
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, bounds_of
from ..core.errors import InvalidModel
from ..core.probabilities import normalised

MAX_TERMS = 30_000_000

Mask = NDArray[np.bool_]


class _Level(NamedTuple):
    entries: slice
    sums: Integers  # for each term: the entry that it adds to, counted within the level
    edges: Integers
    onward: Integers  # and the entry that it continues with


class Routes:
    """Along those edges that are used. The results join `sources` to `targets`, sorted by both."""

    def __init__(self, is_kept: Mask, sources: Integers, targets: Integers, is_used: Mask) -> None:
        width = n_entries = len(is_kept)
        firsts, counts, destinations = np.arange(width), is_kept.astype(np.int64), np.arange(width)
        self.n_edges, self._levels, n_terms = len(sources), list[_Level](), 0
        for edges in edges_by_level(is_kept, sources, targets, is_used):
            sizes = counts[targets[edges]]
            if (n_terms := n_terms + sizes.sum()) > MAX_TERMS:
                raise InvalidModel(f"the silent states join the others in more than {MAX_TERMS:,} ways, the limit")
            onward = np.arange(sizes.sum()) + np.repeat(firsts[targets[edges]] - bounds_of(sizes)[:-1], sizes)
            edges = np.repeat(edges, sizes)
            keys, sums = np.unique(sources[edges] * width + destinations[onward], return_inverse=True)
            self.sources, self.targets = np.divmod(keys, width)
            self._levels.append(_Level(entries := slice(n_entries, n_entries + len(keys)), sums, edges, onward))
            if not len(keys) or is_kept[self.sources[0]]:  # then nothing continues with these
                continue
            if entries.stop > len(destinations):
                destinations = np.resize(destinations, 2 * entries.stop)
            nodes, starts, sizes = np.unique(self.sources, return_index=True, return_counts=True)
            firsts[nodes], counts[nodes], destinations[entries] = n_entries + starts, sizes, self.targets
            n_entries = entries.stop
        self._levels = [level for level in self._levels[:-1] if len(level.sums)] + self._levels[-1:]

    def combined(self, weights: Floats, combine: np.ufunc = np.add, as_logs: bool = False) -> Floats:
        """For each pair, the sum over its routes or, with `np.maximum`, the best of them."""
        return self._values(weights, combine, as_logs)[self._levels[-1].entries]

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

    def underflows(self, probabilities: Floats) -> Integers:
        """The pairs that are possible, but too improbable for a float."""
        is_possible = self.combined((probabilities > 0).astype(np.float64), np.maximum) > 0
        return np.flatnonzero(is_possible & (self.combined(probabilities) == 0))

    def _values(self, weights: Floats, combine: np.ufunc, as_logs: bool = False) -> Floats:
        zero, one, times = (-np.inf, 0.0, np.add) if as_logs else (0.0, 1.0, np.multiply)
        values = np.full(self._levels[-1].entries.stop, zero)
        values[: self._levels[0].entries.start] = one
        for entries, sums, edges, onward in self._levels:
            combine.at(values[entries], sums, times(weights[edges], values[onward]))
        return values


def edges_by_level(is_kept: Mask, sources: Integers, targets: Integers, is_used: Mask) -> Iterator[Integers]:
    """Those out of silent nodes whose targets are all done, and so on; lastly, those out of the kept nodes."""
    edges_of: dict[int, list[int]] = {}
    order, edges = TopologicalSorter[int](), np.flatnonzero(is_used & ~is_kept[sources])
    for edge, source in zip(edges.tolist(), sources[edges].tolist(), strict=True):
        edges_of.setdefault(source, []).append(edge)
        order.add(source)
    for edge in edges[~is_kept[targets[edges]]].tolist():
        order.add(int(sources[edge]), int(targets[edge]))
    order.prepare()
    while nodes := order.get_ready():
        yield np.array([edge for node in nodes for edge in edges_of.get(node, ())], np.int64)
        order.done(*nodes)
    yield np.flatnonzero(is_used & is_kept[sources])

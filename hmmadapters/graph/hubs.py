"""Hubs: silent nodes that the compiler keeps, since removing one would cost the product of its edges.

The transitions of such a model store edges between *nodes*: its states, and then its hubs in topological order.
Whatever needs an edge for each pair of states gets those on demand, multiplied out.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import Floats, Integers, log
from ..core.edges import Edges
from ..core.errors import InvalidModel, UnsupportedModel
from ..transitions.base import LogWeights
from ..transitions.fixed import Fixed
from .routes import MAX_TERMS, Mask, Routes, edges_by_level

MIN_STATES = 129  # with fewer, whole matrices are as quick, unless the emissions are symbols
MIN_SAVING = 10  # edges, for a silent node to be kept
MIN_GAIN = 10  # the factor by which the edges must shrink, to make up for the inter-sequence kernels
_MOST_CELLS = 1 << 22  # hubs x pairs, in looking pairs up


def choose_hubs(n_states: int, is_kept: Mask, sources: Integers, targets: Integers, is_used: Mask) -> Integers:
    """Last first, keep each silent node that would multiply its edges. None are kept if all together save little."""
    hubs: list[int] = []
    if n_states < MIN_STATES:
        return np.array(hubs, np.int64)
    n_arriving, n_stored = np.bincount(targets[is_used], minlength=len(is_kept)), 0.0
    with_hubs, without = np.tile(is_kept.astype(np.float64), (2, 1))  # how many edges one into each node turns into
    *levels, last = edges_by_level(is_kept, sources, targets, is_used)
    for edges in levels:
        nodes = np.unique(sources[edges])
        for sizes in (with_hubs, without):
            np.add.at(sizes, sources[edges], sizes[targets[edges]])
            sizes[nodes] = np.minimum(sizes[nodes], n_states)
        chosen = nodes[(n_arriving[nodes] - 1) * (with_hubs[nodes] - 1) >= MIN_SAVING]
        n_stored, with_hubs[chosen] = n_stored + with_hubs[chosen].sum(), 1
        hubs += chosen.tolist()
    n_stored += with_hubs[targets[last]].sum()
    n_pairs = np.minimum(np.bincount(sources[last], without[targets[last]]), n_states).sum()
    return np.array(hubs[::-1] if n_pairs >= MIN_GAIN * n_stored or n_pairs > MAX_TERMS else [], np.int64)


class HubGraph:
    """The shape of the stored edges, which all the models of one state graph share."""

    def __init__(self, n_states: int, n_hubs: int, sources: Integers, targets: Integers) -> None:
        self.n_states, self.n_hubs, self.sources, self.targets = n_states, n_hubs, sources, targets

    def __reduce__(self) -> tuple[Any, ...]:
        return HubGraph, (self.n_states, self.n_hubs, self.sources, self.targets)

    @cached_property
    def routes(self) -> Routes:
        """From the stored edges to the pairs of states."""
        is_state = np.arange(self.n_states + self.n_hubs) < self.n_states
        try:
            return Routes(is_state, self.sources, self.targets, np.ones(len(self.sources), bool))
        except InvalidModel as error:
            raise UnsupportedModel(
                f"this needs an edge for each pair of states, and {error}; likelihoods, Viterbi, posteriors, "
                "training and sampling have no such limit"
            ) from None


class ThroughHubs(Fixed):
    """A step's probability is the sum over its routes or, if `is_best`, that of its best route."""

    def __init__(self, graph: HubGraph, probabilities: Floats, is_best: bool = False) -> None:
        super().__init__(graph.n_states, Edges(graph.sources, graph.targets, probabilities))
        self.graph, self.n_hubs, self.is_best = graph, graph.n_hubs, is_best

    def __reduce__(self) -> tuple[Any, ...]:
        return ThroughHubs, (self.graph, self._edges.probabilities, self.is_best)

    def describe(self) -> str:
        return f"{len(self._edges.sources)} edges, with {self.n_hubs} silent hub{'s' * (self.n_hubs > 1)}"

    @property
    def stored_edges(self) -> Edges:
        return self._edges

    @cached_property
    def has_edges(self) -> bool:
        try:
            return bool(self.graph.routes)
        except UnsupportedModel:
            return False

    @cached_property
    def edges(self) -> Edges:
        routes = self.graph.routes
        values = routes.combined(self._edges.probabilities, np.maximum if self.is_best else np.add)
        return Fixed(self.n_states, Edges(routes.sources, routes.targets, values)).edges

    @cached_property
    def log_edges(self) -> Floats:
        """Worked out in logs where a probability may have underflowed, as the engine would not let it."""
        if self.edges.probabilities.min(initial=1.0) >= np.finfo(float).tiny:
            return log(self.edges.probabilities)
        return self.graph.routes.combined(log(self._edges.probabilities), self._combine_logs, as_logs=True)

    @property
    def _combine_logs(self) -> np.ufunc:
        return np.maximum if self.is_best else np.logaddexp

    def log_moves(self, logs: Floats, sources: Integers, targets: Integers) -> Floats:
        """Each distinct pair is followed through the hubs in order."""
        n_states, (origins, ends, _) = self.n_states, self._edges
        stored, combine = self._edges.lookup(n_states + self.n_hubs, logs), self._combine_logs
        pairs, places = np.unique(sources.astype(np.int64) * n_states + targets, return_inverse=True)
        links, found = np.flatnonzero((origins >= n_states) & (ends >= n_states)), []
        hubs = n_states + np.arange(self.n_hubs)[:, None]
        for some in np.array_split(pairs, 1 + len(pairs) * self.n_hubs // _MOST_CELLS):
            first, last = np.divmod(some, n_states)
            reached = stored(first, hubs)
            for edge in links[origins[links].argsort()].tolist():
                row = reached[ends[edge] - n_states]
                combine(row, reached[origins[edge] - n_states] + logs[edge], out=row)
            found.append(combine(stored(first, last), combine.reduce(reached + stored(hubs, last))))
        return np.concatenate(found)[places].reshape(np.shape(sources))

    @cached_property
    def row_totals(self) -> Floats:
        """If `is_best`, an upper bound."""
        (_, targets, probabilities), n_nodes = self._edges, self.n_states + self.n_hubs
        onward = self._edges.log_onward(np.zeros((1, self.n_states)), n_nodes)[0]
        return self._edges.sum_by_source(n_nodes, probabilities * np.exp(onward[targets]))[: self.n_states]

    def check(self, state_names: Sequence[str], ends: Floats | None, check_sums: bool) -> None:
        if check_sums and not np.allclose(self.row_totals + (0.0 if ends is None else ends), 1, rtol=0, atol=1e-7):
            super().check(state_names, ends, check_sums)

    def chain(self, logs: LogWeights, covariates: Any, bounds: Integers) -> Any:
        from ..engine.varying.hubs import HubChain

        edges = self._edges.sources, self._edges.targets, logs.edges
        return HubChain(logs.start, edges, logs.ends, self.is_best, lambda: (*self.edges[:2], self.log_edges))

"""A chain with hubs: silent nodes that a step may pass through, at the cost of their own edges.

A step first gathers the column into each hub, in order. Each tile then takes what its direct edges bring, and what
the hubs scatter into it. This is a sparse matrix plus terms of low rank. Twin: `hmmreference.hubs`.
"""

import math
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ..chain.blocks import Block
from ..chain.semirings import FLOOR, PLANES, Best, Number, Scaled, Semiring, Wide
from ..chain.stepping import FIXED, Stepping, add_to
from ..chain.tiling import Layout, TiledMatrix, flow_from_memory
from ..chain.weights import NO_STEPS, Chain, Weights, support
from ..compiling import Kernel, inlined, specialised
from ..simd import vector as v
from ..simd.memory import aligned


class Hubs(NamedTuple):
    """The edges of the hubs in a semiring, and one thread's room for them."""

    gathers: TiledMatrix  # a tile for each hub. An entry is from a tile of states or, numbered after those, a hub
    scatters: TiledMatrix  # a tile for each tile of states. An entry is from a hub
    values: Any  # a row a hub, with its value in every lane
    notes: Any  # a row a hub: the state that its best route came from or, in counting, its uses


class HubChain(Chain):
    """Nodes from `len(log_start)` on are hubs, and an edge between two of them leads to the later one.

    The weight of a step is the sum over its routes or, if the chain `is_best`, that of its best route. The kernels
    for the other kind of semiring, and those of the k best paths, run on the chain that `multiply_out` gives.
    """

    varies = True
    suits_inter_sequence = is_mixing = is_left_to_right = False

    def __init__(
        self,
        log_start: Floats,
        edges: tuple[Integers, Integers, Floats],
        log_ends: Floats,
        is_best: bool,
        multiply_out: Callable[[], tuple[Integers, Integers, Floats]],
        layout: Layout | None = None,
    ) -> None:
        (sources, targets, logs), n_states = edges, len(log_start)
        self._is_direct = direct = (sources < n_states) & (targets < n_states)
        if layout is None and (layout := Layout.cheapest(n_states, sources[direct], targets[direct])).single:
            layout = Layout.tiled(n_states, 4)
        super().__init__(log_start, sources[direct], targets[direct], logs[direct], log_ends, layout)
        self.edges, self.is_best, self._multiply_out = edges, is_best, multiply_out
        self.n_hubs = max(int(np.max(edges[:2], initial=0)) + 1 - n_states, 1)
        self._converted: dict[Semiring, list[TiledMatrix] | None] = {}

    def _reversed(self, log_start: Floats, logs: Floats, log_ends: Floats, is_best: bool) -> "HubChain":
        def multiply_out() -> tuple[Integers, Integers, Floats]:
            sources, targets, weights = self._multiply_out()
            return targets, sources, weights

        last = self.n_states + self.n_hubs - 1
        sources, targets = (
            np.where(each < self.n_states, each, self.n_states + last - each) for each in self.edges[:2]
        )
        return HubChain(log_ends, (targets, sources, logs), log_start, is_best, multiply_out, self.layout)

    @cached_property
    def reverse(self) -> "HubChain":
        return self._reversed(self.log_start, self.edges[2], self.log_ends, self.is_best)

    @cached_property
    def mirrored_support(self) -> "HubChain":
        return self._reversed(support(self.log_start), support(self.edges[2]), support(self.log_ends), is_best=True)

    @cached_property
    def _multiplied_out(self) -> Chain:
        return Chain(self.log_start, *self._multiply_out(), self.log_ends, self.layout)

    def with_edges(self) -> Chain:
        return self._multiplied_out

    def weights_in(self, semiring: Semiring, block: Block) -> Weights | None:
        if (semiring is Best) != self.is_best:
            return self._multiplied_out.weights(semiring)
        if semiring not in self._converted:
            self._converted[semiring] = self._convert(semiring)
        if (direct := self.weights(semiring)) is None or (matrices := self._converted[semiring]) is None:
            return None
        room = aligned(self.n_hubs, self.layout.lanes * PLANES[semiring]), np.zeros((self.n_hubs, self.layout.lanes))
        return direct._replace(steps=Hubs(matrices[0], matrices[1], *room), stepping=_stepping(semiring))  # type: ignore[arg-type]

    def edge_weights_in(self, block: Block, as_logs: bool) -> tuple[Floats, Any]:
        return self.edges[2][None] if as_logs else np.exp(self.edges[2][None]), NO_STEPS

    def with_hub_values(self, semiring: Semiring, block: Block, lattice: Floats) -> Floats:
        """A forward lattice whose columns are the states, one for the end, and then the hubs."""
        weights, planes = self.weights_in(semiring, block), PLANES[semiring]
        assert weights
        extended = np.empty((len(lattice), planes, self.n_states + 1 + self.n_hubs))
        extended[:, :, : self.n_states] = lattice.reshape(len(lattice), planes, -1)[:, :, : self.n_states]
        hub_values(semiring, self.layout.lanes)(weights.matrix, weights.steps, lattice, extended)
        return extended.reshape(len(lattice), -1)

    def _convert(self, semiring: Semiring) -> list[TiledMatrix] | None:
        """`Scaled` takes a whole route as one of its three factors, so the route must be in range."""
        if semiring is Scaled and self._least_route() <= math.log(FLOOR):
            return None
        matrices = []
        for logs, _, _ in self._tiled_hubs:
            if (weights := self.layout.convert(semiring, logs.weights, self.layout.lanes)) is None:
                return None
            matrices.append(logs._replace(weights=weights))
        return matrices

    def _least_route(self) -> float:
        """The least log weight of a possible route through hubs, or of its beginning."""
        is_used = ~self._is_direct & (self.edges[2] > -np.inf)
        sources, targets, logs = self.edges[0][is_used], self.edges[1][is_used], self.edges[2][is_used]
        least, is_first = np.zeros(self.n_states + self.n_hubs), sources < self.n_states
        np.minimum.at(least, targets[is_first], logs[is_first])
        links = np.flatnonzero(~is_first & (targets >= self.n_states))
        for edge in links[sources[links].argsort()].tolist():
            least[targets[edge]] = min(least[targets[edge]], least[sources[edge]] + logs[edge])
        return float((least[sources] + logs).min(initial=0.0))

    @cached_property
    def _tiled_hubs(self) -> list[tuple[TiledMatrix, Integers, Integers]]:
        """For the gathers and the scatters: their logs, their edges, and where those lie in the flattened weights."""
        (sources, targets, logs), (lanes, tiles, *_), n_states = self.edges, self.layout, self.n_states
        layout, found = (
            Layout(lanes, max(tiles, self.n_hubs), single=False),
            list[tuple[TiledMatrix, Integers, Integers]](),
        )
        is_state = sources < n_states
        gathers = (
            targets >= n_states,
            np.where(is_state, sources // lanes, tiles + sources - n_states),
            (targets - n_states) * lanes + sources % lanes * is_state,
        )
        for is_chosen, origins, places in (gathers, (~is_state & (targets < n_states), sources - n_states, targets)):
            edges = np.flatnonzero(is_chosen)
            matrix, slots = layout.lay_out(origins[edges], places[edges], logs[edges], np.full(1, -np.inf))
            found.append((matrix, edges, slots))
        return found

    @cached_property
    def _count_slots(self) -> tuple[Integers, int]:
        """Where the kernel counts each edge, and in how much room: direct edges, then gathers, then scatters."""
        slots, size = np.empty(len(self._is_direct), np.int64), 0
        for matrix, edges, own in [(self.tiled, np.flatnonzero(self._is_direct), self.edge_slots), *self._tiled_hubs]:
            slots[edges], size = size + own, size + int(matrix.first_entry[-2]) * self.layout.lanes
        return slots, size

    def room_for_counts(self, weights: Weights, block: Block, n_sets: int) -> tuple[int, int]:
        assert not self.is_best
        return n_sets, self.reverse._count_slots[1]

    def read_counts(self, counts: Floats, weights: Weights, block: Block) -> tuple[Floats, Any]:
        return counts.take(self.reverse._count_slots[0], 1), weights.origins


@inlined
def _pooled_scaled(total: Scaled) -> Scaled:
    return Scaled(v.splat(v.lane_sum(total.value), total.value))


@inlined
def _pooled_wide(total: Wide) -> Wide:
    """The mantissa is brought back under 2, or it would overflow along a series of hubs."""
    top, like = v.lane_max(total.exponent), total.mantissa
    mantissa = v.splat(v.lane_sum(like * v.power_of_two(total.exponent - top)), like)
    return Wide(mantissa, v.splat(top, like)).rescaled(0.0)


@inlined
def _pooled_best(total: Best) -> Best:
    top = v.lane_max(total.score)
    lowest = -v.lane_max(v.where(total.score == top, 0.0 - total.source, -math.inf))
    return Best(v.splat(top, total.score), v.splat(lowest, total.score))


@inlined
def _sum(left: Number, right: Number) -> Number:
    return left.plus(right)


@inlined
def _better(left: Best, right: Best) -> Best:
    is_right = (right.score > left.score) | ((right.score == left.score) & (right.source < left.source))
    return Best(v.maximum(left.score, right.score), v.where(is_right, right.source, left.source))


# The total of a value's lanes, in every lane; and `plus` for sources in any order, of which the lower wins a tie.
POOLED: dict[Semiring, Any] = {Scaled: _pooled_scaled, Wide: _pooled_wide, Best: _pooled_best}
EITHER: dict[Semiring, Any] = {Scaled: _sum, Wide: _sum, Best: _better}


@inlined
def _hub_sum(hubs: Hubs, hub: int, zero: Number) -> Number:
    return zero.load(hubs.values, hub, 0)


@inlined
def _hub_best(hubs: Hubs, hub: int, zero: Best) -> Best:
    return Best(v.load(hubs.values, hub, 0, zero.score), v.load(hubs.notes, hub, 0, zero.score))


@cache
def _stepping(semiring: Semiring) -> Stepping:
    pooled, either, finds_paths = POOLED[semiring], EITHER[semiring], semiring is Best
    hub_value: Any = _hub_best if finds_paths else _hub_sum
    count_direct = FIXED[False].count

    @inlined
    def begin(matrix: TiledMatrix, hubs: Hubs, t: int, columns: Any, row: int, zero: Number) -> Hubs:
        gathers, tiles, lanes = hubs.gathers, len(matrix.first_entry) - 2, v.lane_count(zero[0])
        for hub in range(len(hubs.values)):
            total = zero
            for entry in range(gathers.first_entry[hub], gathers.first_entry[hub + 1]):
                source, weights = gathers.sources[entry], zero.load(gathers.weights, entry, 0)
                if source < tiles:
                    total = total.plus(zero.load(columns, row, source * lanes).times(weights))
                else:
                    total = either(total, hub_value(hubs, source - tiles, zero).times(weights))
            total = pooled(total)
            total.store(hubs.values, hub, 0)
            if finds_paths:
                v.store(hubs.notes, hub, 0, total.source)
        return hubs

    @inlined
    def flow(
        matrix: TiledMatrix, tile: int, hubs: Hubs, column: Number, columns: Any, row: int, zero: Number
    ) -> Number:
        total, scatters = flow_from_memory(matrix, tile, 0, column, columns, row, zero), hubs.scatters
        for entry in range(scatters.first_entry[tile], scatters.first_entry[tile + 1]):
            scattered = hub_value(hubs, scatters.sources[entry], zero).times(zero.load(scatters.weights, entry, 0))
            total = either(total, scattered)
        return total

    @inlined
    def count(
        reverse: TiledMatrix,
        tile: int,
        hubs: Hubs,
        leaving: Number,
        ahead: Any,
        row: int,
        counts: Any,
        own: int,
        weight: float,
    ) -> None:
        """Each hub notes the uses of the edges into it. After the last tile, it shares them among the edges out."""
        count_direct(reverse, tile, 0, leaving, ahead, row, counts, own, weight)
        gathers, scatters, like = hubs.gathers, hubs.scatters, leaving[0]
        tiles, lanes, first_gather = len(reverse.first_entry) - 2, v.lane_count(like), reverse.first_entry[-2]
        for entry in range(scatters.first_entry[tile], scatters.first_entry[tile + 1]):
            hub, weights = scatters.sources[entry], leaving.load(scatters.weights, entry, 0)
            used = leaving.times(hub_value(hubs, hub, leaving).times(weights)).plain() * weight
            add_to(counts, own, (first_gather + gathers.first_entry[-2] + entry) * lanes, used)
            add_to(hubs.notes, hub, 0, used)
        if tile < tiles - 1:
            return
        for later in range(len(hubs.values) - 1, -1, -1):
            uses = v.lane_sum(v.load(hubs.notes, later, 0, like)) * lanes  # since `inverse_sum` adds up equal lanes
            if not uses:
                continue
            v.store(hubs.notes, later, 0, v.splat(0.0, like))
            share = hub_value(hubs, later, leaving).inverse_sum()
            for entry in range(gathers.first_entry[later], gathers.first_entry[later + 1]):
                source, weights = gathers.sources[entry], leaving.load(gathers.weights, entry, 0)
                if source < tiles:
                    used = leaving.load(ahead, row, source * lanes).times(weights).times(share).plain() * uses
                else:
                    used = hub_value(hubs, source - tiles, leaving).times(weights).times(share).plain() * uses
                    add_to(hubs.notes, source - tiles, 0, used)
                add_to(counts, own, (first_gather + entry) * lanes, used)

    return FIXED[False]._replace(begin=begin, flow=flow, count=count)


@specialised
def hub_values(semiring: Semiring, lanes: int) -> Kernel:
    """Compile the filling in of the last columns of a (rows, planes, columns) lattice."""
    make_zero, begin = semiring.zero, _stepping(semiring).begin  # type: ignore[arg-type]

    def loop(matrix: TiledMatrix, hubs: Hubs, lattice: Any, extended: Any) -> None:
        first = extended.shape[2] - len(hubs.values)
        for row in range(len(lattice)):
            begin(matrix, hubs, row, lattice, row, make_zero(v.zeros(lanes)))
            for hub in range(len(hubs.values)):
                for plane in range(extended.shape[1]):
                    extended[row, plane, first + hub] = hubs.values[hub, plane * lanes]

    return loop

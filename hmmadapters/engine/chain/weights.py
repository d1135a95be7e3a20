"""The start, transition and end weights of a model, laid out for the kernels."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from ..simd.vector import REGISTER_LANES
from .blocks import Block
from .semirings import Best, Scaled, Semiring
from .stepping import FIXED, Stepping
from .tiling import Layout, TiledMatrix

MIXING_FLOOR = 2.0**-50
_FEW_STATES = 4  # with more, unrolling gains too little to pay for a kernel for each number
MANY_EDGES = 16  # for each state
NO_STEPS = np.empty(0, np.uint32)


class Weights(NamedTuple):
    """A chain in one semiring."""

    start: Floats
    matrix: TiledMatrix
    steps: Any  # what `stepping` needs of each step, if the chain varies
    stepping: Stepping
    origins: Any = slice(None)  # where a block's matrices lie among all


def support(logs: Floats) -> Floats:
    """The logs of a weight of one for all that is possible."""
    return np.where(logs > -np.inf, 0.0, -np.inf)


class Chain:
    """Log weights on edges from `sources` to `targets`, no pair twice. Nothing has to sum to one."""

    varies = False  # whether a step is anything but one fixed matrix, as in `varying`

    def __init__(
        self,
        log_start: Floats,
        sources: Integers,
        targets: Integers,
        log_weights: Floats,
        log_ends: Floats,
        layout: Layout | None = None,
    ) -> None:
        self.log_start, self.log_ends = log_start, log_ends
        self.sources, self.targets, self.log_weights = sources, targets, log_weights
        self.n_states = len(log_start)
        self._layout = layout
        self._retiled: dict[int, Chain] = {}
        self._weights: dict[tuple[Semiring, bool], Weights | None] = {}

    @cached_property
    def layout(self) -> Layout:
        return self._layout or Layout.cheapest(self.n_states, self.sources, self.targets)

    @cached_property
    def reverse(self) -> "Chain":
        """The same paths, read from the end to the start."""
        return Chain(self.log_ends, self.targets, self.sources, self.log_weights, self.log_start, self.layout)

    @cached_property
    def mirrored_support(self) -> "Chain":
        """The reverse, with a weight of one for all that is possible. It runs on mirrored blocks."""
        start, moves, ends = map(support, (self.log_start, self.log_weights, self.log_ends))
        return Chain(ends, self.targets, self.sources, moves, start, self.layout)

    @property
    def cells(self) -> int:
        """How many numbers a block holds for each position."""
        return self.layout.width

    def shortcut(self, observations: Any) -> Any:
        """A quicker way to likelihoods, best paths and posteriors, if there is one."""
        return None

    def for_inter_sequence(self, semiring: Semiring) -> "Chain":
        """The same chain, in tiles of a few states, as the inter-sequence kernels read it."""
        # Four states' scores and sources together would not fit in AVX2's registers.
        states = (
            2
            if self.n_states <= 2 or (semiring is Best and REGISTER_LANES < 8 and not self.traces_back_by_scores)
            else 4
        )
        if states not in self._retiled:
            edges = self.sources, self.targets, self.log_weights
            self._retiled[states] = Chain(self.log_start, *edges, self.log_ends, Layout.tiled(self.n_states, states))
        return self._retiled[states]

    @cached_property
    def suits_inter_sequence(self) -> bool:
        """Not if vectors of states take fewer products, as those of a long band do."""
        if not self.layout.has_diagonals or self.n_states < 64:
            return True
        intra, inter = (chain.tiled for chain in (self, self.for_inter_sequence(Scaled)))
        return bool(4 * self.layout.lanes * intra.first_entry[-2] > 3 * inter.weights.shape[1] * inter.first_entry[-2])

    @cached_property
    def n_unrolled(self) -> int:
        """How many states to compile the inter-sequence kernels for: 0, unless each of a few has all its entries."""
        is_complete = self.tiled.first_entry[-2] == self.layout.tiles * self.n_states
        return self.n_states if 1 < self.n_states <= _FEW_STATES and is_complete else 0

    @property
    def traces_back_by_scores(self) -> bool:
        """Whether Viterbi's inter-sequence kernel is quicker without back-pointers."""
        return self.n_states > 2 and len(self.sources) >= MANY_EDGES * self.n_states

    @cached_property
    def incoming(self) -> Floats:
        """The log weights with a row for each target, padded to the layout."""
        logs = np.full((self.n_states, self.layout.width), -np.inf)
        logs[self.targets, self.sources] = self.log_weights
        return logs

    @cached_property
    def is_mixing(self) -> bool:
        """Whether every state has a fair edge to every state, so that none can stay far behind.

        A value that underflows is then far below the rounding of every sum that it would have joined.
        """
        if len(self.sources) < self.n_states**2 or self.log_weights.min() < np.log(MIXING_FLOOR):
            return False
        return bool(max(self.log_weights.max(), self.log_start.max(), self.log_ends.max()) < 1)

    @cached_property
    def is_left_to_right(self) -> bool:
        """Whether no state can be come back to once left, as far as their order shows. Such a chain never forgets."""
        return self.n_states > 1 and bool((self.targets >= self.sources).all())

    def weights(self, semiring: Semiring, may_round: bool = False) -> Weights | None:
        """The chain in a semiring, or None where that semiring cannot hold it without rounding some to 0."""
        if (key := (semiring, may_round)) not in self._weights:
            logs = self.tiled
            start = self.layout.convert_column(semiring, self.log_start, may_round)
            weights = self.layout.convert(semiring, logs.weights, self.layout.lanes, may_round)
            found = None
            if start is not None and weights is not None:
                found = Weights(start, logs._replace(weights=weights), NO_STEPS, FIXED[self.layout.single])
            self._weights[key] = found  # only now, since other threads may be looking
        return self._weights[key]

    def weights_in(self, semiring: Semiring, block: Block) -> Weights | None:
        """Those that a block needs."""
        return self.weights(semiring)

    def with_edges(self) -> "Chain":
        """The same chain in a form that lists its edges, as `paths` needs."""
        return self

    def room_for_counts(self, weights: Weights, block: Block, n_sets: int) -> tuple[int, int]:
        """The shape in which the backward kernel, given the `weights` of the reverse, counts a block's steps."""
        return n_sets * self.layout.count_copies, int(weights.matrix.first_entry[-2]) * self.layout.lanes

    def read_counts(self, counts: Floats, weights: Weights, block: Block) -> tuple[Floats, Any]:
        """Those counts as rows of edges, and which of the batch's matrices or steps they belong to."""
        copies = self.layout.count_copies
        by_copy = counts.take(self.reverse.edge_slots, 1).reshape(len(counts) // copies, copies, len(self.sources))
        return by_copy.sum(1), weights.origins

    def edge_weights_in(self, block: Block, as_logs: bool) -> tuple[Floats, Any]:
        """(matrices, edges) weights, and the number of the matrix into each position, if there is more than one."""
        return self.log_weights[None] if as_logs else np.exp(self.log_weights[None]), NO_STEPS

    @property
    def tiled(self) -> TiledMatrix:
        """Of logs."""
        return self._tiled[0]

    @property
    def edge_slots(self) -> Integers:
        """Where each edge lies in the flattened weights."""
        return self._tiled[1]

    @cached_property
    def _tiled(self) -> tuple[TiledMatrix, Integers]:
        return self.layout.lay_out(self.sources, self.targets, self.log_weights, self.log_ends)

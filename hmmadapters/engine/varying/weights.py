"""A chain whose transitions differ from step to step.

A block's matrices are laid out in tiles, one after another, behind those of a fixed chain with the same edges. The
kernels of `chain` and `paths` then serve unchanged, but for an offset at each position.
"""

import math
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, NoReturn

import numpy as np

from ...core.arrays import Floats, Integers, log
from ...core.probabilities import SUM_TOLERANCE
from ..chain.blocks import Block
from ..chain.observations import Observations
from ..chain.semirings import CEILING, FLOOR, PLANES, Best, Scaled, Semiring, Wide
from ..chain.stepping import BY_STEP
from ..chain.tiling import Layout, TiledMatrix
from ..chain.weights import Chain, Weights
from ..compiling import Kernel, specialised
from ..simd import vector as v
from ..simd.elementary import split_log
from ..simd.memory import aligned, as_kernel_floats
from .matrices import DenseSteps
from .steps import BlockSteps, StepArrays, Steps

SOUND, OUT_OF_RANGE, UNSOUND = range(3)
_NO_TOTALS = np.empty(0)


def _refuse() -> NoReturn:
    raise ValueError("the transitions of a step are negative or not finite, or their rows lack their totals")


class VaryingChain(Chain):
    """`steps` give probabilities for the `edges` (sources, targets) or, without those, whole matrices.

    Each matrix is checked as it is read: its entries must be finite and not negative, and its rows must have the
    `row_totals`, if there are any. If not, `refuse` is called, to raise an error that names the fault.
    """

    varies = True
    suits_inter_sequence = is_mixing = False

    def __init__(
        self,
        log_start: Floats,
        log_ends: Floats,
        steps: Steps,
        edges: tuple[Integers, Integers] | None = None,
        row_totals: Floats | None = None,
        refuse: Callable[[], Any] = _refuse,
    ) -> None:
        sources, targets = edges or _all_edges(len(log_start))
        super().__init__(log_start, sources, targets, np.zeros(len(sources)), log_ends)
        self.steps, self.row_totals, self.refuse = steps, row_totals, refuse

    @cached_property
    def layout(self) -> Layout:
        return Layout.cheapest(self.n_states, self.sources, self.targets)._replace(has_diagonals=False)

    @cached_property
    def reverse(self) -> "VaryingChain":
        """Positions keep their order and their steps, as the backward kernel reads them."""
        reverse = VaryingChain(self.log_ends, self.log_start, self.steps, (self.targets, self.sources))
        reverse.layout, reverse.refuse = self.layout, self.refuse
        return reverse

    @cached_property
    def mirrored_support(self) -> "VaryingChain":
        support = super().mirrored_support
        mirror = VaryingChain(support.log_start, support.log_ends, _Support(self.steps), (self.targets, self.sources))
        mirror.layout = self.layout
        return mirror

    @property
    def cells(self) -> int:
        return self.layout.width + len(self._columns)

    def shortcut(self, observations: Observations) -> DenseSteps | None:
        if self.row_totals is not None and isinstance(self.steps, StepArrays):
            return DenseSteps.of(self, observations, self.steps.arrays, self.row_totals)
        return None

    def weights_in(self, semiring: Semiring, block: Block) -> Weights | None:
        if (fixed := self.weights(semiring)) is None:
            return None
        matrices, numbers, origins = self.steps.of_block(block)
        matrix, lanes = fixed.matrix, self.layout.lanes
        weights = aligned(len(matrix.weights) + len(matrices) * int(matrix.first_entry[-2]), lanes * PLANES[semiring])
        weights[: len(matrix.weights)] = matrix.weights
        values = as_kernel_floats(matrices).reshape(len(matrices), len(self.sources))
        values = values if len(self.sources) else np.zeros((len(matrices), 1))  # padding reads the first column
        totals = _NO_TOTALS if self.row_totals is None else as_kernel_floats(self.row_totals)
        inputs = matrix, self._columns, values, totals, np.empty(self.layout.width), weights[len(matrix.weights) :]
        if (outcome := lay_out_kernel(semiring, lanes)(*inputs)) == UNSOUND:
            self.refuse()
            _refuse()
        if outcome == OUT_OF_RANGE:
            return None
        return Weights(fixed.start, matrix._replace(weights=weights), numbers, BY_STEP[self.layout.single], origins)

    def room_for_counts(self, weights: Weights, block: Block, n_sets: int) -> tuple[int, int]:
        origins = weights.origins
        n_matrices = len(range(self.steps.n_matrices)[origins] if isinstance(origins, slice) else origins)
        return n_matrices, int(weights.matrix.first_entry[-2]) * self.layout.lanes

    def read_counts(self, counts: Floats, weights: Weights, block: Block) -> tuple[Floats, Any]:
        return counts.take(self.reverse.edge_slots, 1), weights.origins

    def edge_weights_in(self, block: Block, as_logs: bool) -> tuple[Floats, Any]:
        matrices, numbers, _ = self.steps.of_block(block)
        values = (
            as_kernel_floats(matrices).reshape(len(matrices), len(self.sources))
            if len(matrices)
            else np.ones((1, len(self.sources)))
        )
        return log(values) if as_logs else values, numbers

    @cached_property
    def _columns(self) -> Integers:
        """For each place in the tiles of one matrix, its edge, or -1."""
        columns = np.full(int(self.tiled.first_entry[-2]) * self.layout.lanes, -1, np.int32)
        columns[self.edge_slots] = np.arange(len(self.sources))
        return columns


@cache
def _all_edges(n_states: int) -> tuple[Integers, Integers]:
    return np.divmod(np.arange(n_states**2), n_states)


class _Support(Steps):
    """Ones where other steps are possible, for a block whose positions and pieces have been reversed."""

    def __init__(self, original: Steps) -> None:
        self.original = original

    def of_block(self, block: Block) -> BlockSteps:
        matrices, numbers, _ = self.original.of_block(block.mirrored())
        return BlockSteps(matrices > 0, numbers[::-1].copy())


@specialised
def lay_out_kernel(semiring: Semiring, lanes: int) -> Kernel:
    """Compile the copying of probabilities, a matrix a row, into tiles of a semiring's numbers."""
    is_scaled, is_best, is_wide = semiring is Scaled, semiring is Best, semiring is Wide

    def loop(matrix: TiledMatrix, columns: Any, values: Any, totals: Any, sums: Any, weights: Any) -> int:
        zeros, n_entries = v.zeros(lanes), matrix.first_entry[-2]
        is_sound, least, most = zeros > -1.0, v.splat(1.0, zeros), zeros
        for number in range(len(values)):
            for state in range(len(totals)):
                sums[state] = 0.0
            for entry in range(n_entries):
                value, row = v.gathered(values, number, columns, entry * lanes, zeros), number * n_entries + entry
                is_sound = is_sound & (value >= 0.0) & (value < math.inf)
                if len(totals):
                    sums[matrix.sources[entry]] += v.lane_sum(value)
                if is_scaled:
                    least, most = v.minimum(least, v.where(value > 0.0, value, 1.0)), v.maximum(most, value)
                    v.store(weights, row, 0, value)
                    continue
                shift = v.where(value < 2.0**-900, 128.0, 0.0)  # out of the subnormal numbers
                value = value * v.power_of_two(shift)
                if is_best:
                    v.store(weights, row, 0, split_log(value, 0.0 - shift))
                elif is_wide:
                    exponent = v.exponent_of(value)
                    v.store(weights, row, 0, value * v.power_of_two(0.0 - exponent))
                    v.store(weights, row, lanes, v.where(value > 0.0, exponent - shift, -math.inf))
            for state in range(len(totals)):
                if not abs(sums[state] - totals[state]) <= SUM_TOLERANCE:
                    return UNSOUND
        if v.any_lane(is_sound ^ (zeros > -1.0)):
            return UNSOUND
        return OUT_OF_RANGE if v.any_lane((least <= FLOOR) | (most > CEILING)) else SOUND

    return loop

"""Stay or jump, as in the copying model of Li and Stephens (2003), at a cost linear in the states.

The step into t is stay[t] * I + (1 - stay[t]) * targets, in every row. All jumps pass through one pooled sum, or for
Viterbi one maximum, so a step is two passes over the column. Twin: `hmmreference.copying`.
"""

import math
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, log
from ...core.errors import InputError
from ..chain.blocks import Block
from ..chain.semirings import FLOOR, PLANES, Best, Number, Scaled, Semiring
from ..chain.stepping import Stepping, add_to
from ..chain.tiling import Layout, TiledMatrix
from ..chain.weights import Chain, Weights, support
from ..compiling import Kernel, inlined, specialised
from ..simd import elementary
from ..simd import vector as v
from .hubs import EITHER, POOLED
from .steps import BlockSteps, Steps
from .weights import VaryingChain

LANES = 16
MAX_STATES_BY_EDGES = 2048
_STAY, _JUMP = range(2)
_NO_STATES = np.empty(0, np.int64)


class Jumps(NamedTuple):
    """A block's steps, in a semiring."""

    chances: Any  # of a stay and of a jump, a row for the step into each position and one more
    targets: Any  # one row
    n_alike: int  # how many states have tiles of targets like the first, which alone need be in cache


class StayOrJump(Chain):
    """`rates[t]` is -log P(no jump) in the step into position t. A jump lands by `targets`, maybe where it began.

    The counts are one column: the expected jumps into each position, and then onto each state.
    """

    varies = True
    suits_inter_sequence = is_mixing = False

    def __init__(
        self, log_start: Floats, log_ends: Floats, rates: Floats, targets: Floats, is_reversed: bool = False
    ) -> None:
        super().__init__(log_start, _NO_STATES, _NO_STATES, np.empty(0), log_ends, Layout.tiled(len(log_start), LANES))
        self.rates, self.landings, self.is_reversed = rates, targets, is_reversed
        self._log_landings, self._converted = log(targets), dict[Semiring, Floats | None]()
        self._least_log = self._log_landings.min(where=targets > 0, initial=0.0)
        self._is_uniform = bool(np.ptp(targets) == 0)
        self._n_alike = self.n_states // LANES * LANES * self._is_uniform

    @cached_property
    def reverse(self) -> "StayOrJump":
        return StayOrJump(self.log_ends, self.log_start, self.rates, self.landings, is_reversed=True)

    @cached_property
    def mirrored_support(self) -> "StayOrJump":
        return _Support(
            support(self.log_ends), support(self.log_start), self.rates, np.sign(self.landings), is_reversed=True
        )

    def with_edges(self) -> VaryingChain:
        if self.n_states > MAX_STATES_BY_EDGES:
            raise InputError(
                f"this takes a whole matrix for each step, so the limit is {MAX_STATES_BY_EDGES:,} states and not "
                f"{self.n_states:,}; likelihoods, Viterbi, posteriors and sampling have no such limit"
            )
        return VaryingChain(self.log_start, self.log_ends, _Matrices(self))

    def log_chances(self, block: Block) -> Floats:
        """Of a stay and of a jump, for each step into a position of the block, and the one out of it."""
        rates, given = np.zeros(len(block) + 1), self.rates[block.start : block.stop + (not block.closes)]
        rates[: len(given)] = given  # a stream does not close, but has no rate beyond its end
        if block.opens:
            rates[block.bounds[:-1]] = 0.0
        if not rates.min() >= 0:
            raise ValueError("a rate of jumps is negative or NaN")
        return np.column_stack([-rates, log(-np.expm1(-rates))])

    def weights_in(self, semiring: Semiring, block: Block) -> Weights | None:
        if semiring not in self._converted:
            self._converted[semiring] = self.layout.convert_column(semiring, self._log_landings)
        fixed, targets, logs = self.weights(semiring), self._converted[semiring], self.log_chances(block)
        least = logs[:, _JUMP].min(where=logs[:, _JUMP] > -np.inf, initial=0.0) + self._least_log
        if fixed is None or targets is None or (semiring is Scaled and least < math.log(FLOOR)):
            return None
        is_merged = semiring is Best and self._merge(logs)
        if (chances := self.layout.convert(semiring, logs, 2)) is None:
            return None
        stepping = _stepping(semiring, self.is_reversed, is_merged)  # type: ignore[arg-type]  # a class is hashable
        return Weights(fixed.start, fixed.matrix, Jumps(chances, targets, self._n_alike), stepping)

    def _merge(self, logs: Floats) -> bool:
        """Give each stay the chance of a jump back too, if that is the same for all states."""
        if self._is_uniform:
            logs[:, _STAY] = np.logaddexp(logs[:, _STAY], logs[:, _JUMP] + self._log_landings[0])
        return self._is_uniform

    def jumps_and_ends(self, semiring: Semiring, block: Block) -> tuple[Jumps, Floats]:
        """For `sample_jumps`, in a semiring that the forward pass could take."""
        weights, reverse = self.weights_in(semiring, block), self.reverse.weights(semiring)
        assert weights and reverse
        return weights.steps, reverse.start

    def room_for_counts(self, weights: Weights, block: Block, n_sets: int) -> tuple[int, int]:
        return len(block) + self.layout.tiles, LANES

    def read_counts(self, counts: Floats, weights: Weights, block: Block) -> tuple[Floats, Any]:
        n_steps = len(block) - block.closes  # row t is for the step out of t
        found = np.concatenate([counts[:n_steps].sum(1), counts[len(block) :].ravel()[: self.n_states]])
        places = np.concatenate([np.arange(n_steps) + block.start + 1, np.arange(self.n_states) + len(self.rates)])
        return found[:, None], places


class _Support(StayOrJump):
    """A weight of one for each stay and jump that is possible, in blocks that have been mirrored."""

    def log_chances(self, block: Block) -> Floats:
        return support(super().log_chances(block.mirrored())[::-1])

    def _merge(self, logs: Floats) -> bool:
        return True


class _Matrices(Steps):
    def __init__(self, chain: StayOrJump) -> None:
        self.chain, self.n_matrices = chain, len(chain.rates)

    def of_block(self, block: Block) -> BlockSteps:
        stay, jump = np.exp(self.chain.log_chances(block)).T[:, :, None, None]
        matrices = stay * np.eye(self.chain.n_states) + jump * self.chain.landings
        return BlockSteps(matrices, np.arange(len(matrices), dtype=np.uint32))


@inlined
def _targets(steps: Jumps, at: int, zero: Number) -> Number:
    return zero.load(steps.targets, 0, 0 if at < steps.n_alike else at)


@inlined
def _stay_alone(stay: Number, jump: Number, target: Number) -> Number:
    return stay


@inlined
def _stay_or_return(stay: Best, jump: Best, target: Best) -> Best:
    """A path of states does not show whether it stayed or jumped back, so Viterbi needs the sum of both."""
    back = jump.score + target.score
    high, low = v.maximum(stay.score, back), v.minimum(stay.score, back)
    return Best(high + elementary.log(1.0 + elementary.exp(low - high)), stay.source)


@inlined
def _position_row(steps: Jumps, t: int, own: int) -> int:
    return t


@cache
def _stepping(semiring: Semiring, is_reversed: bool, is_merged: bool) -> Stepping:
    """If the chances are merged, a stay's includes that of a jump back."""
    pooled, either = POOLED[semiring], EITHER[semiring]
    staying = _stay_or_return if semiring is Best and not is_merged else _stay_alone

    @inlined
    def begin(matrix: TiledMatrix, steps: Jumps, t: int, columns: Any, row: int, zero: Number) -> Any:
        total = zero
        for at in range(0, (len(matrix.first_entry) - 2) * LANES, LANES):
            term = zero.load(columns, row, at)
            total = total.plus(term.times(_targets(steps, at, zero)) if is_reversed else term)
        stay, jump = zero.spread_stored(steps.chances, t, _STAY), zero.spread_stored(steps.chances, t, _JUMP)
        return stay, jump, pooled(total).times(jump), steps

    @inlined
    def flow(
        matrix: TiledMatrix, tile: int, shared: Any, column: Number, columns: Any, row: int, zero: Number
    ) -> Number:
        stay, jump, jumped, steps = shared
        target = _targets(steps, tile * LANES, zero)
        stayed = zero.load(columns, row, tile * LANES).times(staying(stay, jump, target))
        return either(stayed, jumped if is_reversed else jumped.times(target))

    @inlined
    def count(
        reverse: TiledMatrix,
        tile: int,
        shared: Any,
        leaving: Number,
        ahead: Any,
        row: int,
        counts: Any,
        own: int,
        weight: float,
    ) -> None:
        """Row `own` gathers the step's jumps. After the last tile, they are shared out among the targets."""
        _, jump, jumped, steps = shared
        tiles, like = len(reverse.first_entry) - 2, leaving[0]
        used = v.load(counts, own, 0, like) + leaving.times(jumped).plain() * weight
        v.store(counts, own, 0, used)
        total = v.lane_sum(used) * LANES if tile == tiles - 1 else 0.0
        if total:
            share = jump.times(jumped.inverse_sum())  # every lane holds the sum, whence the factor of LANES
            for each in range(tiles):
                landed = leaving.load(ahead, row, each * LANES).times(_targets(steps, each * LANES, leaving))
                add_to(counts, len(counts) - tiles + each, 0, landed.times(share).plain() * total)

    return Stepping(begin, flow, count, _position_row, is_in_place=True)


@specialised
def sample_jumps(semiring: Semiring) -> Kernel:
    """Compile `paths.sampling.sample_back` for stay or jump. A path reads a whole column only where it jumps."""
    make_zero, pooled, planes = semiring.zero, POOLED[semiring], PLANES[semiring]

    @inlined
    def choose(lattice: Any, row: int, ends: Any, is_end: bool, uniform: float, zero: Number) -> int:
        """A state, in proportion to the row or, at the end, to its product with the ends."""
        total, width, chosen = zero, lattice.shape[1] // planes, 0
        for at in range(0, width, LANES):
            tile = zero.load(lattice, row, at)
            total = total.plus(tile.times(zero.load(ends, 0, at)) if is_end else tile)
        share = total.inverse_sum()
        for at in range(0, width, LANES):
            tile = zero.load(lattice, row, at)
            chances = share.times(tile.times(zero.load(ends, 0, at)) if is_end else tile).plain()
            for lane in range(LANES):
                if v.lane(chances, lane) > 0:  # rounding may leave the last of these to be chosen
                    chosen, uniform = at + lane, uniform - v.lane(chances, lane)
                    if uniform < 0:
                        return chosen
        return chosen

    def loop(
        arrivals: Any, n_states: int, lattice: Any, first: int, uniforms: Any, states: Any, terms: Any, paths: Any
    ) -> None:
        steps, ends = arrivals
        zero: Number = make_zero(v.zeros(LANES))
        for row in range(len(lattice) - 1, -1, -1):
            total = zero
            for at in range(0, lattice.shape[1] // planes, LANES):
                total = total.plus(zero.load(lattice, row, at))
            stay = zero.spread_stored(steps.chances, row + 1, _STAY)
            jump = zero.spread_stored(steps.chances, row + 1, _JUMP).times(pooled(total))
            for index in range(len(states)):
                state, uniform, staying = states[index], uniforms[row, index], 0.0
                if state < n_states:
                    stayed = zero.spread_stored(lattice, row, state).times(stay)
                    either = stayed.plus(jump.times(zero.spread_stored(steps.targets, 0, state)))
                    staying = v.lane(stayed.times(either.inverse_sum()).plain(), 0) * LANES  # it summed equal lanes
                if uniform >= staying:
                    state = choose(lattice, row, ends, state == n_states, (uniform - staying) / (1 - staying), zero)
                paths[index, first + row] = states[index] = state

    return loop

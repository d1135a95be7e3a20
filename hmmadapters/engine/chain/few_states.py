"""Forward-backward for a few states, in one call, for a batch so small that laying it out in blocks would outlast it.

The states fill one vector. The forward pass is scaled, and the backward pass needs only its columns (forward
filtering, backward smoothing). Twin: `hmmreference.counts`.

Nothing underflows unseen. A possible cell that is too small is raised to `_FLOOR`, which can only add weight, and all
that it adds passes through that cell. The backward pass sums the posteriors of those cells and drops them. Unless the
sum is negligible, the kernel returns False, as it does for extreme weights and for an impossible sequence.
"""

import math
from typing import Any

from ..compiling import Kernel, inlined, specialised
from ..simd import vector as v
from ..simd.elementary import exp
from ..simd.vector import Vector

MAX_STATES = 8
SPARE = v.REGISTER_LANES  # numbers of room that the table's last vector may run into
_FLOOR = 1e-200
_LEAST_WEIGHT, _MOST_WEIGHT = 1e-100, 1e10  # of a transition, so that its product with a cell is a normal number
_LEAST_LOG = -670.0  # of an emission beside its row's largest; with any less, its cell is floored all the same
_LEAST_TOTAL, _LOW_TOTAL, _HIGH_TOTAL = 1e-60, 1e-20, 1e10  # of a column, which is rescaled outside the last two
_NEGLIGIBLE, _FEWEST_VISITS = 1e-100, 1e-80  # the posteriors that may be dropped, if every state has so many


def lanes_for(n_states: int) -> int:
    return max(1 << (n_states - 1).bit_length(), 2)


@inlined
def _are_moderate(weights: Any, least: float) -> bool:
    are_moderate = True
    for row in range(len(weights)):
        for column in range(weights.shape[1]):
            weight = weights[row, column]
            are_moderate &= (weight == 0) | ((weight >= least) & (weight <= _MOST_WEIGHT))
    return are_moderate


@specialised
def counts_kernel(n_states: int, varies: bool) -> Kernel:
    """Compile the E step. Matrices are flat, and the step into position t has `matrices[index[t]]` if it `varies`."""
    lanes = lanes_for(n_states)

    @inlined
    def load(matrix: Any, row: int, column: int) -> Vector:
        """A number for each state, and zeros in the other lanes."""
        numbers = v.zeros(lanes)
        if n_states == lanes:
            return v.load(matrix, row, column, numbers)
        for state in range(n_states):
            numbers = v.with_lane(numbers, state, matrix[row, column + state])
        return numbers

    @inlined
    def add(matrix: Any, row: int, column: int, numbers: Vector) -> None:
        if n_states == lanes:
            v.store(matrix, row, column, v.load(matrix, row, column, numbers) + numbers)
            return
        for state in range(n_states):
            matrix[row, column + state] += v.lane(numbers, state)

    @inlined
    def stepped(column: Vector, matrices: Any, step: int, emission: Any) -> Vector:
        """The emission goes into the matrix first, since that need not wait for the column."""
        following = load(matrices, step, 0) * emission * v.lane(column, 0)
        for state in range(1, n_states):
            following = following + load(matrices, step, state * n_states) * emission * v.lane(column, state)
        return following

    @inlined
    def exponentiate(logs: Any, emitted: Any, tops: Any) -> bool:
        """Each row is divided by its largest, whose log goes to `tops`."""
        is_sound = True
        for row in range(len(logs)):
            top = -1e300
            for state in range(n_states):
                top = logs[row, state] if logs[row, state] > top else top
                is_sound &= logs[row, state] < math.inf
            for state in range(n_states):
                emitted[0, row * n_states + state] = logs[row, state] - top
            tops[row] = top
        for cell in range(0, logs.size, SPARE):
            shifted = v.load(emitted, 0, cell, v.zeros(SPARE))
            v.store(emitted, 0, cell, v.where(shifted > -math.inf, exp(v.maximum(shifted, _LEAST_LOG)), 0.0))
        return is_sound

    def loop(
        start_and_ends: Any,
        matrices: Any,
        index: Any,
        logs: Any,  # position t emits `logs[rows[t]]`
        rows: Any,
        bounds: Any,
        weights: Any,  # of the sequences
        emitted: Any,  # room: one row, for all the logs and SPARE more
        tops: Any,  # room for a number for each row of logs
        alpha: Any,  # room: (the longest sequence's positions, lanes)
        slots: Any,  # the posteriors of position t are added to `by_slot[slots[t]]`
        by_slot: Any,
        by_step: Any,  # shaped as `matrices`, and added to
        boundaries: Any,  # added to: the last posteriors, then the first ones, in one row or a row for each sequence
        scores: Any,
    ) -> bool:
        if not (_are_moderate(start_and_ends[:1], 0.0) and _are_moderate(start_and_ends[1:], _LEAST_WEIGHT)):
            return False
        if not (_are_moderate(matrices, _LEAST_WEIGHT) and exponentiate(logs, emitted, tops)):
            return False
        dropped = visits = kept = column = zeros = v.zeros(lanes)
        for sequence in range(len(weights)):
            first, stop, weight, score = max(bounds[sequence], 0), bounds[sequence + 1], weights[sequence], 0.0
            for t in range(first, stop):
                emission, step = load(emitted, 0, rows[t] * n_states), index[t] if varies else 0
                if t > first:
                    predicted, column = stepped(column, matrices, step, 1.0), stepped(column, matrices, step, emission)
                else:
                    predicted = load(start_and_ends, 0, 0)
                    column = predicted * emission
                score += tops[rows[t]]
                total, possible = v.lane_sum(column), v.minimum(predicted, emission)
                if not _LOW_TOTAL < total < _HIGH_TOTAL or v.any_lane(v.where(possible > 0.0, _FLOOR, 0.0) > column):
                    if not total > _LEAST_TOTAL:
                        return False
                    column = v.where(possible > 0.0, v.maximum(column * (1 / total), _FLOOR), 0.0)
                    score += math.log(total)
                v.store(alpha, t - first, 0, column)
            posterior = column * load(start_and_ends, 1, 0)
            total = v.lane_sum(posterior)
            if not total > 0:
                return False
            scores[sequence], posterior = score + math.log(total), posterior * (1 / total)
            for t in range(stop - 1, first - 1, -1):
                kept = v.where(column > _FLOOR, posterior, 0.0)
                dropped, visits = dropped + (posterior - kept), visits + kept
                add(by_slot, slots[t], 0, kept * weight)
                if t == stop - 1:
                    add(boundaries, 0, 0, kept * weight)
                if t == first:
                    break
                step, earlier = index[t] if varies else 0, v.load(alpha, t - 1 - first, 0, zeros)
                inverse = v.splat(1.0, zeros) / v.maximum(stepped(earlier, matrices, step, 1.0), 1e-305)
                inverse, later, column = v.where(column > _FLOOR, inverse, 0.0), posterior, earlier
                for state in range(n_states):
                    leaving = load(matrices, step, state * n_states) * v.lane(column, state) * inverse * later
                    posterior = v.with_lane(posterior, state, v.lane_sum(leaving))
                    add(by_step, step, state * n_states, leaving * (weight if v.lane(column, state) > _FLOOR else 0.0))
            add(boundaries, min(1 + sequence, len(boundaries) - 1), 0, kept * weight)
        is_exact = v.lane_sum(dropped) < _NEGLIGIBLE
        for state in range(n_states if v.lane_sum(dropped) > 0 else 0):
            is_exact &= v.lane(visits, state) > _FEWEST_VISITS
        return is_exact

    return loop

"""exp(Q t) for many times t, and its gradient in Q, by uniformisation with scaling and squaring.

With a rate of at least any state's rate of leaving, R = I + Q / rate is a transition matrix, and exp(Q t) is the sum of
its powers with Poisson(rate t) weights. No term is negative, so tiny probabilities keep their digits. Unlike an
eigendecomposition, it needs no distinct eigenvalues. Times that share a Q share the powers of R.
"""

import math

import numpy as np

from ..core.arrays import Floats, Integers
from ..core.errors import InvalidModel
from ..engine.compiling import Kernel, inlined, specialised
from ..engine.simd import vector as v
from ..engine.simd.elementary import exp
from ..engine.simd.memory import aligned

_LANES = v.REGISTER_LANES
_LONGEST = 4.0  # of rate x time; a longer time is halved, and its matrix squared
_NEGLIGIBLE = 1e-17
_MAX_TERMS = 36  # beyond one for each state: 4**34 / 34! is negligible


def exponentials(generators: Floats, groups: Integers, rows: Floats, exact: tuple[int, ...]) -> Floats:
    """A matrix for each row, whose last two numbers say whether absorption is exact, and the time.

    Rows `groups[g]` to `groups[g + 1]` have `generators[g]`. Where absorption is exact, the column of an `exact` state
    is the density of entering it at the end: exp(Q t) times that column of Q.
    """
    matrices = np.empty((len(rows), *generators.shape[1:]))
    _run(False, generators, groups, rows, exact, matrices, matrices)
    return matrices


def rate_gradients(
    generators: Floats, groups: Integers, rows: Floats, exact: tuple[int, ...], matrices: Floats, counts: Floats
) -> Floats:
    """The gradient of sum(counts * log matrices) in each entry of each generator, given those `exponentials`.

    It is known up to a constant in each row, which does not matter to rows that sum to 0.
    """
    return _run(True, generators, groups, rows, exact, matrices, counts)


def _run(
    with_gradient: bool,
    generators: Floats,
    groups: Integers,
    rows: Floats,
    exact: tuple[int, ...],
    matrices: Floats,
    counts: Floats,
) -> Floats:
    n_states = generators.shape[1]
    longest = -float(generators.min()) * float(rows[:, -1].max())
    if not longest < math.inf:
        raise InvalidModel("a rate is too large for a float at these covariates and times")
    n_squarings, n_terms = math.ceil(math.log2(max(longest, _LONGEST))) + 1, n_states + _MAX_TERMS
    width = -(-(n_states**2) // _LANES) * _LANES
    powers, adjoints, squares, spare = room = [aligned(n, width) for n in (n_terms, n_terms, n_squarings, _LANES + 1)]
    for each in room:
        each.fill(0.0)
    flat, gradients = generators.reshape(len(generators), -1), np.zeros((len(generators), n_states**2))
    _kernel(n_states, tuple(map(int, exact)), with_gradient)(
        flat,
        groups,
        rows,
        matrices.reshape(len(rows), -1),
        counts.reshape(len(rows), -1),
        gradients,
        powers,
        adjoints,
        squares,
        spare,
        aligned(n_terms + 1, _LANES),
    )
    return gradients.reshape(generators.shape)


@specialised
def _kernel(n_states: int, exact: tuple[int, ...], with_gradient: bool) -> Kernel:
    """Matrices are flat. `matrices` takes the results or, with a gradient, gives them."""
    size, n_exact, exact = n_states**2, len(exact), exact or (0,)  # Numba cannot index an empty tuple

    @inlined
    def add_product(left: Floats, right: Floats, out: Floats, flips_left: bool, flips_right: bool) -> None:
        for i in range(n_states):
            for k in range(n_states):
                factor = left[k * n_states + i] if flips_left else left[i * n_states + k]
                for j in range(n_states):
                    out[i * n_states + j] += factor * (
                        right[j * n_states + k] if flips_right else right[k * n_states + j]
                    )

    @inlined
    def clear(matrix: Floats) -> None:
        for cell in range(size):
            matrix[cell] = 0.0

    @inlined
    def uniformise(generator: Floats, powers: Floats) -> float:
        rate = 1e-300
        for state in range(n_states):
            rate = max(rate, -generator[state * (n_states + 1)])
        for cell in range(size):
            powers[0, cell] = cell % (n_states + 1) == 0
            powers[1, cell] = powers[0, cell] + generator[cell] / rate
        return rate

    @inlined
    def poisson_weights(rate: float, rows: Floats, first: int, stop: int, weights: Floats) -> int:
        """For a vector's worth of rows, each in a column. The last row of `weights` takes their numbers of squarings.

        Returns how many terms count. An entry may first appear in the power n_states - 1, so those are all kept.
        """
        means = halvings = v.zeros(_LANES)
        for lane in range(_LANES):
            means = v.with_lane(means, lane, rate * rows[min(first + lane, stop - 1), -1])
        while v.any_lane(means > _LONGEST):
            means, halvings = (
                v.where(means > _LONGEST, means * 0.5, means),
                halvings + v.where(means > _LONGEST, 1.0, 0.0),
            )
        v.store(weights, len(weights) - 1, 0, halvings)
        weight, largest, n_terms, share = exp(0.0 - means), v.lane_max(means), 0, 1.0
        while share > _NEGLIGIBLE:
            v.store(weights, n_terms, 0, weight)
            n_terms += 1
            weight = weight * (means * (1 / n_terms))
            if n_terms > n_states:
                share *= largest / (n_terms - n_states)
        return n_terms

    @inlined
    def square(matrix: Floats, out: Floats) -> None:
        """Rows are normalised, or their rounding would double with each squaring."""
        clear(out)
        add_product(matrix, matrix, out, False, False)
        for first in range(0, size, n_states):
            total = 0.0
            for j in range(n_states):
                total += out[first + j]
            for j in range(n_states):
                out[first + j] /= total

    @inlined
    def centre(adjoint: Floats, matrix: Floats, out: Floats) -> None:
        """The adjoint of normalising rows. What a row has in common would double each time, and swamp the rest."""
        for first in range(0, size, n_states):
            mean = 0.0
            for j in range(n_states):
                mean += adjoint[first + j] * matrix[first + j]
            for j in range(n_states):
                out[first + j] = adjoint[first + j] - mean

    @inlined
    def absorb(matrix: Floats, generator: Floats, out: Floats) -> None:
        for at in range(n_exact):
            state = exact[at]
            for i in range(n_states):
                density = 0.0
                for k in range(n_states):
                    density += matrix[i * n_states + k] * generator[k * n_states + state]
                out[i * n_states + state] = density

    @inlined
    def absorb_backwards(matrix: Floats, generator: Floats, adjoint: Floats, gradient: Floats) -> None:
        for at in range(n_exact):
            state = exact[at]
            for i in range(n_states):
                weight, adjoint[i * n_states + state] = adjoint[i * n_states + state], 0.0
                for k in range(n_states):
                    gradient[k * n_states + state] += weight * matrix[i * n_states + k]
                    adjoint[i * n_states + k] += weight * generator[k * n_states + state]

    @inlined
    def add_adjoints(by_row: Floats, weights: Floats, n_terms: int, adjoints: Floats) -> None:
        """To each power's, those of a vector's worth of rows, which are then cleared."""
        zero = v.zeros(_LANES)
        for cell in range(0, size, _LANES):
            for term in range(1, n_terms):
                total = v.load(adjoints, term, cell, zero)
                for lane in range(_LANES):
                    total = total + v.load(by_row, lane, cell, zero) * weights[term, lane]
                v.store(adjoints, term, cell, total)
            for lane in range(_LANES):
                v.store(by_row, lane, cell, zero)

    def loop(
        generators: Floats,
        groups: Integers,
        rows: Floats,
        matrices: Floats,
        counts: Floats,
        gradients: Floats,
        powers: Floats,
        adjoints: Floats,
        squares: Floats,
        spare: Floats,
        weights: Floats,
    ) -> None:
        zero = v.zeros(_LANES)
        for group in range(len(generators)):
            generator, n_powers, n_terms = generators[group], 2, 0
            rate = uniformise(generator, powers)
            for row in range(groups[group], groups[group + 1]):
                lane = (row - groups[group]) % _LANES
                if lane == 0:
                    n_terms = poisson_weights(rate, rows, row, groups[group + 1], weights)
                n_squarings, is_exact = int(weights[len(weights) - 1, lane]), rows[row, -2] != 0
                while n_powers < n_terms:
                    clear(powers[n_powers])
                    add_product(powers[n_powers - 1], powers[1], powers[n_powers], False, False)
                    n_powers += 1
                if n_squarings or not with_gradient:
                    for cell in range(0, size, _LANES):
                        total = zero
                        for term in range(n_terms):
                            total = total + v.load(powers, term, cell, zero) * weights[term, lane]
                        v.store(squares, 0, cell, total)
                    for level in range(n_squarings):
                        square(squares[level], squares[level + 1])
                if not with_gradient:
                    for cell in range(size):
                        matrices[row, cell] = squares[n_squarings, cell]
                    if is_exact:
                        absorb(squares[n_squarings], generator, matrices[row])
                    continue

                # Reverse-mode differentiation of the steps above.
                adjoint, other = spare[lane], spare[_LANES]
                for cell in range(size):
                    adjoint[cell] = counts[row, cell] / max(matrices[row, cell], 1e-300)
                if is_exact:  # the densities in `matrices` reach only rows that have no rates
                    absorb_backwards(matrices[row], generator, adjoint, gradients[group])
                for level in range(n_squarings - 1, -1, -1):
                    centre(adjoint, squares[level + 1], other)
                    clear(adjoint)
                    add_product(other, squares[level], adjoint, False, True)
                    add_product(squares[level], other, adjoint, True, False)
                if lane == _LANES - 1 or row == groups[group + 1] - 1:
                    add_adjoints(spare, weights, n_terms, adjoints)
            if with_gradient:
                for term in range(n_powers - 1, 1, -1):
                    add_product(powers[term - 1], adjoints[term], adjoints[1], True, False)
                    add_product(adjoints[term], powers[1], adjoints[term - 1], False, True)
                    clear(adjoints[term])
                for cell in range(size):
                    gradients[group, cell] += adjoints[1, cell] / rate
                clear(adjoints[1])

    return loop

"""The defaults that need only a family's log density: evaluation in NumPy, differenced scores, a numerical M step.

Arrays are (states, features, positions) here, so that NumPy's inner loops run along the sequence.
"""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..core.errors import InvalidModel
from .columns import ReadsColumns
from .constraints import REAL, Mask
from .density import Density
from .parameters import FreeParameters

if TYPE_CHECKING:
    from ..engine import Observations

_MIN_TABULATED = 64  # positions
_BLOCK_CELLS = 1 << 16  # states x features x positions at a time, so that temporaries stay in cache
_STEP = 1e-5  # of a central difference: about the cube root of the rounding error
_WIDEST_STEP, _FAR = 2.0, 6.0  # on a log or logit scale
_WAY_BACK = (1.0, 0.7, 0.5, 0.35, 0.25, 0.15, 0.08)  # shares of a link
_MAX_ITERATIONS, _GRADIENT_TOLERANCE = 100, 1e-5  # of one M step; the gradient is in nats a standard error


class Univariate(ReadsColumns):
    """What is used here of the formulas that `Emissions` adds to this base."""

    if TYPE_CHECKING:

        def log_density(self, x: Floats, /, *args: Any, **parameters: Any) -> Floats: ...
        def position_logs(self, values: NDArray[Any]) -> Floats: ...
        def position_scores(self, values: NDArray[Any]) -> dict[str, Floats]: ...
        def link_gradients(self, statistics: Any) -> dict[str, Floats]: ...


class WeightedValues(NamedTuple):
    """The statistics of a family that has no smaller sufficient ones: blocks of values and their weights."""

    blocks: tuple[tuple[NDArray[Any], Floats], ...]  # (positions, features) and (states, positions)
    visits: Floats

    def merged(self, other: "WeightedValues") -> "WeightedValues":
        return WeightedValues(self.blocks + other.blocks, self.visits + other.visits)


class Elementwise(Density):
    def __init__(self, family: Univariate) -> None:
        self.family, self.n_states = family, family.n_states

    def _blocks(self, length: int) -> Iterator[slice]:
        step = max(_BLOCK_CELLS // (self.n_states * self.family.n_features), 256)
        return (slice(start, start + step) for start in range(0, length, step))

    def _table(self, values: NDArray[Any]) -> tuple[Floats, Integers] | None:
        """For one feature of small counts: the logs of each, then a row for what is missing; and each value's row."""
        if not self.family.is_discrete or values.shape[1] > 1 or len(values) < _MIN_TABULATED:
            return None
        least, most = np.fmin.reduce(values[:, 0]), np.fmax.reduce(values[:, 0])
        if not (least >= 0 and most < min(len(values) / 4, _BLOCK_CELLS)):
            return None
        table = _log_densities(self.family, np.append(np.arange(int(most) + 1.0), np.nan)[:, None]).T
        rows = np.nan_to_num(values[:, 0], nan=len(table) - 1) if values.dtype.kind == "f" else values[:, 0]
        is_whole = values.dtype.kind != "f" or np.array_equal(rows, np.floor(rows))  # a point mass may be anywhere
        return (np.array(table, order="C"), rows) if is_whole and table.max() < np.inf else None

    def observations(self, values: NDArray[Any], bounds: Integers) -> "Observations":
        from ..engine import SymbolObservations

        if (found := self._table(values)) is None:
            return super().observations(values, bounds)
        table, rows = found
        return SymbolObservations(table, rows.astype(np.uint32), bounds, len(table) - 1, len(table))

    def logs(self, values: NDArray[Any]) -> Floats:
        if found := self._table(values):
            return found[0].take(found[1].astype(np.intp), 0)
        logs = np.empty((len(values), self.n_states))
        for block in self._blocks(len(values)):
            for state, own in enumerate(_log_densities(self.family, values[block])):  # faster than one transpose
                logs[block, state] = own
        if not logs.max(initial=0.0) < np.inf:
            position, state = np.argwhere(~(logs < np.inf))[0]
            raise InvalidModel(
                f"the log density of {values[position].tolist()} in state {state} is {logs[position, state]}; "
                f"check the `log_density` and the `support` of {type(self.family).__name__}"
            )
        return logs

    def statistics(self, values: NDArray[Any], weights: Floats) -> WeightedValues:
        if not (is_seen := self.family.is_seen(values)).all():
            values, weights = values[is_seen], weights[is_seen]
        by_state = np.array(list(weights.T))  # a copy, since the engine reuses its buffer; quickest a state at a time
        if self.family.is_discrete and values.shape[1] == 1:  # counts repeat, and each is needed only once
            distinct, codes = np.unique(values[:, 0], return_inverse=True)
            values, by_state = distinct[:, None], np.array([np.bincount(codes, row) for row in by_state], np.float64)
        return WeightedValues(tuple((values[at], by_state[:, at]) for at in self._blocks(len(values))), by_state.sum(1))


def _log_densities(family: Univariate, values: NDArray[Any]) -> Floats:
    """As (states, positions), summed over the features that were seen."""
    x = values[:, : family.n_responses].T
    with np.errstate(all="ignore"):
        logs = np.broadcast_to(family.position_logs(values), (family.n_states, *x.shape))
    if (is_missing := np.isnan(x)).any():
        logs = np.where(is_missing, 0.0, logs)
    return logs[:, 0] if len(x) == 1 else logs.sum(1)


def differenced_scores(family: Univariate, x: Floats, arguments: dict[str, Any]) -> dict[str, Floats]:
    """Central differences. States and features are independent, so one pair of evaluations serves them all."""
    scores = {}
    for key in family.constraints:
        constraint = family.constraint(key)
        links, step = constraint.link(arguments[key]), np.array(_STEP)
        if constraint is REAL:  # which may be in the data's units, however small
            step = _STEP * np.maximum(np.abs(links), np.nan_to_num(np.nanstd(x)) or 1.0).clip(max=1.0) + 1e-9 * abs(
                links
            )
        up, down = (family.log_density(x, **{**arguments, key: constraint.inverse(links + h)}) for h in (step, -step))
        scores[key] = (up - down) / (2 * step)
    return scores


def excess(family: Univariate, values: NDArray[Any]) -> Floats:
    """How far the log density of each value is above the `log_ceiling`, or 0, as (states, features, positions)."""
    values = family.without_mass(values)
    with np.errstate(all="ignore"):
        above = family.position_logs(values) - np.reshape(family.log_ceiling, (-1, 1))  # type: ignore[arg-type]
    return np.where((above > 0) & ~np.isnan(values[:, : family.n_responses].T), above, 0.0)


def _penalty(family: Univariate, statistics: WeightedValues) -> tuple[float, dict[str, Floats]]:
    """The weighted sum of the squared `excess`, and its gradient in the links."""
    total, gradients = 0.0, {key: np.zeros(each.shape) for key, each in family.parameters.items()}
    for values, weights in () if family.log_ceiling is None else statistics.blocks:
        if (above := excess(family, values)).any():
            total += float((above**2 @ weights[:, :, None]).sum())
            for key, scores in _scores(family, values):
                gradients[key] += ((2 * above * scores) @ weights[:, :, None])[..., 0]
    return total, gradients


def _scores(family: Univariate, values: NDArray[Any]) -> Iterator[tuple[str, Floats]]:
    """For each parameter, as (states, features, positions). What is missing or impossible scores 0."""
    is_seen = ~np.isnan(values[:, : family.n_responses].T)
    shape, is_whole = (family.n_states, *is_seen.shape), is_seen.all()
    with np.errstate(all="ignore"):
        by_key = family.position_scores(values)
    for key, scores in by_key.items():
        is_finite = np.isfinite(scores)
        is_sound = is_whole and scores.shape == shape and is_finite.all()
        yield key, scores if is_sound else np.where(np.broadcast_to(is_finite & is_seen, shape), scores, 0.0)


def link_gradients(family: Univariate, statistics: WeightedValues) -> dict[str, Floats]:
    totals = {key: np.zeros(each.shape) for key, each in family.parameters.items()}
    for values, weights in statistics.blocks:
        for key, scores in _scores(family, values):
            totals[key] += (scores @ weights[:, :, None])[..., 0]
    return totals


def _standard_errors(family: Univariate, free: FreeParameters, statistics: WeightedValues) -> tuple[Floats, Mask]:
    """Rough ones, from the sums of squared scores (Berndt, Hall, Hall and Hausman 1974); 0 where there are no data.

    Also which parameters are on a log or logit scale, where the likelihood is nearly flat.
    """
    squares = {key: np.zeros(each.shape) for key, each in family.parameters.items()}
    for values, weights in statistics.blocks:
        for key, scores in _scores(family, values):
            squares[key] += (scores.clip(-1e150, 1e150) ** 2 @ weights[:, :, None])[..., 0]  # inf x 0 is NaN
    has_data = statistics.visits[:, None] > 0
    is_linked = {key: (family.constraint(key) is not REAL) & has_data & (each >= 0) for key, each in squares.items()}
    information = free.pooled(squares)
    is_flat = (free.pooled(is_linked) > 0) & (information < _WIDEST_STEP**-2)
    errors = np.where(information > 0, np.maximum(information, 1e-300) ** -0.5, 0.0)
    return np.where(is_flat, _WIDEST_STEP, errors), is_flat


def _expected_log_density(family: Univariate, statistics: WeightedValues) -> float:
    return sum(
        float(np.vdot(np.where(weights > 0, _log_densities(family, values), 0.0), weights))
        for values, weights in statistics.blocks
    )


def maximised(family: Univariate, statistics: WeightedValues) -> Any:
    """The M step by L-BFGS, from the present parameters and in units of their standard errors. It never loses.

    A density that rises above the `log_ceiling` pays a quadratic penalty, so it cannot collapse onto a value.
    """
    from scipy.optimize import minimize

    free = FreeParameters(family)
    (units, is_flat), before = _standard_errors(family, free, statistics), _expected_log_density(family, statistics)
    if not units.any() or not np.isfinite(before):
        return family

    def gain(vector: Floats) -> float:
        trial = free.emissions(vector)
        found = _expected_log_density(trial, statistics) - _penalty(trial, statistics)[0] - before
        return found if np.isfinite(found) else -np.inf

    # An earlier step may have sent a parameter so far towards a limit, such as a negative binomial's size towards
    # the Poisson, that no gradient leads back. So the way back is searched first.
    start = free.vector.copy()
    for slot in np.flatnonzero(is_flat & (np.abs(start) > _FAR)):
        trials = [np.where(np.arange(len(start)) == slot, share * start, start) for share in _WAY_BACK]
        start = max(trials, key=gain)

    def loss(steps: Floats) -> tuple[float, Floats]:
        trial = free.emissions(start + units * steps)
        if not np.isfinite(found := _expected_log_density(trial, statistics) - before):
            return 1.0 + float(steps @ steps), 2 * steps  # worse than the start, so that the line search turns back
        penalty, slopes = _penalty(trial, statistics)
        return penalty - found, units * (free.pooled(slopes) - free.gradient(trial, statistics))

    options = {"maxiter": _MAX_ITERATIONS, "gtol": _GRADIENT_TOLERANCE, "ftol": 1e-11}
    best = minimize(loss, np.zeros(len(units)), jac=True, method="L-BFGS-B", options=options)
    found = free.emissions(start + units * best.x)
    return found if best.fun < _penalty(found, statistics)[0] else family


def searched_parameters(family: Univariate, x: Floats, given: Mapping[str, float] | None = None) -> dict[str, float]:
    """The likeliest of a few guesses, in which each parameter not `given` is its default or a moment of the values."""
    x = np.asarray(x[:: 1 + len(x) // 2000], np.float64)
    with np.errstate(all="ignore"):
        moments = np.array([x.mean(), x.std(), 1 / x.mean(), x.min() - x.std(), x.max() + x.std()])
        guesses = {}
        for key in family.constraints:
            constraint = family.constraint(key)
            guesses[key] = [constraint.default, *moments[constraint.holds(moments) & constraint.is_estimated(moments)]]
        guesses |= {key: [value] for key, value in (given or {}).items()}
        grid = np.array(list(product(*guesses.values())))
        arguments = dict(zip(family.constraints, grid.T[:, :, None, None], strict=True))
        totals = np.sum(family.log_density(x[None], **arguments), (1, 2))
    if not np.isfinite(totals).any():
        raise InvalidModel(f"no parameters were found at which {type(family).__name__} can emit these values")
    best = grid[np.where(np.isfinite(totals), totals, -np.inf).argmax()]
    return dict(zip(family.constraints, best.tolist(), strict=True))

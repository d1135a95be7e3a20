"""Compare scores, tables and posteriors with a judge's."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats
from .judge import Judge
from .reading.numbers import Numbers
from .tolerances import DECIDABLE, FLOAT32, Tolerance


class Level(IntEnum):
    AGREES = 0
    DRIFTS = 1
    WRONG = 2


class Comparison(NamedTuple):
    level: Level
    message: str
    kind: str = ""
    position: int | None = None
    state: str | None = None
    found: float | str | None = None
    expected: float | str | None = None
    error: float = np.inf  # the largest: in nats for scores and paths, and otherwise in the claim's own units


def misshapen(message: str) -> Comparison:
    return Comparison(Level.WRONG, f"The claim does not have the right form: {message}.", "shape")


def impossible(position: object = None) -> Comparison:
    """`position` may be a judge's `best`, which is the first impossible position if it is an integer."""
    at = position if isinstance(position, int) else None
    place = "" if at is None else f" (no path can emit position {at})"
    message = f"The data are impossible under the model{place}, so no such result exists."
    return Comparison(Level.WRONG, message, "impossible", at)


_HAND_WORKED_LENGTH = 20  # a longer table was printed by a program, which does not reuse its rounded numbers
Place = Callable[..., tuple[str, int | None, str | None]]  # from a cell's index: words, position, state


def compare_cells(agrees: Any, drifts: Callable[[], Any], found: Any, expected: Any, place: Place) -> Comparison:
    """`agrees` and `drifts()` say which cells pass, and which are at least within rounding."""
    if np.all(agrees):
        return Comparison(Level.AGREES, "It agrees.")
    wrong = ~(agrees | drifts())
    level = Level.WRONG if wrong.any() else Level.DRIFTS
    errors = np.where(agrees, 0.0, np.abs(found - expected))
    index = np.unravel_index((wrong if level == Level.WRONG else errors).argmax(), wrong.shape)
    (words, position, state), value, right = place(*index), float(found[index]), float(expected[index])
    digits = 10 if f"{value:.10g}" != f"{right:.10g}" else 16
    message = f"{words}found {value:.{digits}g}, expected {right:.{digits}g}"
    largest = float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max())
    if level == Level.DRIFTS:
        message = f"Off by up to {largest:.2g}, which rounding can explain: {message}."
        return Comparison(level, message, "", position, state, value, right, largest)
    kind = "nan" if np.isnan(value) else "value" if np.isfinite(value) and np.isfinite(right) else "infinite"
    how_many = f" {wrong.sum():,} of {wrong.size:,} values are wrong." if wrong.size > 1 else ""
    return Comparison(
        level, f"{message[0].upper()}{message[1:]}.{how_many}", kind, position, state, value, right, largest
    )


def _cell(names: tuple[str, ...]) -> Place:
    return lambda t, state: (f"at position {t}, state {names[state]!r}, ", int(t), names[state])


def _logs_within(claim: Numbers, expected: Floats, nats: Any, units: float) -> Any:
    logs = claim.values if claim.are_logs else np.log(claim.values)
    close = (logs == expected) | (np.abs(logs - expected) <= nats + (units * claim.units if claim.are_logs else 0))
    if claim.are_logs:
        return close
    printed = np.abs(claim.values - np.exp(expected)) <= units * claim.units + np.exp(expected) * nats
    # A position printed as all zeros shows nothing, so it never passes; past float32's range it is underflow.
    is_blank = ~np.atleast_1d(claim.values).any(-1, keepdims=claim.values.ndim > 0)
    is_excused = (np.atleast_1d(expected).max(-1, keepdims=expected.ndim > 0) > np.log(FLOAT32.smallest)) & (units >= 1)
    return close | (printed & (claim.units > 0) & (~is_blank | is_excused))


def _compare_logs(
    claim: Numbers, expected: Floats, steps: Any, carried: Any, tolerance: Tolerance, place: Place
) -> Comparison:
    return compare_cells(
        _logs_within(claim, expected, tolerance.passing(expected), units=0.5),
        lambda: _logs_within(claim, expected, tolerance.drift(expected, steps) + carried, units=1.0),
        claim.values,
        *((expected, place) if claim.are_logs else (np.exp(expected), _noting_tiny(place, expected))),
    )


def _noting_tiny(place: Place, logs: Floats) -> Place:
    def describe(*index: int) -> tuple[str, int | None, str | None]:
        words, position, state = place(*index)
        is_tiny = -np.inf < logs[index] < -700
        return words + (f"where the log probability is {logs[index]:.10g}, " if is_tiny else ""), position, state

    return describe


def compare_score(claim: Numbers, expected: float, judge: Judge, tolerance: Tolerance) -> Comparison:
    carried = 0.0
    if not claim.are_logs and judge.length <= _HAND_WORKED_LENGTH and claim.values > 0:
        # By hand, each position was rounded to as many digits, and may have led with a 1.
        half_unit = claim.units / 10 ** np.floor(np.log10(claim.values)) / 2
        carried = min(half_unit * np.sqrt(judge.length), DECIDABLE)
    result = _compare_logs(claim, np.array(expected), judge.length, carried, tolerance, lambda: ("", None, None))
    return result._replace(error=float(abs((claim.values if claim.are_logs else np.log(claim.values)) - expected)))


def compare_table(claim: Numbers, expected: Floats, judge: Judge, tolerance: Tolerance, backward: bool) -> Comparison:
    """A table may hold logs or probabilities. A backward one is read from its last position, as it is computed."""
    if claim.values.shape != expected.shape:
        return misshapen(f"its shape is {claim.values.shape}, not (positions, states) = {expected.shape}")
    order, cell = slice(None, None, -1 if backward else 1), _cell(judge.spec.state_names)
    claim, expected = claim.mapped(lambda array: array[order]), expected[order]
    steps, positions = np.arange(1, len(expected) + 1)[:, None], np.arange(len(expected))[order]
    could_be_probabilities = not np.any(claim.values < 0)
    results = []
    for are_logs in (False, True) if could_be_probabilities else (True,):
        reading = Numbers(claim.values, claim.units, are_logs)
        carried = _carried_rounding(reading)
        results.append(_compare_logs(reading, expected, steps, carried, tolerance, lambda t, k: cell(positions[t], k)))
    return min(results, key=lambda result: result.level)


def _carried_rounding(claim: Numbers) -> Any:
    """Someone working by hand computes each column from the rounded one before."""
    if len(claim.values) > _HAND_WORKED_LENGTH:
        return 0.0
    nats = claim.units if claim.are_logs else np.where(claim.values > 0, claim.units / claim.values, 0.0)
    by_column = nats.max(1, keepdims=True) / 2
    return np.minimum(by_column.cumsum(0) - by_column, DECIDABLE)


def compare_posteriors(claim: Numbers, judge: Judge, tolerance: Tolerance) -> Comparison:
    if (expected := judge.posteriors) is None:
        return impossible(judge.best)
    names = judge.spec.state_names
    if claim.values.shape != expected.shape:
        names, expected = judge.spec.named.names, judge.spec.named.columns(expected)
    if claim.values.shape != expected.shape:
        return misshapen(f"its shape is {claim.values.shape}, not (positions, states) = {expected.shape}")
    values, floor = claim.values, tolerance.precision.in_probability

    def drifts() -> Any:
        odds = np.expm1(tolerance.odds_drift())
        return within_odds(values, values.sum(1, keepdims=True), expected, odds, floor + claim.units)

    return compare_cells(np.abs(values - expected) <= floor + claim.units / 2, drifts, values, expected, _cell(names))


def within_odds(values: Floats, sums: Floats, expected: Floats, odds: Any, floor: Any) -> Any:
    """Rounding shifts the odds, so it hardly moves a probability near 0 or 1. It can also scale a whole row."""
    scale = np.clip(np.nan_to_num(sums, nan=1.0), 1 / (1 + odds), 1 + odds)
    slack = floor + odds * expected * (1 - expected)
    return (np.abs(values / scale - expected) <= slack) | (np.abs(values - expected) <= slack)

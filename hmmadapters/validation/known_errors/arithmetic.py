"""Causes in the arithmetic itself. Their results vary between programs, so these go by symptoms."""

from dataclasses import replace

import numpy as np

from ..compare_numbers import Comparison, Level
from ..tolerances import DECIDABLE, FLOAT32, FLOAT64, Tolerance
from ..trial import PATHS, SCORES, TABLES, Explanation, Trial
from .computing import UNDERFLOW

_NOTABLE_POSTERIOR = 1e-6
_FLOOR_GAP = 20.0  # nats: from about here, the usual floors of 1e-10 to 1e-15 begin to tell
_LAST_BITS = 0x1FFF  # those of a float32 that a float16 lacks
_HOPELESS_DRIFT = 10.0  # nats


def _likely(cause: str, text: str) -> Explanation:
    return Explanation(cause, f"This is likely, not certain. {text}", is_certain=False)


def _hint(text: str) -> Explanation:
    """Something that this problem is apt to break, but that nothing confirms."""
    return Explanation(None, text, is_certain=False)


def diagnose(trial: Trial, result: Comparison) -> Explanation | None:
    if result.kind in ("shape", "range", "impossible"):
        return None
    if trial.task in (*SCORES, *TABLES) and isinstance(result.found, float):
        if result.expected == -np.inf and -np.inf < result.found < np.log(FLOAT32.smallest):
            return Explanation("stand-in for minus infinity", "Probability 0 was given a finite log.")
        if _has_vanished(trial, result):
            if result.kind == "nan" and (
                len(trial.judge.batch) > 1 or not trial.judge.fits_in_tables or np.isinf(trial.judge.forward).any()
            ):
                return _hint("NaN may come of underflow, or of -inf minus -inf where a probability is exactly 0.")
            return Explanation("underflow", UNDERFLOW)
    if trial.tolerance.precision is FLOAT64 and _looks_like_float32(trial):
        words = "The error is too large for float64, but float32 could make it."
        if _has_float32_digits(trial):
            return Explanation("float32 drift", f"{words} The numbers are float32's. If that was used, say so.")
        return _hint(f"{words} So could any small change to the numbers. If float32 was used, say so.")
    if len(trial.judge.batch) == 1 and trial.judge.fits_in_tables and trial.judge.posteriors is not None:
        return _from_the_problem(trial, result)
    return None


def _looks_like_float32(trial: Trial) -> bool:
    """On long input float32 could explain nearly any score, so the score must also be one that float32 holds."""
    tolerance, claim = Tolerance(FLOAT32, trial.tolerance.truth), trial.claim
    if trial.task in SCORES and tolerance.worst_case(getattr(trial.judge, trial.task), trial.judge.length) > DECIDABLE:
        held = claim.values.astype(np.float32)
        if abs(held - claim.values) > claim.units:
            return False
    return replace(trial, tolerance=tolerance).compare().level < Level.WRONG


def _has_float32_digits(trial: Trial) -> bool:
    """Whether float32 holds every number, and some need all its digits: 0.5 and 1 are float32's too."""
    if trial.task in PATHS:
        return False
    parts = trial.claim.values() if isinstance(trial.claim, dict) else [trial.claim]
    values, units = (np.concatenate([np.ravel(getattr(part, name)) for part in parts]) for name in ("values", "units"))
    held = values.astype(np.float32)
    is_long = (held.view(np.uint32) & _LAST_BITS > 0) & (units < np.abs(np.spacing(held)) / 100)
    return bool(is_long.any() and not np.any(np.abs(held - values) > units))


def _from_the_problem(trial: Trial, result: Comparison) -> Explanation | None:
    """What this problem is apt to break."""
    judge, tolerance = trial.judge, trial.tolerance
    gap, position, state = _widest_gap(trial)
    fact = f"State {judge.spec.part_of[state]!r} falls {gap:,.0f} nats behind at position {position}, yet matters."
    is_lost, out_of_range = result.kind in ("nan", "infinite"), -np.log(tolerance.precision.smallest)
    if gap > out_of_range and result.kind != "forbidden":
        text = f"{fact} Scaled {tolerance.precision.name} loses it; work in log space."
        return _likely("underflow", text) if is_lost else _hint(f"{text} A probability floor distorts it too.")
    if is_lost and -judge.log_likelihood > out_of_range:
        return _likely("underflow", f"The likelihood is too small for {tolerance.precision.name}; work in log space.")
    is_raised = trial.task not in SCORES or trial.claim.values > getattr(judge, trial.task)
    if gap > _FLOOR_GAP and not is_lost and is_raised:
        return _hint(f"{fact} A probability floor would distort that.")
    if (
        trial.task in ("posteriors", "trained")
        and tolerance.drift(judge.log_likelihood, judge.length) > _HOPELESS_DRIFT
    ):
        return _hint("At this length, float32 logs are too coarse to be of use.")
    return None


def _has_vanished(trial: Trial, result: Comparison) -> bool:
    """Whether the first wrong value is a probability of next to 0, or NaN, where the right one is too small to hold."""
    expected = getattr(trial.judge, trial.task)
    if trial.task in TABLES:
        expected = expected[result.position, trial.judge.spec.state_names.index(result.state or "")]
    found = float(result.found or 0.0)
    is_gone = np.isnan(found) or found == -np.inf or 0 <= found < FLOAT32.smallest
    return bool(is_gone and -np.inf < expected < np.log(FLOAT32.smallest))


def _widest_gap(trial: Trial) -> tuple[float, int, int]:
    """How far a state with a notable posterior falls behind its forward or backward column's leader, and where."""
    judge = trial.judge
    assert judge.posteriors is not None
    gaps = np.maximum(*(table.max(1, keepdims=True) - table for table in (judge.forward, judge.backward)))
    gaps = np.where(judge.posteriors > _NOTABLE_POSTERIOR, gaps, 0.0)
    position, state = np.unravel_index(gaps.argmax(), gaps.shape)
    return float(gaps[position, state]), int(position), int(state)

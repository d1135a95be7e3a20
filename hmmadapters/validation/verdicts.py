"""From a trial to a finding: the verdict and, where one can be found, the cause."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..core.errors import UnsupportedModel
from . import known_errors
from .compare_numbers import Comparison, Level
from .reading.numbers import Numbers
from .report import Finding, Verdict
from .tolerances import NO_ERROR, model_error, printed_decimals
from .trial import SCORES, TABLES, Explanation, Trial

# An error beyond these matters, whatever its cause. A quarter of a probability is a nat of its log odds.
_NOTABLE_NATS, _NOTABLE_PROBABILITY = 1.0, 0.25
_INSTEAD = "Claim the path or the posteriors, which are judged position by position, or try a shorter sequence."


def verdict_on(name: str, trial: Trial, explain: bool) -> Finding:
    result = trial.compare()
    why = None
    if result.level == Level.WRONG and explain:
        with suppress(UnsupportedModel):  # a verdict stands even if its cause would need hubs multiplied out
            why = _why(trial, result)
    elif result.level == Level.DRIFTS and (explain or trial.task in SCORES):
        why = known_errors.hidden_by_drift(trial, result)
    if result.level == Level.WRONG or why:
        if result.level == Level.DRIFTS:
            message = result.message.partition(": ")[2]  # without the excuse
            result = result._replace(kind="value", message=message[0].upper() + message[1:])
        return as_finding(name, "convention" if why and why.is_convention else "fault", result, why)
    if _is_inconclusive(trial, result):
        return _inconclusive(name, trial, result)
    if result.level == Level.DRIFTS:
        return as_finding(name, "precision loss", result)
    return as_finding(name, "pass", _noting_rounding(trial, result))


def as_finding(name: str, verdict: Verdict, result: Comparison, why: Explanation | None = None) -> Finding:
    where = (result.kind, result.position, result.state, result.found, result.expected)
    cause = (why.cause, why.text, why.other_causes) if why else (None, None, ())
    error = result.error if np.isfinite(result.error) and verdict != "pass" else None
    return Finding(name, verdict, result.message, *where, *cause, error)


def _why(trial: Trial, result: Comparison) -> Explanation | None:
    why = known_errors.explain(trial, result)
    if (why and why.cause) or result.kind != "value" or trial.tolerance.model != NO_ERROR:
        return why
    if trial.task not in (*SCORES, "posteriors") or result.error > _NOTABLE_NATS or not trial.judge.spec.is_plain:
        return why
    if not trial.judge.fits_in_tables or (decimals := printed_decimals(trial.judge)) is None:
        return why
    tolerance = replace(trial.tolerance, model=model_error(trial.judge, decimals))
    if replace(trial, tolerance=tolerance).compare().level == Level.WRONG:
        return why
    hint = f"If the model's own numbers were rounded, that would explain the gap: give model_decimals={decimals}."
    return Explanation(None, hint, False, why.other_causes if why else ())


def _is_inconclusive(trial: Trial, result: Comparison) -> bool:
    """Whether the error is notable, and only a bound on the worst case excuses it."""
    if trial.task in SCORES:
        exact = replace(trial.tolerance, model=NO_ERROR).passing(getattr(trial.judge, trial.task))
        printed = trial.claim.units if trial.claim.are_logs else np.inf
        return bool(result.error > max(_NOTABLE_NATS, exact + printed))
    if result.level == Level.AGREES:
        return False
    if trial.task in TABLES:
        return bool(result.error > _NOTABLE_NATS + trial.claim.units.max())
    return result.error > (_NOTABLE_PROBABILITY if trial.task == "posteriors" else _NOTABLE_NATS)


def _inconclusive(name: str, trial: Trial, result: Comparison) -> Finding:
    excuse, advice = f"{trial.tolerance.precision.name} rounding", "Compute in float64, or try a shorter sequence."
    if trial.tolerance.model != NO_ERROR:
        excuse, advice = "the rounding of the model", "Give the model to more decimals."
    if trial.task in (*SCORES, *TABLES):
        advice = f"{_INSTEAD} {advice}" if trial.tolerance.model != NO_ERROR else _INSTEAD
    unit = "" if trial.task in ("posteriors", "trained") else " nats"
    message = f"It is off by {result.error:.3g}{unit}. At worst {excuse} could do that, but so could a fault."
    return as_finding(name, "inconclusive", result._replace(message=message), Explanation(None, advice))


def _noting_rounding(trial: Trial, result: Comparison) -> Comparison:
    """Rounding may be only our guess, so a pass says when it has been allowed for."""
    if (nats := trial.tolerance.model.total) and trial.task in (*SCORES, *TABLES):
        return result._replace(message=f"It agrees, within the {nats:.2g} nats that the model's rounding allows.")
    parts = trial.claim.values() if isinstance(trial.claim, dict) else [trial.claim]
    is_rounded = any(isinstance(part, Numbers) and part.units.any() for part in parts)
    return result._replace(message=f"{result.message[:-1]} to the digits given.") if is_rounded else result

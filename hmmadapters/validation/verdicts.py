"""From a trial to a finding: the verdict and, where one can be found, the cause."""

from dataclasses import replace

import numpy as np

from . import known_errors
from .compare_numbers import Level, Outcome
from .reading.numbers import Numbers
from .report import Finding, Verdict
from .tolerances import NO_ERROR, model_error, printed_decimals
from .trial import SCORES, TABLES, Explanation, Trial

# An error beyond these matters, whatever its cause. A quarter of a probability is a nat of its log odds.
_NOTABLE_NATS, _NOTABLE_PROBABILITY = 1.0, 0.25
_INSTEAD = "Claim the path or the posteriors, which are judged position by position, or try a shorter sequence."


def verdict_on(name: str, trial: Trial, explain: bool) -> Finding:
    outcome = trial.outcome()
    if outcome.level == Level.WRONG:
        why = _why(trial, outcome) if explain else None
    elif outcome.level == Level.DRIFTS and (explain or trial.task in SCORES):
        why = known_errors.hidden_by_drift(trial, outcome)
    else:
        why = None
    if outcome.level == Level.WRONG or why:
        if outcome.level == Level.DRIFTS:
            message = outcome.message.partition(": ")[2]  # without the excuse
            outcome = outcome._replace(kind="value", message=message[0].upper() + message[1:])
        return as_finding(name, "convention" if why and why.is_convention else "fault", outcome, why)
    if _is_inconclusive(trial, outcome):
        return _inconclusive(name, trial, outcome)
    if outcome.level == Level.DRIFTS:
        return as_finding(name, "precision loss", outcome)
    return as_finding(name, "pass", _noting_rounding(trial, outcome))


def as_finding(name: str, verdict: Verdict, outcome: Outcome, why: Explanation | None = None) -> Finding:
    where = (outcome.kind, outcome.position, outcome.state, outcome.found, outcome.expected)
    cause = (why.cause, why.text, why.other_causes) if why else (None, None, ())
    error = outcome.error if np.isfinite(outcome.error) and verdict != "pass" else None
    return Finding(name, verdict, outcome.message, *where, *cause, error)


def _why(trial: Trial, outcome: Outcome) -> Explanation | None:
    why = known_errors.explain(trial, outcome)
    if (why and why.cause) or outcome.kind != "value" or trial.tolerance.model != NO_ERROR:
        return why
    if trial.task not in (*SCORES, "posteriors") or (decimals := printed_decimals(trial.judge)) is None:
        return why
    if not trial.judge.fits_in_tables or outcome.error > _NOTABLE_NATS:
        return why
    tolerance = replace(trial.tolerance, model=model_error(trial.judge, decimals))
    if replace(trial, tolerance=tolerance).outcome().level == Level.WRONG:
        return why
    hint = f"If the model's own numbers were rounded, that would explain the gap: give model_decimals={decimals}."
    return Explanation(None, hint, False, why.other_causes if why else ())


def _is_inconclusive(trial: Trial, outcome: Outcome) -> bool:
    """Whether the error is notable, and only a bound on the worst case excuses it."""
    if trial.task in SCORES:
        exact = replace(trial.tolerance, model=NO_ERROR).passing(getattr(trial.judge, trial.task))
        printed = trial.claim.units if trial.claim.are_logs else np.inf
        return bool(outcome.error > max(_NOTABLE_NATS, exact + printed))
    if outcome.level == Level.AGREES:
        return False
    if trial.task in TABLES:
        return bool(outcome.error > _NOTABLE_NATS + trial.claim.units.max())
    return outcome.error > (_NOTABLE_PROBABILITY if trial.task == "posteriors" else _NOTABLE_NATS)


def _inconclusive(name: str, trial: Trial, outcome: Outcome) -> Finding:
    excuse, advice = f"{trial.tolerance.precision.name} rounding", "Compute in float64, or try a shorter sequence."
    if trial.tolerance.model != NO_ERROR:
        excuse, advice = "the rounding of the model", "Give the model to more decimals."
    if trial.task in (*SCORES, *TABLES):
        advice = f"{_INSTEAD} {advice}" if trial.tolerance.model != NO_ERROR else _INSTEAD
    unit = "" if trial.task in ("posteriors", "trained") else " nats"
    message = f"It is off by {outcome.error:.3g}{unit}. At worst {excuse} could do that, but so could a fault."
    return as_finding(name, "inconclusive", outcome._replace(message=message), Explanation(None, advice))


def _noting_rounding(trial: Trial, outcome: Outcome) -> Outcome:
    """Rounding may be only our guess, so a pass says when it has been allowed for."""
    if (nats := trial.tolerance.model.total) and trial.task in (*SCORES, *TABLES):
        return outcome._replace(message=f"It agrees, within the {nats:.2g} nats that the model's rounding allows.")
    parts = trial.claim.values() if isinstance(trial.claim, dict) else [trial.claim]
    is_rounded = any(isinstance(part, Numbers) and part.units.any() for part in parts)
    return outcome._replace(message=f"{outcome.message[:-1]} to the digits given.") if is_rounded else outcome

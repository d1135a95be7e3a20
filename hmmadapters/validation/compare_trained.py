"""Compare the parameters after Baum-Welch steps."""

from typing import Any

import numpy as np

from ..core.arrays import Floats, log
from .compare_numbers import Place, outcome_of
from .judge import MOMENTS, Judge
from .numbers import Numbers
from .outcome import Level, Outcome, impossible, misshapen
from .tolerances import Tolerance


def compare_trained(claim: dict[str, Numbers], judge: Judge, tolerance: Tolerance) -> Outcome:
    if (expected := judge.trained) is None:
        return impossible()
    for part, numbers in claim.items():
        if part not in expected:
            return misshapen(f"it has {part}, which this model does not train")
        if numbers.values.shape != expected[part].shape:
            return misshapen(f"its {part} have shape {numbers.values.shape}, not {expected[part].shape}")
    outcomes = [
        (_compare_moments if part in MOMENTS else _compare_probabilities)(part, claim, expected, judge, tolerance)
        for part in claim
    ]
    worst = max(outcomes, key=lambda outcome: outcome.level)
    return worst._replace(message=f"It agrees in its {', '.join(claim)}.") if worst.level == Level.AGREES else worst


def _compare_probabilities(
    part: str, claim: dict[str, Numbers], trained: dict[str, Floats], judge: Judge, tolerance: Tolerance
) -> Outcome:
    values, units, expected = claim[part].values, claim[part].units, trained[part]
    floor = 50 * tolerance.precision.passing * judge.n_steps
    agrees = np.abs(values - expected) <= floor + units / 2
    if agrees.all():
        return Outcome(Level.AGREES, "It agrees.")
    totals = _row_totals(part, judge.counts, "ends" in trained)
    sums = _row_totals(part, trained | {name: each.values for name, each in claim.items()}, "ends" in trained)
    # A row that was never used, as far as this precision can tell, has no right answer: any distribution will do.
    unused = totals < tolerance.precision.smallest / tolerance.precision.roundoff
    agrees |= unused & (values >= 0) & (np.abs(sums - 1) <= 1e-5 + units * values.shape[-1])

    def drifts() -> Any:
        # As with posteriors, rounding shifts the odds, and can scale a whole row.
        odds = tolerance.training_drift(np.abs(log(np.where(unused, 1.0, totals))))
        scale = np.clip(np.nan_to_num(sums, nan=1.0), 1 / (1 + odds), 1 + odds)
        slack = floor + units + odds * expected * (1 - expected)
        return (np.abs(values / scale - expected) <= slack) | (np.abs(values - expected) <= slack)

    return outcome_of(agrees, drifts, values, expected, _place(part, judge))


def _compare_moments(
    part: str, claim: dict[str, Numbers], trained: dict[str, Floats], judge: Judge, tolerance: Tolerance
) -> Outcome:
    """Errors count against each state's spread, and rounding against the size of the data, which may cancel."""
    values, units, expected = claim[part].values, claim[part].units, trained[part]
    variances = trained.get("variances", expected)  # a Poisson's is its rate
    variances = variances if variances.ndim == 2 else np.diagonal(variances, axis1=1, axis2=2)
    spread, size = np.sqrt(variances), np.sqrt(variances + trained.get("means", variances) ** 2)
    if part == "variances":
        spread, size = (each**2 if expected.ndim == 2 else each[:, :, None] * each[:, None] for each in (spread, size))
    floor, errors = 50 * tolerance.precision.passing * judge.n_steps, np.abs(values - expected)
    return outcome_of(
        errors <= floor * spread + units / 2,
        lambda: errors <= floor * size + units + tolerance.training_drift() * spread,
        values,
        expected,
        _place(part, judge),
    )


def _place(part: str, judge: Judge) -> Place:
    names, alphabet = judge.spec.state_names, judge.spec.alphabet

    def place(state: int, *rest: int) -> tuple[str, None, str]:
        what = f"the {part.removesuffix('s')} of {names[state]!r}"
        if part == "transitions":
            what = f"the transition from {names[state]!r} to {names[rest[0]]!r}"
        elif rest:
            kind = "feature" if part in MOMENTS else "symbol"
            what += f" for {' '.join(alphabet.symbols[code] if alphabet else f'{kind} {code}' for code in rest)}"
        return f"for {what}, ", None, names[state]

    return place


def _row_totals(part: str, parts: dict[str, Floats], has_ends: bool) -> Floats:
    """For each cell of a part, the sum of the row that it is normalised with."""
    if part in ("start", "emissions"):
        return parts[part].sum(-1, keepdims=True)
    totals = parts["transitions"].sum(1) + (parts["ends"] if has_ends else 0.0)
    return totals if part == "ends" else totals[:, None]

"""Compare the parameters after Baum-Welch steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.arrays import Floats, log
from ..core.errors import InvalidModel
from ..emissions.constraints import PROBABILITY, SIMPLEX
from .compare_numbers import Level, Outcome, Place, impossible, misshapen, outcome_of
from .judge import Judge
from .parameters import has_closed_form, keys_of, row_totals
from .reading.numbers import Numbers
from .tolerances import DECIDABLE, Tolerance

_OPTIMISER_LOSS = 1e-3  # nats short of the maximum
_OPTIMISER_ERROR = 1e-4  # relative


def compare_trained(claim: dict[str, Numbers], judge: Judge, tolerance: Tolerance) -> Outcome:
    if (expected := judge.trained) is None:
        return impossible()
    for part, numbers in claim.items():
        if part not in expected:
            return misshapen(f"it has {part}, which this model does not train")
        if numbers.values.shape != expected[part].shape:
            return misshapen(f"its {part} have shape {numbers.values.shape}, not {expected[part].shape}")
    outcomes = [_comparison(part, judge)(part, claim, expected, judge, tolerance) for part in claim]
    worst = max(outcomes, key=lambda outcome: outcome.level)
    return worst._replace(message=f"It agrees in its {', '.join(claim)}.") if worst.level == Level.AGREES else worst


def _comparison(part: str, judge: Judge) -> Callable[..., Outcome]:
    """By the kind of number that the part holds."""
    family = judge.spec.emissions.numeric
    if family is None or part not in (keys := keys_of(family)):
        return _compare_rows
    if not has_closed_form(family):
        return _compare_objectives
    return {SIMPLEX: _compare_rows, PROBABILITY: _compare_probabilities}.get(
        family.constraint(keys[part]), _compare_moments
    )


def _compare_rows(
    part: str, claim: dict[str, Numbers], trained: dict[str, Floats], judge: Judge, tolerance: Tolerance
) -> Outcome:
    values, units, expected = claim[part].values, claim[part].units, trained[part]
    floor = 50 * tolerance.precision.passing * judge.n_steps
    agrees = np.abs(values - expected) <= floor + units / 2
    if agrees.all():
        return Outcome(Level.AGREES, "It agrees.")
    has_ends = "ends" in trained
    totals = judge.counts["visits"][:, None] if part == "weights" else row_totals(part, judge.counts, has_ends)
    sums = row_totals(part, trained | {name: each.values for name, each in claim.items()}, has_ends)
    # A row that was never used, as far as this precision can tell, has no right answer: any distribution will do.
    unused = _is_unused(totals, tolerance)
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
    is_full = variances.ndim > trained.get("means", expected).ndim
    variances = np.diagonal(variances, axis1=-2, axis2=-1) if is_full else variances
    spread, size = np.sqrt(variances), np.sqrt(variances + trained.get("means", variances) ** 2)
    if part == "variances":
        spread, size = (each[..., None] * each[..., None, :] if is_full else each**2 for each in (spread, size))
    floor, errors = 50 * tolerance.precision.passing * judge.n_steps, np.abs(values - expected)
    visits = (judge.counts["visits"] * trained.get("weights", np.ones(1)).T).T  # of each state, or each component
    is_valid = np.isfinite(values) & ((values >= 0) | (part == "means") | (part == "variances" and is_full))
    unused = (_is_unused(visits, tolerance).T & is_valid.T).T
    return outcome_of(
        (errors <= floor * spread + units / 2 + tolerance.precision.smallest) | unused,
        lambda: errors <= floor * size + units + tolerance.training_drift() * spread,
        values,
        expected,
        _place(part, judge),
    )


def _compare_probabilities(
    part: str, claim: dict[str, Numbers], trained: dict[str, Floats], judge: Judge, tolerance: Tolerance
) -> Outcome:
    values, units, expected = claim[part].values, claim[part].units, trained[part]
    floor, errors = 50 * tolerance.precision.passing * judge.n_steps, np.abs(values - expected)
    unused = _is_unused(judge.counts["visits"], tolerance)[:, None]
    return outcome_of(
        (errors <= floor + units / 2) | (unused & (values >= 0) & (values <= 1)),
        lambda: errors <= floor + units + tolerance.training_drift() * expected * (1 - expected),
        values,
        expected,
        _place(part, judge),
    )


def _compare_objectives(
    part: str, claim: dict[str, Numbers], trained: dict[str, Floats], judge: Judge, tolerance: Tolerance
) -> Outcome:
    """Optimisers stop at different points, so parameters are judged by the objective of the M step."""
    last, values, expected = judge.before_last_step, claim[part].values, trained[part]
    family, weights = last.spec.emissions.numeric, last.posteriors
    assert family is not None and weights is not None

    def objective(parts: dict[str, Floats]) -> float:
        candidate = family.with_parameters({key: parts[name] for name, key in keys_of(family).items()})
        try:
            candidate.check(judge.spec.state_names, check_sums=False)
        except InvalidModel:
            return -np.inf
        logs = candidate.log_probabilities(last.numbers, last.batch.bounds)
        return float((weights * np.where(weights > 0, logs, 0.0)).sum())

    loss = abs(objective(trained) - objective(trained | {name: each.values for name, each in claim.items()}))
    errors = np.abs(values - expected)
    agrees = (loss <= _OPTIMISER_LOSS) | (errors <= claim[part].units / 2 + _OPTIMISER_ERROR * np.abs(expected))
    return outcome_of(agrees, lambda: loss <= DECIDABLE, values, expected, _place(part, judge))


def _is_unused(counts: Floats, tolerance: Tolerance) -> Any:
    """Never in a drawn model, where a state with no counts of its own may share another's parameters."""
    return (counts < tolerance.precision.smallest / tolerance.precision.roundoff) & (
        tolerance.truth.spec.drawing is None
    )


def _place(part: str, judge: Judge) -> Place:
    names, alphabet, family = judge.spec.state_names, judge.spec.alphabet, judge.spec.emissions.numeric

    def place(state: int, *rest: int) -> tuple[str, None, str]:
        what = f"the {'probability' if part == 'probabilities' else part.removesuffix('s')} of {names[state]!r}"
        if part == "transitions":
            what = f"the transition from {names[state]!r} to {names[rest[0]]!r}"
        elif part == "emissions":
            what += " for " + " ".join(alphabet.symbols[code] if alphabet else f"symbol {code}" for code in rest)
        elif rest and family and (cell := family.cell_name(keys_of(family)[part], rest)):
            what += f" for {cell}"
        return f"for {what}, ", None, names[state]

    return place

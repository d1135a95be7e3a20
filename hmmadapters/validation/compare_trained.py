"""Compare the parameters after Baum-Welch steps."""

from itertools import chain, repeat
from typing import Any

import numpy as np

from ..core.arrays import Floats, log
from ..emissions.gaussians import GaussianMixtureEmissions
from .compare_numbers import Level, Outcome, Place, impossible, misshapen, outcome_of
from .judge import NUMERIC_PARTS, Judge
from .reading.numbers import Numbers
from .tolerances import Tolerance
from .updating import row_totals


def compare_trained(claim: dict[str, Numbers], judge: Judge, tolerance: Tolerance) -> Outcome:
    if (expected := judge.trained) is None:
        return impossible()
    for part, numbers in claim.items():
        if part not in expected:
            return misshapen(f"it has {part}, which this model does not train")
        if numbers.values.shape != expected[part].shape:
            return misshapen(f"its {part} have shape {numbers.values.shape}, not {expected[part].shape}")
    outcomes = [_COMPARISONS.get(part, _compare_rows)(part, claim, expected, judge, tolerance) for part in claim]
    worst = max(outcomes, key=lambda outcome: outcome.level)
    return worst._replace(message=f"It agrees in its {', '.join(claim)}.") if worst.level == Level.AGREES else worst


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
        (errors <= floor * spread + units / 2) | unused,
        lambda: errors <= floor * size + units + tolerance.training_drift() * spread,
        values,
        expected,
        _place(part, judge),
    )


def _compare_bernoullis(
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


def _is_unused(counts: Floats, tolerance: Tolerance) -> Any:
    """Never in a drawn model, where a state with no counts of its own may share another's parameters."""
    return (counts < tolerance.precision.smallest / tolerance.precision.roundoff) & (
        tolerance.truth.spec.drawing is None
    )


def _place(part: str, judge: Judge) -> Place:
    names, alphabet = judge.spec.state_names, judge.spec.alphabet
    axes = ["feature" if part in NUMERIC_PARTS else "symbol"]
    axes = ["component", *axes] if isinstance(judge.spec.emissions.numeric, GaussianMixtureEmissions) else axes

    def place(state: int, *rest: int) -> tuple[str, None, str]:
        what = f"the {'probability' if part == 'probabilities' else part.removesuffix('s')} of {names[state]!r}"
        if part == "transitions":
            what = f"the transition from {names[state]!r} to {names[rest[0]]!r}"
        elif rest:
            kinds = zip(chain(axes, repeat(axes[-1])), rest, strict=False)
            what += f" for {' '.join(alphabet.symbols[code] if alphabet else f'{kind} {code}' for kind, code in kinds)}"
        return f"for {what}, ", None, names[state]

    return place


_COMPARISONS = dict.fromkeys(("means", "variances", "rates"), _compare_moments) | {"probabilities": _compare_bernoullis}

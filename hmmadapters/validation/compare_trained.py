"""Compare the parameters after Baum-Welch steps."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.arrays import Floats, log
from ..core.errors import InvalidModel
from ..emissions.constraints import PROBABILITY, SIMPLEX
from .compare_numbers import Comparison, Level, compare_cells, impossible, misshapen, within_odds
from .judge import Judge
from .parameters import Parameters, keys_of, row_totals
from .reading.numbers import Numbers
from .tolerances import DECIDABLE, Tolerance
from .twins import has_closed_form

_OPTIMISER_LOSS = 1e-3  # nats short of the maximum
_OPTIMISER_ERROR = 1e-4  # relative

_Tests = tuple[Any, Callable[[], Any]]  # the first two arguments of `compare_cells`


def compare_trained(claim: dict[str, Numbers], judge: Judge, tolerance: Tolerance) -> Comparison:
    if (expected := judge.trained) is None:
        return impossible()
    for part, numbers in claim.items():
        if part not in expected:
            return misshapen(f"it has {part}, which this model does not train")
        if numbers.values.shape != expected[part].shape:
            return misshapen(f"its {part} have shape {numbers.values.shape}, not {expected[part].shape}")
    results = [_Part(part, claim, expected, judge, tolerance).compare() for part in claim]
    worst = max(results, key=lambda result: result.level)
    return worst._replace(message=f"It agrees in its {', '.join(claim)}.") if worst.level == Level.AGREES else worst


class _Part:
    """One part of a claim, such as its transitions or its means."""

    def __init__(
        self, name: str, claim: dict[str, Numbers], trained: Parameters, judge: Judge, tolerance: Tolerance
    ) -> None:
        self.name, self.trained, self.judge, self.tolerance = name, trained, judge, tolerance
        self.claimed = trained | {part: each.values for part, each in claim.items()}
        self.values, self.units, self.expected = claim[name].values, claim[name].units, trained[name]
        self.errors = np.abs(self.values - self.expected)
        self.floor = tolerance.precision.in_probability * judge.n_steps

    def compare(self) -> Comparison:
        """The comparison depends on the kind of number that it holds."""
        family, compare = self.judge.spec.emissions.numeric, self._as_rows
        if family is not None and self.name in (keys := keys_of(family)):
            by_constraint = {SIMPLEX: self._as_rows, PROBABILITY: self._as_probabilities}
            compare = by_constraint.get(family.constraint(keys[self.name]), self._as_moments)
            compare = compare if has_closed_form(family) else self._by_objective
        return compare_cells(*compare(), self.values, self.expected, self._place)

    def _as_rows(self) -> _Tests:
        name, values, units, expected = self.name, self.values, self.units, self.expected
        if (agrees := self.errors <= self.floor + units / 2).all():
            return agrees, lambda: True
        counts, has_ends = self.judge.counts, "ends" in self.trained
        totals = counts["visits"][:, None] if name == "weights" else row_totals(name, counts, has_ends)
        sums = row_totals(name, self.claimed, has_ends)
        # A row that was never used, as far as this precision can tell, has no right answer: any distribution will do.
        unused = self._is_unused(totals)
        agrees |= unused & (values >= 0) & (np.abs(sums - 1) <= 1e-5 + units * values.shape[-1])

        def drifts() -> Any:
            odds = self.tolerance.training_drift(np.abs(log(np.where(unused, 1.0, totals))))
            return within_odds(values, sums, expected, odds, self.floor + units)

        return agrees, drifts

    def _as_moments(self) -> _Tests:
        """Errors count against each state's spread, and rounding against the size of the data, which may cancel."""
        name, trained, values, tolerance = self.name, self.trained, self.values, self.tolerance
        variances = trained.get("variances", self.expected)  # a Poisson's is its rate
        is_full = variances.ndim > trained.get("means", self.expected).ndim
        variances = np.diagonal(variances, axis1=-2, axis2=-1) if is_full else variances
        spread, size = np.sqrt(variances), np.sqrt(variances + trained.get("means", variances) ** 2)
        if name == "variances":
            spread, size = (each[..., None] * each[..., None, :] if is_full else each**2 for each in (spread, size))
        visits = (self.judge.counts["visits"] * trained.get("weights", np.ones(1)).T).T  # of each state or component
        is_valid = np.isfinite(values) & ((values >= 0) | (name == "means") | (name == "variances" and is_full))
        unused = (self._is_unused(visits).T & is_valid.T).T
        agrees = (self.errors <= self.floor * spread + self.units / 2 + tolerance.precision.smallest) | unused
        return agrees, lambda: self.errors <= self.floor * size + self.units + tolerance.training_drift() * spread

    def _as_probabilities(self) -> _Tests:
        unused = self._is_unused(self.judge.counts["visits"])[:, None] & (self.values >= 0) & (self.values <= 1)
        drift = self.tolerance.training_drift() * self.expected * (1 - self.expected)
        agrees = (self.errors <= self.floor + self.units / 2) | unused
        return agrees, lambda: self.errors <= self.floor + self.units + drift

    def _by_objective(self) -> _Tests:
        """Optimisers stop at different points, so parameters are judged by the objective of the M step."""
        last = self.judge.before_last_step
        family, weights = last.spec.emissions.numeric, last.posteriors
        assert family is not None and weights is not None

        def objective(parts: Parameters) -> float:
            candidate = family.with_parameters({key: parts[name] for name, key in keys_of(family).items()})
            try:
                candidate.check(last.spec.state_names, check_sums=False)
            except InvalidModel:
                return -np.inf
            logs = candidate.log_probabilities(last.numbers, last.batch.bounds)
            return float((weights * np.where(weights > 0, logs, 0.0)).sum())

        loss = abs(objective(self.trained) - objective(self.claimed))
        is_close = self.errors <= self.units / 2 + _OPTIMISER_ERROR * np.abs(self.expected)
        return (loss <= _OPTIMISER_LOSS) | is_close, lambda: loss <= DECIDABLE

    def _is_unused(self, counts: Floats) -> Any:
        """Never in a drawn model, where a state with no counts of its own may share another's parameters."""
        precision, spec = self.tolerance.precision, self.tolerance.truth.spec
        return (counts < precision.smallest / precision.roundoff) & (spec.drawing is None)

    def _place(self, state: int, *rest: int) -> tuple[str, None, str]:
        part, spec = self.name, self.judge.spec
        names, alphabet, family = spec.state_names, spec.alphabet, spec.emissions.numeric
        what = f"the {'probability' if part == 'probabilities' else part.removesuffix('s')} of {names[state]!r}"
        if part == "transitions":
            what = f"the transition from {names[state]!r} to {names[rest[0]]!r}"
        elif part == "emissions":
            what += " for " + " ".join(alphabet.symbols[code] if alphabet else f"symbol {code}" for code in rest)
        elif rest and family and (cell := family.cell_name(keys_of(family)[part], rest)):
            what += f" for {cell}"
        return f"for {what}, ", None, names[state]

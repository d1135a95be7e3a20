"""Probabilities as people type them: six times 0.167 is a fair die."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from ...core.probabilities import SUM_TOLERANCE
from .schema import EmpiricalEntry, Model

_FEWEST_DECIMALS = 2  # with one, a slip of the hand would pass for rounding


def unrounded(model: Model) -> Model:
    """Scale, in place, each row that misses 1 by less than its rounding. Rows with ties are left, to stay tied."""
    if not model.normalised:
        return model
    if not any("begin" in state.ties for state in model.states):
        total = divisor([model.empty, *(state.start for state in model.states)])
        model.empty = model.empty and model.empty / total
        for state in model.states:
            state.start = state.start and state.start / total
    for state in model.states:
        if state.ties.keys() <= {"begin"} and (total := divisor([state.end, *state.transitions.values()])) != 1:
            state.end = state.end and state.end / total
            state.transitions = {target: value / total for target, value in state.transitions.items()}
        if isinstance(state.duration, EmpiricalEntry):
            state.duration.probabilities = _scaled(state.duration.probabilities)
        if model.family is None:
            state.emissions = _scaled(state.emissions)
        elif isinstance(state.emissions, dict) and "weights" in state.emissions:
            state.emissions["weights"] = _scaled(state.emissions["weights"])
    return model


def _scaled(row: Any) -> Any:
    """A list or a dict of numbers, or a dict of such lists. Anything else is left to be refused later."""
    if isinstance(row, list) and all(isinstance(value, float) for value in row) and (total := divisor(row)) != 1:
        return [value / total for value in row]
    if not isinstance(row, dict):
        return row
    if all(isinstance(value, float) for value in row.values()):
        return dict(zip(row, _scaled(list(row.values())), strict=True))
    return {context: _scaled(values) for context, values in row.items()}


def divisor(row: Iterable[float | None]) -> float:
    """The row's sum if rounding explains it, and otherwise 1."""
    values = [value for value in row if value]
    if abs((total := sum(values)) - 1) <= SUM_TOLERANCE or not values or not total < 2 or min(values) < 0:
        return 1.0
    typed = [Decimal(repr(value)).as_tuple() for value in values]
    digits = max(len(each.digits) for each in typed)
    decimals = max(-int(each.exponent) for each in typed)
    # Rounded to so many decimals, or to so many digits. The row's longest numbers show the zeros that others lost.
    by_digits = sum(10.0 ** (len(each.digits) + int(each.exponent) - digits) for each in typed) if digits > 2 else 0
    slack = max(len(values) * 10.0**-decimals, by_digits) / 2
    return total if decimals >= _FEWEST_DECIMALS and abs(total - 1) < min(slack * (1 - 1e-9), 0.05) else 1.0

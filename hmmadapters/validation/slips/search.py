"""Look for the fewest slips that together reproduce a claim."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..outcome import Level, Outcome
from ..tolerances import DECIDABLE
from ..trial import SCORES, Trial
from .arithmetic import diagnose
from .computing import COMPUTING
from .reporting import REPORTING, SCALING
from .slip import Slip

_MOST_CELLS_FOR_PAIRS = 200_000

Attempt = tuple[tuple[Slip, ...], Trial]


class Explanation(NamedTuple):
    cause: str
    text: str
    is_convention: bool = False
    other_causes: tuple[str, ...] = ()


def explain(trial: Trial, outcome: Outcome) -> Explanation | None:
    """Why a claim that is wrong is so."""
    with np.errstate(all="ignore"):
        rounds: list[Iterable[Attempt]] = [_singles(trial)]
        if trial.judge.length * trial.judge.spec.n_states <= _MOST_CELLS_FOR_PAIRS:
            singles = list(rounds[0])
            rounds = [singles, _pairs(singles)]
        symptoms = diagnose(trial, outcome)
        # Tiny cases make pairs match by chance, so a symptom that is certain comes before them.
        for attempts in rounds[:1] if symptoms and symptoms.is_certain else rounds:
            if matches := [slips for slips, attempt in attempts if attempt.outcome().level < Level.WRONG]:
                return _explanation(matches)
    return symptoms and Explanation(symptoms.cause, symptoms.text)


def hidden_by_drift(trial: Trial, outcome: Outcome) -> Explanation | None:
    """A slip that fits a score far better than the truth does, where the allowance is wide enough to hide one."""
    if trial.task not in SCORES:
        return None
    truth, tolerance = getattr(trial.judge, trial.task), trial.tolerance
    if tolerance.worst_case(truth, trial.judge.length) <= DECIDABLE:
        return None
    # Drift can land near a slip by chance. So the fit must be exact, or the error unusually large for drift.
    is_large = outcome.error > tolerance.drift(truth, trial.judge.length) / 4
    limit = outcome.error / 4 if is_large else 2 * tolerance.precision.roundoff * abs(truth)
    with np.errstate(all="ignore"):
        matches = [(slip,) for slip in COMPUTING for each in slip.applied_to(trial) if each.outcome().error <= limit]
    return _explanation(matches) if matches else None


def _singles(trial: Trial) -> Iterator[Attempt]:
    for slip in (*REPORTING, *SCALING, *COMPUTING):
        for attempt in slip.applied_to(trial):
            yield (slip,), attempt


def _pairs(singles: list[Attempt]) -> Iterator[Attempt]:
    for (first,), trial in singles:
        for second in (*REPORTING, *SCALING) if first in COMPUTING else SCALING if first in REPORTING else ():
            for attempt in second.applied_to(trial):
                yield (first, second), attempt


def _explanation(matches: Sequence[tuple[Slip, ...]]) -> Explanation:
    first, *others = dict.fromkeys(" and ".join(slip.name for slip in slips) for slips in matches)
    text = " ".join(slip.explanation for slip in matches[0])
    return Explanation(first, text, all(slip.is_convention for slip in matches[0]), tuple(others))

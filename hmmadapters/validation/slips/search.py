"""Look for the fewest slips that together reproduce a claim."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..compare_paths import has_best_groups
from ..outcome import Level, Outcome
from ..tolerances import DECIDABLE
from ..trial import PATHS, SCORES, Trial
from .arithmetic import diagnose
from .computing import COMPUTING
from .evidence import can_tell_pairs, is_telling
from .reporting import REPORTING, SCALING, VAGUE
from .slip import Slip
from .smoothing import SMOOTHING
from .training import TRAINING

_IN_WORKING = (*COMPUTING, *TRAINING)  # as opposed to slips in reporting
_PLAIN_TO_SEE = 1e-3  # ten times what passes in float32

Attempt = tuple[tuple[Slip, ...], Trial]


class Explanation(NamedTuple):
    """Without a `cause`, `other_causes` are slips that fit but are not established, and `text` is at most a hint."""

    cause: str | None
    text: str | None
    is_convention: bool = False
    other_causes: tuple[str, ...] = ()


def explain(trial: Trial, outcome: Outcome) -> Explanation | None:
    """Why a claim that is wrong is so."""
    with np.errstate(all="ignore"):
        singles: Iterable[Attempt] = _attempts(trial, (*REPORTING, *SCALING, *_IN_WORKING))
        if tries_pairs := can_tell_pairs(trial, outcome):
            singles = list(singles)
        matches = _matches(chain(singles, _attempts(trial, SMOOTHING))) or _matches(_attempts(trial, VAGUE))
        is_evidence = is_telling(trial, outcome)
        if matches and is_evidence:
            return _with_doubts(_explanation(matches), trial, outcome)
        symptoms = diagnose(trial, outcome)
        # Tiny cases make slips and their pairs match by chance, so a symptom that is certain comes before them.
        if symptoms and symptoms.is_certain:
            return Explanation(symptoms.cause, symptoms.text)
        if matches or (tries_pairs and (matches := _matches(_pairs(singles)))):
            return _explanation(matches, is_evidence)
    return symptoms and Explanation(symptoms.cause, symptoms.text)


def _with_doubts(why: Explanation, trial: Trial, outcome: Outcome) -> Explanation:
    if why.cause and trial.task in PATHS and outcome.kind == "value":
        return why._replace(text=f"{why.text} Different mistakes can give the same path, so this may be chance.")
    return why


def _matches(attempts: Iterable[Attempt]) -> list[tuple[Slip, ...]]:
    """Those that fit best: exactly if any does, or else within rounding."""
    levels = [(slips, _level(attempt)) for slips, attempt in attempts]
    best = min([Level.DRIFTS, *(level for _, level in levels)])
    return [slips for slips, level in levels if level == best]


def _level(attempt: Trial) -> Level:
    if attempt.task == "path" and attempt.claim.label_of_state is not None and attempt.judge.name == "engine":
        # Decoding within the labels once more for each slip would take minutes on a chromosome.
        return Level.AGREES if has_best_groups(attempt.claim, attempt.judge) else Level.WRONG
    return attempt.outcome().level


def hidden_by_drift(trial: Trial, outcome: Outcome) -> Explanation | None:
    """A slip that fits far better than the truth does, where the allowance is wide enough to hide one."""
    if trial.task not in (*SCORES, "posteriors", "trained"):
        return None
    judge, tolerance = trial.judge, trial.tolerance
    truth = getattr(judge, trial.task if trial.task in SCORES else "log_likelihood")
    if tolerance.worst_case(truth, judge.length) <= DECIDABLE:
        return None
    with np.errstate(all="ignore"):
        outcomes = ((slips, attempt.outcome()) for slips, attempt in _attempts(trial, _IN_WORKING))
        if trial.task in SCORES:
            # Drift can land near a slip by chance. So the fit must be exact, or the error unusually large for drift.
            is_large = outcome.error > tolerance.drift(truth, judge.length) / 4
            limit = outcome.error / 4 if is_large else 2 * tolerance.precision.roundoff * abs(truth)
            matches = [slips for slips, each in outcomes if each.error <= limit]
        else:
            is_large = abs(float(outcome.found or 0) - float(outcome.expected or 0)) > _PLAIN_TO_SEE * judge.n_steps
            matches = [slips for slips, each in outcomes if each.level == Level.AGREES] if is_large else []
    return _explanation(matches) if matches else None


def _attempts(trial: Trial, slips: Iterable[Slip]) -> Iterator[Attempt]:
    for slip in slips:
        for attempt in slip.applied_to(trial):
            yield (slip,), attempt


def _pairs(singles: Iterable[Attempt]) -> Iterator[Attempt]:
    for (first,), trial in singles:
        for second in (*REPORTING, *SCALING) if first in _IN_WORKING else SCALING if first in REPORTING else ():
            for attempt in second.applied_to(trial):
                yield (first, second), attempt


def _explanation(matches: Sequence[tuple[Slip, ...]], is_evidence: bool = True) -> Explanation:
    """One cause is stated only if it alone fits. Where a fault fits too, a convention gets no benefit of the doubt."""
    names = tuple(dict.fromkeys(" and ".join(slip.name for slip in slips) for slips in matches))
    is_convention = is_evidence and all(slip.is_convention for slips in matches for slip in slips)
    if len(names) > 1 or not is_evidence:
        return Explanation(None, None, is_convention, names)
    return Explanation(names[0], " ".join(slip.explanation for slip in matches[0]), is_convention)

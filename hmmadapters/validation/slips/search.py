"""Look for the fewest slips that together reproduce a claim."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..compare_paths import has_best_labels
from ..outcome import Level, Outcome
from ..tolerances import DECIDABLE
from ..trial import PATHS, SCORES, Trial
from .arithmetic import diagnose
from .computing import COMPUTING
from .reporting import REPORTING, SCALING, VAGUE
from .slip import Slip

_PLAIN_TO_SEE = 1e-3  # ten times what passes in float32
_MOST_CELLS_FOR_PAIRS = 200_000
_COARSEST_FOR_CONVENTION = 1e-3  # relative: some slip fits a score of three digits by chance
_COARSEST_FOR_PAIRS = 1e-4  # relative: among so many pairs, one would fit a coarser score by chance

Attempt = tuple[tuple[Slip, ...], Trial]


class Explanation(NamedTuple):
    cause: str
    text: str
    is_convention: bool = False
    other_causes: tuple[str, ...] = ()


def explain(trial: Trial, outcome: Outcome) -> Explanation | None:
    """Why a claim that is wrong is so."""
    with np.errstate(all="ignore"):
        singles: Iterable[Attempt] = _attempts(trial, (*REPORTING, *SCALING, *COMPUTING))
        if tries_pairs := _can_tell_pairs(trial, outcome):
            singles = list(singles)
        if matches := _matches(singles) or _matches(_attempts(trial, VAGUE)):
            return _with_doubts(_explanation(matches), trial, outcome)
        symptoms = diagnose(trial, outcome)
        # Tiny cases make pairs match by chance, so a symptom that is certain comes before them.
        if tries_pairs and not (symptoms and symptoms.is_certain) and (matches := _matches(_pairs(singles))):
            return _explanation(matches)
    return symptoms and Explanation(symptoms.cause, symptoms.text)


def _with_doubts(why: Explanation, trial: Trial, outcome: Outcome) -> Explanation:
    if _is_coarser(trial, _COARSEST_FOR_CONVENTION):
        return why._replace(text=f"{why.text} With so few digits, this match may be chance.", is_convention=False)
    if trial.task in PATHS and outcome.kind == "value":
        return why._replace(text=f"{why.text} Different mistakes can give the same path, so this may be chance.")
    return why


def _is_coarser(trial: Trial, relative: float) -> bool:
    return trial.task in SCORES and bool(trial.claim.units > relative * abs(trial.claim.values))


def _can_tell_pairs(trial: Trial, outcome: Outcome) -> bool:
    if trial.task in PATHS and outcome.kind not in ("range", "shape"):  # paths are too few to tell slips apart
        return False
    if _is_coarser(trial, _COARSEST_FOR_PAIRS):
        return False
    return trial.judge.length * trial.judge.spec.n_states <= _MOST_CELLS_FOR_PAIRS


def _matches(attempts: Iterable[Attempt]) -> list[tuple[Slip, ...]]:
    """Those that fit best: exactly if any does, or else within rounding."""
    levels = [(slips, _level(attempt)) for slips, attempt in attempts]
    best = min([Level.DRIFTS, *(level for _, level in levels)])
    return [slips for slips, level in levels if level == best]


def _level(attempt: Trial) -> Level:
    if attempt.task == "path" and attempt.claim.label_of_state is not None and attempt.judge.name == "engine":
        # Decoding within the labels once more for each slip would take minutes on a chromosome.
        return Level.AGREES if has_best_labels(attempt.claim, attempt.judge) else Level.WRONG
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
        outcomes = ((slips, attempt.outcome()) for slips, attempt in _attempts(trial, COMPUTING))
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
        for second in (*REPORTING, *SCALING) if first in COMPUTING else SCALING if first in REPORTING else ():
            for attempt in second.applied_to(trial):
                yield (first, second), attempt


def _explanation(matches: Sequence[tuple[Slip, ...]]) -> Explanation:
    """Where a fault and a convention both fit, the claim does not get the benefit of the doubt."""
    matches = sorted(matches, key=lambda slips: all(slip.is_convention for slip in slips))
    first, *others = dict.fromkeys(" and ".join(slip.name for slip in slips) for slips in matches)
    text = " ".join(slip.explanation for slip in matches[0])
    return Explanation(first, text, all(slip.is_convention for slip in matches[0]), tuple(others))

"""Known ways to get a wrong answer. Each is tried, and the fewest that together reproduce a claim are named."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from ...core.errors import UnsupportedModel
from ..compare_numbers import Comparison, Level
from ..compare_paths import has_best_groups
from ..tolerances import DECIDABLE
from ..trial import PATHS, SCORES, Explanation, KnownError, Trial
from .arithmetic import diagnose
from .computing import COMPUTING
from .reporting import REPORTING, SCALING, VAGUE
from .training import SMOOTHING, TRAINING

_IN_WORKING = (*COMPUTING, *TRAINING)  # as opposed to errors in reporting
_ON_MATRICES = frozenset((*_IN_WORKING, *SMOOTHING))  # which a judge of stay or jump does not hold
_SINGLES = (*REPORTING, *SCALING, *_IN_WORKING)
_PLAIN_TO_SEE = 1e-3  # ten times what passes in float32
_FEWEST_PATH_BITS = 12  # some thirty causes are tried, so of 4,096 paths under 1% would fit one
_COARSEST_SCORE = 1e-3  # relative: some error fits a score of three digits by chance
_COARSEST_FOR_PAIRS = 1e-4  # relative: among so many pairs, one would fit a coarser score by chance
_MOST_CELLS_FOR_PAIRS = 200_000

Attempt = tuple[tuple[KnownError, ...], Trial]


def explain(trial: Trial, result: Comparison) -> Explanation | None:
    """Why a claim that is wrong is so."""
    with np.errstate(all="ignore"):
        singles: Iterable[Attempt] = _attempts(trial, _SINGLES)
        if tries_pairs := _can_tell_pairs(trial, result):
            singles = list(singles)
        matches = _matches(chain(singles, _attempts(trial, SMOOTHING))) or _matches(_attempts(trial, VAGUE))
        is_evidence = _is_telling(trial, result)
        if matches and is_evidence:
            return _with_doubts(_explanation(matches), trial, result)
        symptoms = diagnose(trial, result)
        # Tiny cases make causes and their pairs match by chance, so a symptom that is certain comes before them.
        if symptoms and symptoms.is_certain:
            return symptoms
        if matches or (tries_pairs and (matches := _matches(_pairs(singles)))):
            return _explanation(matches, is_evidence)
    return symptoms


def reproduces(trial: Trial, cause: str) -> bool | None:
    """Whether one known error gives the claim. None for a cause that cannot be carried out exactly."""
    errors = [each for each in _SINGLES if each.name == cause != "underflow"]
    with np.errstate(all="ignore"):
        return bool(_matches(_attempts(trial, errors))) if errors else None


def _with_doubts(why: Explanation, trial: Trial, result: Comparison) -> Explanation:
    if why.cause and trial.task in PATHS and result.kind == "value":
        return why._replace(text=f"{why.text} Different mistakes can give the same path, so this may be chance.")
    return why


def _matches(attempts: Iterable[Attempt]) -> list[tuple[KnownError, ...]]:
    """Those that fit best: exactly if any does, or else within rounding."""
    levels = []
    for causes, attempt in attempts:
        with suppress(UnsupportedModel):  # as in `_attempts`
            levels.append((causes, _level(attempt)))
    best = min([Level.DRIFTS, *(level for _, level in levels)])
    return [causes for causes, level in levels if level == best]


def _level(attempt: Trial) -> Level:
    if attempt.task == "path" and attempt.claim.label_of_state is not None and attempt.judge.name == "engine":
        # Decoding within the labels once more for each error would take minutes on a chromosome.
        return Level.AGREES if has_best_groups(attempt.claim, attempt.judge) else Level.WRONG
    return attempt.compare().level


def hidden_by_drift(trial: Trial, result: Comparison) -> Explanation | None:
    """An error that fits far better than the truth does, where the allowance is wide enough to hide one."""
    if trial.task not in (*SCORES, "posteriors", "trained"):
        return None
    judge, tolerance = trial.judge, trial.tolerance
    truth = getattr(judge, trial.task if trial.task in SCORES else "log_likelihood")
    if tolerance.worst_case(truth, judge.length) <= DECIDABLE or not judge.spec.transition_model.has_edges:
        return None
    with np.errstate(all="ignore"):
        results = ((causes, attempt.compare()) for causes, attempt in _attempts(trial, _IN_WORKING))
        if trial.task in SCORES:
            # Drift can land near an error by chance. So the fit must be exact, or the error unusually large for drift.
            is_large = result.error > tolerance.drift(truth, judge.length) / 4
            limit = result.error / 4 if is_large else 2 * tolerance.precision.roundoff * abs(truth)
            matches = [causes for causes, each in results if each.error <= limit]
        else:
            is_large = abs(float(result.found or 0) - float(result.expected or 0)) > _PLAIN_TO_SEE * judge.n_steps
            matches = [causes for causes, each in results if each.level == Level.AGREES] if is_large else []
    return _explanation(matches) if matches else None


def _attempts(trial: Trial, causes: Iterable[KnownError]) -> Iterator[Attempt]:
    for cause in causes:
        if not trial.judge.spec.is_plain and cause in _ON_MATRICES:
            continue
        with suppress(UnsupportedModel):  # it needs every pair of states, and hubs join too many
            for attempt in cause.applied_to(trial):
                yield (cause,), attempt


def _pairs(singles: Iterable[Attempt]) -> Iterator[Attempt]:
    for (first,), trial in singles:
        seconds = (*REPORTING, *SCALING) if first in _IN_WORKING else SCALING if first in REPORTING else ()
        for second, attempt in _attempts(trial, seconds):
            yield (first, *second), attempt


def _explanation(matches: Sequence[tuple[KnownError, ...]], is_evidence: bool = True) -> Explanation:
    """One cause is stated only if it alone fits. Where a fault fits too, a convention gets no benefit of the doubt."""
    names = tuple(dict.fromkeys(" and ".join(cause.name for cause in causes) for causes in matches))
    is_convention = is_evidence and all(cause.is_convention for causes in matches for cause in causes)
    if len(names) > 1 or not is_evidence:
        return Explanation(None, None, is_convention, names)
    return Explanation(names[0], " ".join(cause.explanation for cause in matches[0]), is_convention)


def _is_telling(trial: Trial, result: Comparison) -> bool:
    if trial.task in PATHS:
        return _is_out_of_form(result) or _bits(trial) >= _FEWEST_PATH_BITS
    if trial.task in SCORES:  # probability 0 is what any error gives that closes the last open path
        is_nothing = trial.claim.values == (-np.inf if trial.claim.are_logs else 0)
        return not (is_nothing or _is_coarser(trial, _COARSEST_SCORE))
    return True


def _can_tell_pairs(trial: Trial, result: Comparison) -> bool:
    if trial.task in PATHS and not _is_out_of_form(result):  # paths are too few to tell causes apart
        return False
    if _is_coarser(trial, _COARSEST_FOR_PAIRS):
        return False
    return trial.judge.length * trial.judge.spec.n_states <= _MOST_CELLS_FOR_PAIRS


def _is_out_of_form(result: Comparison) -> bool:
    return result.kind in ("range", "shape")


def _is_coarser(trial: Trial, relative: float) -> bool:
    return trial.task in SCORES and bool(trial.claim.units > relative * abs(trial.claim.values))


def _bits(trial: Trial) -> float:
    """The log of the number of paths that change state as often as the claimed one."""
    indices = trial.claim.indices
    n_states, n_steps = len(trial.judge.spec.named.names), indices.size - 1
    n_changes = int(np.count_nonzero(np.diff(indices.ravel())))
    places = math.lgamma(n_steps + 1) - math.lgamma(n_changes + 1) - math.lgamma(n_steps - n_changes + 1)
    return places / math.log(2) + math.log2(n_states) + n_changes * math.log2(max(n_states - 1, 1))

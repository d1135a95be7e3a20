"""Whether a claim says enough that a slip which reproduces it is unlikely to do so by chance."""

import math

import numpy as np

from ..outcome import Outcome
from ..trial import PATHS, SCORES, Trial

_FEWEST_PATH_BITS = 12  # some thirty slips are tried, so of 4,096 paths under 1% would fit one
_COARSEST_SCORE = 1e-3  # relative: some slip fits a score of three digits by chance
_COARSEST_FOR_PAIRS = 1e-4  # relative: among so many pairs, one would fit a coarser score by chance
_MOST_CELLS_FOR_PAIRS = 200_000


def is_telling(trial: Trial, outcome: Outcome) -> bool:
    if trial.task in PATHS:
        return _is_out_of_form(outcome) or _bits(trial) >= _FEWEST_PATH_BITS
    if trial.task in SCORES:  # probability 0 is what any slip gives that closes the last open path
        is_nothing = trial.claim.values == (-np.inf if trial.claim.are_logs else 0)
        return not (is_nothing or _is_coarser(trial, _COARSEST_SCORE))
    return True


def can_tell_pairs(trial: Trial, outcome: Outcome) -> bool:
    if trial.task in PATHS and not _is_out_of_form(outcome):  # paths are too few to tell slips apart
        return False
    if _is_coarser(trial, _COARSEST_FOR_PAIRS):
        return False
    return trial.judge.length * trial.judge.spec.n_states <= _MOST_CELLS_FOR_PAIRS


def _is_out_of_form(outcome: Outcome) -> bool:
    return outcome.kind in ("range", "shape")


def _is_coarser(trial: Trial, relative: float) -> bool:
    return trial.task in SCORES and bool(trial.claim.units > relative * abs(trial.claim.values))


def _bits(trial: Trial) -> float:
    """The log of the number of paths that change state as often as the claimed one."""
    indices = trial.claim.indices
    n_states, n_steps = len(trial.judge.spec.named.names), indices.size - 1
    n_changes = int(np.count_nonzero(np.diff(indices.ravel())))
    places = math.lgamma(n_steps + 1) - math.lgamma(n_changes + 1) - math.lgamma(n_steps - n_changes + 1)
    return places / math.log(2) + math.log2(n_states) + n_changes * math.log2(max(n_states - 1, 1))

"""How well scores tell true examples from decoys. Equal scores are passed together."""

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats
from ..core.errors import InputError


def passed(true_scores: ArrayLike, decoy_scores: ArrayLike) -> tuple[Floats, Floats]:
    """How many of each reach a threshold, as it falls from above all scores through each distinct one."""
    true, decoys = (np.sort(np.asarray(scores, np.float64), None) for scores in (true_scores, decoy_scores))
    if not true.size or not decoys.size or np.isnan([true[-1], decoys[-1]]).any():
        raise InputError("give at least one true score and one decoy score, and none that is NaN")
    thresholds = np.unique(np.append(true, decoys))[::-1]
    n_true, n_decoys = (np.append(0.0, len(each) - each.searchsorted(thresholds)) for each in (true, decoys))
    return n_true, n_decoys


def roc_auc(true_scores: ArrayLike, decoy_scores: ArrayLike) -> float:
    """The probability that a true example outscores a decoy, with a tie as a half."""
    true, decoys = passed(true_scores, decoy_scores)
    return float(np.trapezoid(true / true[-1], decoys / decoys[-1]))


def average_precision(true_scores: ArrayLike, decoy_scores: ArrayLike) -> float:
    """PR AUC: the mean, over the true examples, of the precision at each one's score."""
    true, decoys = passed(true_scores, decoy_scores)
    return float(np.diff(true) @ (true[1:] / (true + decoys)[1:]) / true[-1])

"""librosa's Viterbi."""

from typing import Any

import numpy as np
from librosa.sequence import viterbi


def answer(problem: Any, precision: str) -> Any:
    if problem.emissions is None:
        likelihoods = np.exp(problem.log_emissions - problem.log_emissions.max(axis=1, keepdims=True)).T
    else:
        likelihoods = problem.emissions[:, problem.observations]
    start, transitions = problem.start.astype(precision), problem.transitions.astype(precision)
    return viterbi(likelihoods.astype(precision), transitions, p_init=start)

"""dynamax's functions for inference."""

from typing import Any

import jax
import numpy as np
from dynamax.hidden_markov_model import hmm_filter, hmm_posterior_mode, hmm_smoother


def answer(problem: Any, task: str, precision: str) -> Any:
    table = problem.log_emissions if problem.emissions is None else np.log(problem.emissions.T[problem.observations])
    with jax.enable_x64(precision == "float64"):
        arrays = [each.astype(precision) for each in (problem.start, problem.transitions, table)]
        if task == "viterbi":
            return np.asarray(hmm_posterior_mode(*arrays))
        if task == "log_likelihood":
            return float(hmm_filter(*arrays).marginal_loglik)
        return np.asarray(hmm_smoother(*arrays).smoothed_probs)

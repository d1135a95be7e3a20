"""hmmlearn's CategoricalHMM, in its "log" or "scaling" implementation."""

import logging
from typing import Any

from hmmlearn.hmm import CategoricalHMM


def answer(problem: Any, task: str, variant: str) -> Any:
    n_states, n_symbols = problem.emissions.shape
    model = CategoricalHMM(n_states, n_features=n_symbols, implementation=variant, init_params="", n_iter=1)
    model.startprob_, model.transmat_, model.emissionprob_ = problem.start, problem.transitions, problem.emissions
    column = problem.observations[:, None]
    if task == "viterbi":
        return model.decode(column, algorithm="viterbi")[1]
    if task == "log_likelihood":
        return model.score(column)
    if task == "posteriors":
        return model.predict_proba(column)
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)  # it remarks on every short sequence
    model.fit(column)
    return model.startprob_, model.transmat_, model.emissionprob_

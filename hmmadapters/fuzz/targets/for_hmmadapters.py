"""Our own engine, through the public verbs."""

from typing import Any

from hmmadapters.api import inference, training
from hmmadapters.spec.model import ModelSpec


def answer(problem: Any, task: str) -> Any:
    model = ModelSpec(problem.start, problem.transitions, problem.emissions, problem.ends, check_sums=False)
    sequence = problem.log_emissions if problem.emissions is None else problem.observations
    if task == "viterbi":
        return inference.viterbi(model, sequence).path
    if task == "log_likelihood":
        return inference.log_likelihood(model, sequence)
    if task == "posteriors":
        return inference.posteriors(model, sequence).probabilities
    new = training.baum_welch(model, sequence, max_iter=1).model
    return new.start, new.transitions, new.emissions.probabilities, *([] if new.ends is None else [new.ends])

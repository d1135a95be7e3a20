"""TensorFlow Probability's HiddenMarkovModel, on its NumPy substrate."""

from typing import Any

from tensorflow_probability.substrates.numpy import distributions


def answer(problem: Any, task: str, precision: str) -> Any:
    parts = problem.start, problem.transitions, problem.emissions
    rows = (distributions.Categorical(probs=each.astype(precision)) for each in parts)
    model = distributions.HiddenMarkovModel(*rows, num_steps=len(problem.observations))
    if task == "viterbi":
        return model.posterior_mode(problem.observations)
    if task == "log_likelihood":
        return model.log_prob(problem.observations)
    return model.posterior_marginals(problem.observations).probs_parameter()

"""Our own engine, through the public verbs."""

from typing import Any

import numpy as np

from hmmadapters.api import decoding, inference, training
from hmmadapters.emissions.gaussians import GaussianEmissions
from hmmadapters.spec.model import ModelSpec


def answer(problem: Any, task: str) -> Any:
    data = problem.observations if problem.log_emissions is None else problem.log_emissions
    sequences = [data] if problem.lengths is None else [x[:n] for x, n in zip(data, problem.lengths, strict=True)]
    emissions, transitions, options = problem.emissions, problem.transitions, {}
    if problem.means is not None:
        emissions = GaussianEmissions(problem.means, problem.variances, min_variance=1e-300)
    if transitions.ndim == 3:
        options["transitions"] = [transitions[: len(each) - 1] for each in sequences]
        transitions = np.full(transitions.shape[1:], 2.0)  # rows that sum to no particular total
    model = ModelSpec(problem.start, transitions, emissions, problem.ends, check_sums=False)
    if task == "baum_welch":
        new = training.baum_welch(model, sequences, max_iter=1).model
        return new.start, new.transitions, *new.emissions.parameters.values(), *([] if new.ends is None else [new.ends])
    answers = run(task, model, sequences, problem, options)
    return answers[0] if problem.lengths is None else answers


def run(task: str, model: ModelSpec, sequences: list[Any], problem: Any, options: dict[str, Any]) -> Any:
    if task == "viterbi":
        return [each.path for each in inference.viterbi(model, sequences, **options)]
    if task == "log_likelihood":
        return inference.log_likelihood(model, sequences, **options)
    if task == "posteriors":
        return [each.probabilities for each in inference.posteriors(model, sequences, **options)]
    if task == "k_best":
        found: Any = decoding.best_paths(model, sequences, problem.n_paths, **options)
    else:
        found = decoding.sample_paths(model, sequences, problem.n_paths, seed=problem.seed, **options)
    return [[each.path for each in paths] for paths in found]

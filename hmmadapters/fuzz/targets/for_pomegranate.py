"""Stock pomegranate's DenseHMM or SparseHMM."""

from typing import Any

import numpy as np
import torch
from pomegranate.distributions import Categorical
from pomegranate.hmm import DenseHMM, SparseHMM


def answer(problem: Any, task: str, precision: str, variant: str) -> Any:
    default = torch.get_default_dtype()
    torch.set_default_dtype(getattr(torch, precision))
    try:
        return run(problem, task, precision, variant)
    finally:
        torch.set_default_dtype(default)


def run(problem: Any, task: str, precision: str, variant: str) -> Any:
    states = [Categorical(row[None].astype(precision)) for row in problem.emissions]
    ends = np.ones(len(states)) if problem.ends is None else problem.ends  # ones give the textbook likelihood
    settings = {"starts": problem.start.astype(precision), "ends": ends.astype(precision), "max_iter": 1}
    pairs = np.nonzero(problem.transitions)
    if variant == "dense":
        model = DenseHMM(states, problem.transitions.astype(precision), **settings)
    else:
        edges = [(states[i], states[j], float(problem.transitions[i, j])) for i, j in zip(*pairs, strict=True)]
        model = SparseHMM(states, edges, **settings)
    batch = torch.tensor(problem.observations)[None, :, None]
    if task == "viterbi":
        return model.viterbi(batch)[0]
    if task == "log_likelihood":
        return model.log_probability(batch)[0]
    if task == "posteriors":
        return model.predict_proba(batch)[0]
    model.fit(batch)
    transitions = np.zeros_like(problem.transitions)
    transitions[... if variant == "dense" else pairs] = model.edges.exp().numpy()
    return model.starts.exp(), transitions, torch.cat([state.probs for state in states]), model.ends.exp()

"""torch-struct's LinearChainCRF."""

from typing import Any

import torch
from torch_struct import LinearChainCRF


def answer(problem: Any, task: str, precision: str) -> Any:
    scores = problem.log_start, problem.log_transitions, problem.log_emissions
    start, steps, emitted = (torch.tensor(each, dtype=getattr(torch, precision), requires_grad=True) for each in scores)
    # Its potentials are [sequence, step, target, source], and the first one holds the first position too.
    potentials = steps.mT + emitted[:, 1:, :, None]
    first = potentials[:, :1] + (start + emitted[:, 0])[:, None, None]
    chain = LinearChainCRF(torch.cat([first, potentials[:, 1:]], 1), torch.tensor(problem.lengths))
    if task == "log_likelihood":
        return chain.partition
    if task == "gradients":
        return torch.autograd.grad(chain.partition.sum(), [start, steps, emitted])
    edges = chain.argmax if task == "viterbi" else chain.marginals
    states = torch.cat([edges[:, :1].sum(2), edges.sum(3)], 1)
    return states.argmax(2) if task == "viterbi" else states

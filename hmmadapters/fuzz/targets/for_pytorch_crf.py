"""pytorch-crf's CRF."""

from typing import Any

import torch
from torchcrf import CRF


def answer(problem: Any, task: str, precision: str) -> Any:
    crf = CRF(len(problem.log_start), batch_first=True).to(getattr(torch, precision))
    scores = {"start_transitions": problem.log_start, "transitions": problem.log_transitions}
    scores["end_transitions"] = problem.log_ends
    crf.load_state_dict({name: torch.tensor(each) for name, each in scores.items()})
    emitted = torch.tensor(problem.log_emissions, dtype=getattr(torch, precision), requires_grad=True)
    mask = torch.arange(emitted.shape[1]) < torch.tensor(problem.lengths)[:, None]
    if task == "viterbi":
        return crf.decode(emitted, mask)
    totals = crf._compute_normalizer(emitted.transpose(0, 1), mask.T)  # its loss is a path's score less this
    if task == "log_likelihood":
        return totals
    inputs = [crf.start_transitions, crf.transitions, emitted, crf.end_transitions]
    return torch.autograd.grad(totals.sum(), inputs, materialize_grads=True)

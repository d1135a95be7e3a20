"""The autograd rule: the slope of a log-likelihood in a log parameter is that parameter's expected count."""

from typing import Any

import torch

from .on_cpu import OnCpu
from .on_gpu import OnGpu, trellis_of
from .operands import Operands, Structure
from .recursions import Recursions


def log_likelihoods(operands: Operands, structure: Structure) -> torch.Tensor:
    """One for each sequence. An impossible sequence gives -inf, and adds nothing to any gradient."""
    return _LogLikelihood.apply(structure, *operands)


def _engine(operands: Operands, structure: Structure) -> OnCpu | OnGpu:
    trellis = trellis_of(operands, structure)
    return OnCpu(operands, structure) if trellis is None else OnGpu(trellis, structure)


class _LogLikelihood(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, structure: Structure, *operands: torch.Tensor) -> torch.Tensor:
        context.structure = structure
        context.save_for_backward(*operands)
        return _engine(Operands(*operands), structure).log_likelihoods()

    @staticmethod
    def backward(context: Any, *upstream: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        operands, structure = Operands(*context.saved_tensors), context.structure
        if not torch.is_grad_enabled():
            return None, *_engine(operands, structure).slopes(upstream[0])
        # For create_graph=True. Views keep the slopes apart where one tensor serves as two operands.
        operands = Operands(*(each.view_as(each) for each in operands))
        scores = Recursions(operands, structure).log_likelihoods()
        wanted = [each for each in operands if each.requires_grad]
        found = iter(torch.autograd.grad(scores, wanted, upstream, create_graph=True, materialize_grads=True))
        return None, *(next(found) if each.requires_grad else None for each in operands)

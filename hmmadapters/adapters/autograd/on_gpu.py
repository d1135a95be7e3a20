"""The log-likelihood and its slopes, from the GPU kernels."""

from typing import TYPE_CHECKING

import torch

from ...engine import gpu
from .operands import Operands, Structure

if TYPE_CHECKING:
    from ...engine.gpu.trellis import Trellis


def trellis_of(operands: Operands, structure: Structure) -> "Trellis | None":
    """None for what the kernels do not cover, and for NaN or +inf, which the CPU's checks explain."""
    if not gpu.covers(operands.table.device, len(operands.start)):
        return None
    if not torch.stack([each.detach().max() for each in operands]).max() < torch.inf:
        return None
    from ...engine.gpu.trellis import Trellis

    start, _, ends, table = operands
    return Trellis(start, structure.matrix(operands), ends, table, structure.rows, structure.bounds)


class OnGpu:
    def __init__(self, trellis: "Trellis", structure: Structure) -> None:
        self.trellis, self.pairs = trellis, structure.pairs

    def log_likelihoods(self) -> torch.Tensor:
        return self.trellis.log_likelihoods()

    def slopes(self, weights: torch.Tensor) -> Operands:
        start, matrix, ends, table = self.trellis.counts(weights)[0]
        return Operands(start, matrix if self.pairs is None else matrix[self.pairs], ends, table)

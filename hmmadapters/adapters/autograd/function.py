"""The autograd rule: the gradient of a log-likelihood in a log parameter is that parameter's expected count."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from ... import engine
from ...engine import gpu
from ...inference.counting import Counts
from .operands import Operands, Structure
from .recursions import Recursions


def log_likelihoods(operands: Operands, structure: Structure) -> torch.Tensor:
    """One for each sequence. An impossible sequence gives -inf, and adds nothing to any gradient."""
    return _LogLikelihood.apply(structure, *operands)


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
            return None, *_engine(operands, structure).gradients(upstream[0])
        # For create_graph=True. Views keep the gradients apart where one tensor serves as two operands.
        operands = Operands(*(each.view_as(each) for each in operands))
        scores = Recursions(operands, structure).log_likelihoods()
        wanted = [each for each in operands if each.requires_grad]
        found = iter(torch.autograd.grad(scores, wanted, upstream, create_graph=True, materialize_grads=True))
        return None, *(next(found) if each.requires_grad else None for each in operands)


class OnCpu:
    """Uses as many threads as torch does. Results go to the device of the operands."""

    def __init__(self, operands: Operands, structure: Structure) -> None:
        start, transitions, ends, table = (each.numpy(force=True) for each in operands)
        self.operands, self.by_row = operands, structure.rows is not None
        self.used = np.nonzero(transitions > -np.inf)
        if structure.pairs is None:
            sources, targets = self.used
        else:
            sources, targets = (states.numpy(force=True)[self.used] for states in structure.pairs)
        self.chain = engine.Chain(start.copy(), sources, targets, transitions[self.used], ends.copy())
        self.observations: engine.Observations
        if structure.rows is None:
            self.observations = engine.MatrixObservations(lambda a, b: table[a:b], structure.bounds, len(start))
        else:
            rows, n_plain = structure.rows.numpy(force=True), structure.n_plain_symbols
            self.observations = engine.SymbolObservations(table, rows, structure.bounds, n_plain, len(table))

    def log_likelihoods(self) -> torch.Tensor:
        scores = engine.log_likelihoods(self.chain, self.observations, torch.get_num_threads())
        return torch.tensor(scores.log_probabilities, device=self.operands.table.device)

    def gradients(self, weights: torch.Tensor) -> Operands:
        start, transitions, ends, table = (np.zeros(each.shape) for each in self.operands)

        def count(blocks: Iterator[engine.Smoothed]) -> Counts:
            counts = Counts(np.zeros_like(start), np.zeros(len(self.used[0])), np.zeros_like(ends))
            counts.emissions = np.zeros_like(table) if self.by_row else None
            for each in blocks:
                counts.edges += each.edge_counts[0]
                counts.add_boundaries(each.block, each.posteriors, each.weights)
                if self.by_row:
                    each.emissions.add_by_row(each.block, each.posteriors, each.weights, counts.emissions)
                else:
                    by_position = np.repeat(each.weights, np.diff(each.block.bounds))[:, None]
                    np.multiply(each.posteriors, by_position, out=table[each.block.positions])
            return counts

        for counts in engine.map_smoothed(
            count,
            self.chain,
            self.observations,
            count_edges="in total",
            weights=weights.numpy(force=True).copy(),
            threads=torch.get_num_threads(),
        ):
            start += counts.start
            transitions[self.used] += counts.edges
            ends += counts.ends
            if self.by_row:
                table += counts.emissions
        return Operands(*(torch.from_numpy(each).to(weights.device) for each in (start, transitions, ends, table)))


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

    def gradients(self, weights: torch.Tensor) -> Operands:
        start, matrix, ends, table = self.trellis.counts(weights)[0]
        return Operands(start, matrix if self.pairs is None else matrix[self.pairs], ends, table)


def _engine(operands: Operands, structure: Structure) -> OnCpu | OnGpu:
    trellis = trellis_of(operands, structure)
    return OnCpu(operands, structure) if trellis is None else OnGpu(trellis, structure)

"""The autograd rule: the gradient of a log-likelihood in a log parameter is that parameter's expected count."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from ... import engine
from ...engine import gpu
from ...inference.counting import Counts
from .recursions import Operands, Recursions, Structure

_WIDEST_LOG = 700.0  # the engine takes varying steps as probabilities, so wider logs are left to plain torch


def log_likelihoods(operands: Operands, structure: Structure) -> torch.Tensor:
    """One for each sequence. An impossible sequence gives -inf, and adds nothing to any gradient."""
    logs = operands.transitions.detach()
    if logs.ndim == 3 and ((logs.abs() > _WIDEST_LOG) & logs.isfinite()).any():
        return Recursions(operands, structure).log_likelihoods()
    return _LogLikelihood.apply(structure, *operands)


class _EngineFunction(torch.autograd.Function):
    """In the form that `torch.func` needs. The first argument is the Structure, and the others are tensors."""

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: Any) -> None:
        context.structure = inputs[0]
        context.save_for_backward(*inputs[1:])

    @classmethod
    def vmap(cls, info: Any, axes: tuple[Any, ...], structure: Structure, *tensors: torch.Tensor) -> tuple[Any, Any]:
        """One call of the engine for each member of the batch."""
        results = []
        for at in range(info.batch_size):
            members = (
                each if axis is None else each.select(axis, at) for each, axis in zip(tensors, axes[1:], strict=True)
            )
            results.append(cls.apply(structure, *members))
        if isinstance(results[0], torch.Tensor):
            return torch.stack(results), 0
        return tuple(map(torch.stack, zip(*results, strict=True))), 0


class _LogLikelihood(_EngineFunction):
    @staticmethod
    def forward(structure: Structure, *operands: torch.Tensor) -> torch.Tensor:
        return _engine(Operands(*operands), structure).log_likelihoods()

    @staticmethod
    def backward(context: Any, *upstream: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return None, *_Gradients.apply(context.structure, *upstream, *context.saved_tensors)


class _Gradients(_EngineFunction):
    """The engine's expected counts. Only their own derivative needs the slow recursion in plain torch."""

    @staticmethod
    def forward(structure: Structure, weights: torch.Tensor, *operands: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(_engine(Operands(*operands), structure).gradients(weights))

    @staticmethod
    def backward(context: Any, *upstream: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        def log_likelihoods(*operands: torch.Tensor) -> torch.Tensor:
            return Recursions(Operands(*operands), context.structure).log_likelihoods()

        def gradients(weights: torch.Tensor, *operands: torch.Tensor) -> tuple[torch.Tensor, ...]:
            return torch.func.vjp(log_likelihoods, *operands)[1](weights)

        return None, *torch.func.vjp(gradients, *context.saved_tensors)[1](upstream)


class OnCpu:
    """Uses as many threads as torch does. Results go to the device of the operands."""

    def __init__(self, operands: Operands, structure: Structure) -> None:
        start, transitions, ends, table = (each.numpy(force=True) for each in operands)
        self.operands, self.by_row = operands, structure.rows is not None
        self.used = np.nonzero(transitions > -np.inf) if transitions.ndim < 3 else ()
        if transitions.ndim == 3:
            steps = engine.StepTable(np.exp(transitions), np.arange(len(transitions)))
            self.chain: engine.Chain = engine.VaryingChain(start.copy(), ends.copy(), steps)
        else:
            pairs = structure.pairs
            sources, targets = self.used if pairs is None else (states.numpy(force=True)[self.used] for states in pairs)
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
            counts = Counts(
                np.zeros_like(start), [] if self.chain.varies else np.zeros(len(self.used[0])), np.zeros_like(ends)
            )
            counts.emissions = np.zeros_like(table) if self.by_row else None
            for each in blocks:
                counts.edges += [(each.steps, each.edge_counts.copy())] if self.chain.varies else each.edge_counts[0]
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
            for where, found in counts.edges if self.chain.varies else [(self.used, counts.edges)]:
                transitions[where] += found.reshape(transitions[where].shape)
            ends += counts.ends
            if self.by_row:
                table += counts.emissions
        return Operands(*(torch.from_numpy(each).to(weights.device) for each in (start, transitions, ends, table)))


if TYPE_CHECKING:
    from ...engine.gpu.trellis import Trellis


def trellis_of(operands: Operands, structure: Structure) -> "Trellis | None":
    """None for what the kernels do not cover, and for NaN or +inf, which the CPU's checks explain."""
    if operands.transitions.ndim == 3 or not gpu.covers(operands.table.device, len(operands.start)):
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

"""The log-likelihood and its slopes, from the CPU engine."""

from collections.abc import Iterator

import numpy as np
import torch

from ... import engine
from ...inference.counting import Counts
from .operands import Operands, Structure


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

    def slopes(self, weights: torch.Tensor) -> Operands:
        start, transitions, ends, table = (np.zeros(each.shape) for each in self.operands)

        def count(spans: Iterator[engine.Smoothed]) -> Counts:
            counts = Counts(np.zeros_like(start), np.zeros(len(self.used[0])), np.zeros_like(ends))
            counts.emissions = np.zeros_like(table) if self.by_row else None
            for each in spans:
                counts.edges += each.edge_counts[0]
                counts.add_boundaries(each.span, each.posteriors, each.weights)
                if self.by_row:
                    each.window.add_by_row(each.span, each.posteriors, each.weights, counts.emissions)
                else:
                    by_position = np.repeat(each.weights, np.diff(each.span.bounds))[:, None]
                    np.multiply(each.posteriors, by_position, out=table[each.span.positions])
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

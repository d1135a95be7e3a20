"""What a log-likelihood is a function of, and its recursions in plain torch, for tables and second derivatives."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from ...core.arrays import Integers


class Operands(NamedTuple):
    """Logs, or gradients in them, as float64 tensors on one device."""

    start: torch.Tensor
    transitions: torch.Tensor  # (states, states); (edges,) if the structure has pairs; or the step into each position
    ends: torch.Tensor
    table: torch.Tensor  # emissions: a row for each position, or as the structure's rows say


class Structure(NamedTuple):
    """What has no gradient. Sequence i takes up positions `bounds[i]` to `bounds[i + 1]`."""

    bounds: Integers
    rows: torch.Tensor | None = None  # each position's row of the table
    pairs: tuple[torch.Tensor, torch.Tensor] | None = None  # the source and target of each edge
    n_plain_symbols: int = 0  # how many of the first rows make up most positions; a hint for speed

    def matrix(self, operands: Operands) -> torch.Tensor:
        """The log transitions as (states, states)."""
        if self.pairs is None:
            return operands.transitions
        return operands.transitions.new_full((len(operands.start),) * 2, -torch.inf).index_put(
            self.pairs, operands.transitions
        )

    @property
    def lengths(self) -> Integers:
        return np.diff(self.bounds)


def safe_log(values: torch.Tensor) -> torch.Tensor:
    """A log whose gradient at zero is zero rather than NaN."""
    return torch.where(values > 0, torch.where(values > 0, values, 1.0).log(), -torch.inf)


def _log_sum(logs: torch.Tensor, axis: int) -> torch.Tensor:
    top = logs.detach().amax(axis, keepdim=True).nan_to_num(neginf=0.0)
    return safe_log((logs - top).exp().sum(axis)) + top.squeeze(axis)


class Recursions:
    """Logs, as (sequences, length, states). Only `log_likelihoods` allows unequal lengths or varying steps."""

    def __init__(self, operands: Operands, structure: Structure) -> None:
        self.start, self.matrix, self.ends = operands.start, structure.matrix(operands), operands.ends
        self.pairs, self.lengths = structure.pairs, structure.lengths
        by_position = operands.table if structure.rows is None else operands.table[structure.rows.long()]
        self.emissions = pad_sequence(list(by_position.split(self.lengths.tolist())), batch_first=True)

    def forward(self) -> torch.Tensor:
        first, *rest = self.emissions.unbind(1)
        columns = [self.start + first]
        matrices = [self.matrix] * len(rest)
        if self.matrix.ndim == 3:
            matrices = list(pad_sequence(list(self.matrix.split(self.lengths.tolist()))).unbind()[1:])
        for matrix, emitted in zip(matrices, rest, strict=True):
            columns.append(_log_sum(columns[-1][:, :, None] + matrix, 1) + emitted)
        return torch.stack(columns, 1)

    def backward(self) -> torch.Tensor:
        columns = [self.ends.expand(len(self.emissions), -1)]
        for emitted in self.emissions.unbind(1)[:0:-1]:
            columns.append(_log_sum(self.matrix + (columns[-1] + emitted)[:, None], 2))
        return torch.stack(columns[::-1], 1)

    def log_likelihoods(self) -> torch.Tensor:
        return _log_sum(self.forward()[list(range(len(self.lengths))), (self.lengths - 1).tolist()] + self.ends, 1)

    def forward_backward(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Transition counts, log posteriors and log-likelihoods."""
        forward, backward = self.forward(), self.backward()
        totals = _log_sum(forward + backward, 2)[..., None]
        leaving, ahead = (forward - totals)[:, :-1, :, None], (backward + self.emissions)[:, 1:, None]
        counts = (leaving + self.matrix + ahead).exp().sum(1)
        counts = counts if self.pairs is None else counts[:, *self.pairs]
        return counts, forward + backward - totals, totals[:, -1, 0]

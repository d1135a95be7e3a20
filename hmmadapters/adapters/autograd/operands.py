"""What a log-likelihood is a function of."""

from typing import NamedTuple

import numpy as np
import torch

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

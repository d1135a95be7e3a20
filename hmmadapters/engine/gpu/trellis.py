"""The four algorithms, over tensors that stay on their device.

Many sequences get a lane each. A few long ones are cut into chunks: a lane for each chunk and entering state finds
the chunk's transfer matrix, `scan` turns those into the vector that enters each chunk, and the chunks then run as
if they were sequences.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from ...core.arrays import Integers
from . import launching, scan
from .backward import backward_kernel
from .forward import forward_kernel
from .semirings import LOG_FLOOR

RESIDENT_CELLS = 1 << 17  # roughly the lanes x states that a large GPU runs at once
_SUMS = ("scaled", "log")  # the second does only the lanes that the first could not
_COPIED_CELLS = 1 << 20


class TensorCounts(NamedTuple):
    """Weighted expected counts, in the shapes of the trellis's own tensors. An impossible sequence adds none."""

    start: torch.Tensor
    matrix: torch.Tensor
    ends: torch.Tensor
    table: torch.Tensor


class Trellis:
    """float64 log weights, of which none is NaN or +inf. Position t emits `table[rows[t]]`, or else `table[t]`."""

    def __init__(
        self,
        start: torch.Tensor,
        matrix: torch.Tensor,
        ends: torch.Tensor,
        table: torch.Tensor,
        rows: torch.Tensor | None,
        bounds: Integers,
    ) -> None:
        self.start, self.matrix, self.ends, self.table = (t.detach().contiguous() for t in (start, matrix, ends, table))
        self.bounds, self.n_states, self.device = bounds, len(start), table.device
        self.is_by_position = rows is None
        self.rows = (torch.arange(len(table), device=self.device) if rows is None else rows).int().contiguous()
        longest, scan_cells = int(np.diff(bounds).max()), int(bounds[-1]) * self.n_states * (self.n_states + 1)
        is_scan_quicker = scan_cells / RESIDENT_CELLS + 2 * scan.CHUNK_LENGTH < longest
        self.pieces = scan.Pieces(bounds, scan.CHUNK_LENGTH if is_scan_quicker else longest, self.device)
        self._transfers: dict[str, torch.Tensor] = {}

    def log_likelihoods(self) -> torch.Tensor:
        if self.pieces.are_whole:
            return self._total(self._leaving("log", self._for_each_sequence(self.start)))
        return self._total(self._carried_forward("log")[1])

    def best_paths(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The paths, end to end, and their scores. An impossible sequence scores -inf, and its path means nothing."""
        entering, leaving = self._carried_forward("best")
        pointers = self.rows.new_empty((len(self.rows), self.n_states), dtype=torch.int8)
        self._forward("best", entering, leaving, self._flags(entering), "pointers", pointers)
        scores, last_states = (leaving + self.ends).max(1)
        return scan.traced(pointers, self.bounds, last_states.to(torch.int8)), scores

    def posteriors(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The (positions, states) posteriors, zero in an impossible sequence, and the log-likelihoods."""
        posteriors, _, scores = self._smoothed(self.start.new_ones(len(self.bounds) - 1), counting=False)
        return posteriors, scores

    def counts(self, weights: torch.Tensor) -> tuple[TensorCounts, torch.Tensor]:
        """With a weight of either sign for each sequence. Also returns the log-likelihoods."""
        posteriors, matrix, scores = self._smoothed(weights, counting=True)
        bounds = torch.as_tensor(self.bounds, device=self.device)
        start, ends = posteriors[bounds[:-1]].sum(0), posteriors[bounds[1:] - 1].sum(0)
        return TensorCounts(
            start, matrix, ends, posteriors if self.is_by_position else self._by_row(posteriors)
        ), scores

    def _by_row(self, posteriors: torch.Tensor) -> torch.Tensor:
        """Through many copies of the totals, since additions to one address wait for each other."""
        n_rows, copies = len(self.table), max(1, min(_COPIED_CELLS // self.table.numel(), len(self.rows) // 64))
        slots = torch.arange(len(self.rows), device=self.device) % copies * n_rows + self.rows
        totals = posteriors.new_zeros(copies * n_rows, self.n_states).index_add_(0, slots, posteriors)
        return totals.view(copies, n_rows, -1).sum(0)

    def _smoothed(self, weights: torch.Tensor, counting: bool) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        (entering, leaving), ahead = self._carried_forward("log"), self._carried_backward()
        lattice, unsafe = self.table.new_empty(len(self.rows), self.n_states), self._flags(entering)
        reverse, counts = self.matrix.T.contiguous(), torch.zeros_like(self.matrix)
        weights = weights[self.pieces.owners]
        unit = weights.abs().max().clamp(min=torch.finfo(torch.float64).tiny)  # or a sum could overflow
        for semiring in _SUMS:
            self._forward(semiring, entering, leaving, unsafe, "lattice", lattice)
            inputs = (self.pieces.bounds, self.pieces.closes, reverse, self._numbers(semiring), self.rows, ahead)
            arguments = (*inputs, weights, weights / unit, lattice, counts, unsafe, self.n_states)
            tiling = launching.tiling(semiring, self.n_states)
            launching.launch(backward_kernel, len(unsafe), *arguments, SEMIRING=semiring, COUNTING=counting, **tiling)
        return lattice, counts.T * unit, self._total(leaving)

    def _carried_forward(self, semiring: str) -> tuple[torch.Tensor, torch.Tensor]:
        """What enters each piece, and what leaves each sequence. For whole sequences, `_forward` finds the latter."""
        start = self._for_each_sequence(self.start)
        if self.pieces.are_whole:
            return start, torch.empty_like(start)
        return scan.carried(semiring, self._transfer_matrices(semiring), self.pieces.by_sequence, start)

    def _carried_backward(self) -> torch.Tensor:
        """The weight of what follows each piece: the same scan, with everything reversed."""
        ends = self._for_each_sequence(self.ends)
        if self.pieces.are_whole:
            return ends
        transfers, bounds = self._transfer_matrices("log").flip(0).mT, len(self.pieces) - self.pieces.by_sequence[::-1]
        return scan.carried("log", transfers, bounds, ends)[0].flip(0)

    def _transfer_matrices(self, semiring: str) -> torch.Tensor:
        if semiring not in self._transfers:
            self._transfers[semiring] = self._leaving(semiring, scan.from_each_state(len(self.pieces), self.matrix))
        return self._transfers[semiring]

    def _leaving(self, semiring: str, entering: torch.Tensor) -> torch.Tensor:
        leaving, unsafe = torch.empty_like(entering), self._flags(entering)
        for each in _SUMS if semiring == "log" else (semiring,):
            self._forward(each, entering, leaving, unsafe, "nothing", leaving)
        return leaving

    def _forward(
        self,
        semiring: str,
        entering: torch.Tensor,
        leaving: torch.Tensor,
        unsafe: torch.Tensor,
        trace_as: str,
        trace: torch.Tensor,
    ) -> None:
        if leaving.shape != entering.shape:  # the scan has found what leaves the sequences
            leaving = torch.empty_like(entering)
        tops = self._scaled[1] if semiring == "scaled" else self.table  # unread by the others
        inputs = (
            self.pieces.bounds,
            self.pieces.closes,
            self.matrix,
            self._numbers(semiring),
            tops,
            self.rows,
            entering,
        )
        arguments = (*inputs, leaving, trace, unsafe, self.n_states, len(unsafe) // len(self.pieces))
        tiling = launching.tiling(semiring, self.n_states)
        launching.launch(forward_kernel, len(unsafe), *arguments, SEMIRING=semiring, TRACE=trace_as, **tiling)

    def _numbers(self, semiring: str) -> torch.Tensor:
        return self._scaled[0] if semiring == "scaled" else self.table

    @cached_property
    def _scaled(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The table over each row's largest, with NaN for what is too small to be safe; and the logs of the largest."""
        tops = self.table.amax(1).nan_to_num(neginf=0.0)
        logs = self.table - tops[:, None]
        return logs.masked_fill_((logs < LOG_FLOOR.value) & (logs > -torch.inf), torch.nan).exp_(), tops

    def _flags(self, entering: torch.Tensor) -> torch.Tensor:
        return self.rows.new_empty(entering.numel() // self.n_states)

    def _for_each_sequence(self, logs: torch.Tensor) -> torch.Tensor:
        return logs.repeat(len(self.bounds) - 1, 1)

    def _total(self, leaving: torch.Tensor) -> torch.Tensor:
        return (leaving + self.ends).logsumexp(1)

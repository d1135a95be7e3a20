"""The back end for a GPU. What its kernels do not cover is left to the CPU.

That includes a batch with an impossible sequence, where only the CPU engine can name the position.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..emissions.symbols import SymbolEmissions, as_symbols
from ..engine import gpu
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from .backend import Backend
from .counting import Counts, given_counts
from .inputs import log_emissions, table_rows


class Gpu(Backend):
    def __init__(self, device: torch.device, threads: int | None) -> None:
        super().__init__(threads)
        self.device = device
        self._last_rows: tuple[Any, tuple[int, ...], torch.Tensor] | None = None  # so that training sends them once

    def log_likelihoods(self, spec: ModelSpec, batch: Batch) -> Floats:
        found = self._run(spec, batch, lambda trellis: trellis.log_likelihoods())
        return super().log_likelihoods(spec, batch) if found is None else found.numpy(force=True)

    def best_paths(self, spec: ModelSpec, batch: Batch) -> tuple[Integers, Floats]:
        found = self._arrays(spec, batch, lambda trellis: trellis.best_paths())
        return found or super().best_paths(spec, batch)

    def posteriors(
        self, spec: ModelSpec, batch: Batch, dtype: Any = np.float64, named: bool = False
    ) -> tuple[NDArray[Any], Floats]:
        def job(trellis: Any) -> tuple[torch.Tensor, torch.Tensor]:
            table, scores = trellis.posteriors()
            return table.float() if dtype == np.float32 else table, scores

        found = (not named or spec.named.is_identity) and self._arrays(spec, batch, job)
        return found or super().posteriors(spec, batch, dtype, named)

    def likeliest_states(self, spec: ModelSpec, batch: Batch, named: bool = False) -> Integers:
        def job(trellis: Any) -> tuple[torch.Tensor, torch.Tensor]:
            table, scores = trellis.posteriors()
            return table.argmax(1).char(), scores

        found = (not named or spec.named.is_identity) and self._arrays(spec, batch, job)
        return found[0] if found else super().likeliest_states(spec, batch, named)

    def expected_counts(
        self, spec: ModelSpec, batch: Batch, weights: Floats, accumulator: Any = None
    ) -> tuple[Any, Floats]:
        def job(trellis: Any) -> tuple[Any, torch.Tensor, bool]:
            return *trellis.counts(self._upload(np.asarray(weights, np.float64))), trellis.is_by_position

        if (found := self._run(spec, batch, job)) is None or not found[1].min() > -np.inf:
            return super().expected_counts(spec, batch, weights, accumulator)
        counts, scores, is_by_position = found
        start, matrix, ends, emitted = (each.numpy(force=True) for each in counts)
        if is_by_position:
            emitted = given_counts(spec, batch, emitted.__getitem__, np.ones(len(batch)), accumulator).emissions
        return Counts(start, matrix[spec.edges.sources, spec.edges.targets], ends, emitted), scores.numpy(force=True)

    def _arrays(self, spec: ModelSpec, batch: Batch, job: Callable[[Any], Any]) -> tuple[NDArray[Any], Floats] | None:
        """A job's result and log probabilities, if every sequence is possible."""
        if (found := self._run(spec, batch, job)) is None or not found[1].min() > -np.inf:
            return None
        return found[0].numpy(force=True), found[1].numpy(force=True)

    def _run(self, spec: ModelSpec, batch: Batch, job: Callable[[Any], Any]) -> Any:
        if not spec.stores_pairs or not gpu.covers(self.device, spec.n_states):
            return None
        try:
            return job(self._trellis(spec, batch))
        except torch.cuda.OutOfMemoryError:
            raise InputError("the data do not fit in the GPU's memory: give fewer at a time, or use the CPU") from None

    def _trellis(self, spec: ModelSpec, batch: Batch) -> Any:
        from ..engine.gpu.trellis import Trellis

        if (family := as_symbols(spec.emissions)) and batch.allowed is None:
            table, rows = family.log_table, self._rows(spec, batch, family)
        else:
            table, rows = log_emissions(spec, batch), None
        log_matrix = np.full((spec.n_states,) * 2, -np.inf)
        log_matrix[spec.edges.sources, spec.edges.targets] = spec.logs.edges
        start, matrix, ends = map(self._upload, (spec.logs.start, log_matrix, spec.logs.ends))
        return Trellis(start, matrix, ends, self._upload(table), rows, batch.bounds)

    def _rows(self, spec: ModelSpec, batch: Batch, family: SymbolEmissions) -> torch.Tensor:
        shape, last = (family.n_symbols, family.n_codes, family.order), self._last_rows
        if last is None or last[0] is not batch.values or last[1] != shape:
            is_narrow = not family.order and batch.values.itemsize == 1
            rows = self._upload(batch.values if is_narrow else table_rows(spec, batch)).int()
            self._last_rows = last = batch.values, shape, rows
        return last[2]

    def _upload(self, array: NDArray[Any]) -> torch.Tensor:
        flat = np.require(array, requirements=["C", "W"]).ravel()  # torch refuses a negative stride even at length 1
        return torch.as_tensor(flat, device=self.device).view(array.shape)

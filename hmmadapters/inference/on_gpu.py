"""Run a model and a batch on the GPU kernels. Whatever gives None here is left to the CPU engine.

That includes a batch with an impossible sequence, where only the CPU engine can name the position.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..emissions.symbols import SymbolEmissions
from ..engine import gpu
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from .inputs import log_emissions, table_rows

if TYPE_CHECKING:
    from torch import Tensor


class Placement:
    """A torch device, and the symbols that were last sent there, so that training sends them once."""

    def __init__(self, device: Any) -> None:
        self.device = device
        self._last: tuple[Any, tuple[int, ...], Tensor] | None = None

    def upload(self, array: NDArray[Any]) -> "Tensor":
        import torch

        flat = np.require(array, requirements=["C", "W"]).ravel()  # torch refuses a negative stride even at length 1
        return torch.as_tensor(flat, device=self.device).view(array.shape)

    def rows(self, spec: ModelSpec, batch: Batch, family: SymbolEmissions) -> "Tensor":
        shape = (family.n_symbols, family.n_codes, family.order)
        if self._last is None or self._last[0] is not batch.values or self._last[1] != shape:
            is_narrow = not family.order and batch.values.itemsize == 1
            self._last = batch.values, shape, self.upload(batch.values if is_narrow else table_rows(spec, batch)).int()
        return self._last[2]


def placed(batch: Batch, device: Any) -> Batch:
    """The batch, marked for a torch device if that is a GPU."""
    return replace(batch, placement=Placement(device)) if gpu.is_gpu(device) else batch


def on_gpu(spec: ModelSpec, batch: Batch) -> "OnGpu | None":
    if batch.placement is None or batch.varying is not None or not gpu.covers(batch.placement.device, spec.n_states):
        return None
    return OnGpu(spec, batch)


@contextmanager
def _needs_room() -> Iterator[None]:
    import torch

    try:
        yield
    except torch.cuda.OutOfMemoryError:
        raise InputError("the data do not fit in the GPU's memory: give fewer at a time, or use the CPU") from None


class OnGpu:
    @_needs_room()
    def __init__(self, spec: ModelSpec, batch: Batch) -> None:
        from ..engine.gpu.trellis import Trellis

        self.spec, self.upload, family = spec, batch.placement.upload, spec.emissions
        if isinstance(family, SymbolEmissions) and batch.allowed is None:
            table, rows = family.log_table, batch.placement.rows(spec, batch, family)
        else:
            table, rows = log_emissions(spec, batch), None
        log_matrix = np.full((spec.n_states,) * 2, -np.inf)
        log_matrix[spec.edges.sources, spec.edges.targets] = spec.logs.edges
        start, matrix, ends = map(self.upload, (spec.logs.start, log_matrix, spec.logs.ends))
        self.trellis = Trellis(start, matrix, ends, self.upload(table), rows, batch.bounds)

    @_needs_room()
    def log_likelihoods(self) -> Floats:
        return self.trellis.log_likelihoods().numpy(force=True)

    @_needs_room()
    def best_paths(self) -> tuple[Integers, Floats] | None:
        return _if_possible(*self.trellis.best_paths())

    @_needs_room()
    def posteriors(self, dtype: Any) -> tuple[NDArray[Any], Floats] | None:
        table, scores = self.trellis.posteriors()
        return _if_possible(table.float() if dtype == np.float32 else table, scores)

    @_needs_room()
    def likeliest_states(self) -> tuple[Integers, Floats] | None:
        table, scores = self.trellis.posteriors()
        return _if_possible(table.argmax(1).char(), scores)

    @_needs_room()
    def counts(self, weights: Floats) -> tuple[list[Floats], Floats] | None:
        """Of starts, edges, ends, and emissions by row or by position; and the log-likelihoods."""
        counts, scores = self.trellis.counts(self.upload(np.asarray(weights, np.float64)))
        if (found := _if_possible(counts.table, scores)) is None:
            return None
        start, matrix, ends = (each.numpy(force=True) for each in counts[:3])
        return [start, matrix[self.spec.edges.sources, self.spec.edges.targets], ends, found[0]], found[1]


def _if_possible(result: "Tensor", scores: "Tensor") -> tuple[NDArray[Any], Floats] | None:
    found = scores.numpy(force=True)
    return (result.numpy(force=True), found) if found.min() > -np.inf else None

"""Tracks of 0 and 1 show few distinct patterns, so a long E step can treat each pattern as a symbol."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..emissions.symbols import SymbolEmissions
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from .counting import Counts, expected_counts

_MIN_POSITIONS = 20_000  # with fewer, building a table at each step costs more than it saves
_MAX_TRACKS = 39  # 3**39 fits in 63 bits
_MIN_REPEATS, _MAX_CELLS = 20, 1 << 19  # positions a pattern; patterns x states, so that the table stays in cache


class Patterns:
    """A batch as indices into its distinct rows."""

    def __init__(self, rows: Floats, batch: Batch) -> None:
        self.rows, self.batch = rows, batch

    @staticmethod
    def of(spec: ModelSpec, batch: Batch) -> "Patterns | None":
        """None where this would not pay."""
        values = batch.values
        if not spec.emissions.has_binary_tracks or len(values) < _MIN_POSITIONS:
            return None
        if values.shape[1] > _MAX_TRACKS or spec.drawing is not None:
            return None
        keys = np.zeros(len(values), np.int64)
        for track in values.T:
            keys = 3 * keys + (track == 1) + 2 * (track != track)  # absent, present or missing
        distinct = np.unique(keys)
        if len(distinct) > min(len(values) // _MIN_REPEATS, _MAX_CELLS // spec.n_states):
            return None
        codes, rows = distinct.searchsorted(keys).astype(np.uint32), np.empty(len(distinct), np.int64)
        rows[codes] = np.arange(len(codes))
        return Patterns(values[rows].astype(np.float64), replace(batch, values=codes))

    def expected_counts(self, spec: ModelSpec, weights: Floats, threads: int | None) -> tuple[Counts, Floats]:
        """As `counting.expected_counts` gives them for the tracks themselves."""
        density = spec.emissions.density()
        table = _LogTable(density.logs(self.rows))
        counts, scores = expected_counts(spec.replace(emissions=table), self.batch, weights, threads=threads)
        counts.emissions = density.statistics(self.rows, counts.emissions[: len(self.rows)])
        return counts, scores


class _LogTable(SymbolEmissions):
    """Keeps the logs that it was given, which may be too small to exponentiate."""

    def __init__(self, logs: Floats) -> None:
        super().__init__(np.exp(logs.T))
        self.log_table = np.vstack([logs, np.zeros(self.n_states)])  # the last row is for "unknown"

"""Where nearly every position holds the same symbol, or the same row of tracks, a long E step leaps over them."""

import numpy as np

from ..core.arrays import Floats
from ..engine import gaps
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from .counting import Counts
from .patterns import Patterns

_MIN_MEAN_LENGTH = 5000  # shorter sequences do not repay building the matrices, and the calls
_MAX_SHARE = 0.3  # of positions that are stops
_MAX_CELLS = 1 << 26  # stops x states in one sequence, whose columns are all kept; a human chromosome fits at 64 states


class Gaps:
    """A batch without its commonest symbol. `rows` are the tracks that the symbols stand for, if they do."""

    def __init__(self, stops: gaps.Stops, rows: Floats | None) -> None:
        self.stops, self.rows = stops, rows

    @staticmethod
    def of(spec: ModelSpec, batch: Batch, patterns: Patterns | None) -> "Gaps | None":
        """None where this would not pay."""
        if patterns is None and not (spec.emissions.emits_symbols and spec.emissions.order == 0):
            return None
        if batch.allowed is not None or spec.ends is not None or spec.n_states > gaps.MAX_STATES:
            return None
        if spec.exact_logs is not None or not spec.stores_pairs:
            return None
        codes = (batch if patterns is None else patterns.batch).values
        if len(codes) < _MIN_MEAN_LENGTH * len(batch):
            return None
        common = int(np.bincount(codes[:: 1 + len(codes) // 4099]).argmax())
        if np.count_nonzero(codes != common) > _MAX_SHARE * len(codes):
            return None
        stops = gaps.Stops.of(codes, batch.bounds, common)
        if np.diff(stops.bounds).max() * spec.n_states > _MAX_CELLS:
            return None
        return Gaps(stops, None if patterns is None else patterns.rows)

    def expected_counts(self, spec: ModelSpec, weights: Floats, threads: int | None) -> tuple[Counts, Floats] | None:
        """As `counting.expected_counts` gives them, or None if this model's states do not mix."""
        if self.rows is None:
            log_table = spec.emissions.log_table
        else:
            log_table = (density := spec.emissions.density()).logs(self.rows)
        if (found := gaps.totals(spec.start, spec.transitions, log_table, self.stops, weights, threads)) is None:
            return None
        emitted = found.by_row.copy() if self.rows is None else density.statistics(self.rows, found.by_row.copy())
        edges = found.transitions[spec.edges.sources, spec.edges.targets]
        return Counts(found.start, edges, found.ends, emitted), found.log_likelihoods

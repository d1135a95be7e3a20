"""Where a call's work is done. `Backend` is this machine's cores; `gpu.py` and `cluster/` derive the others."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from . import counting, inference
from .routes import best_drawn_paths


class Backend:
    """What the verbs ask of a back end. Here the work is that of `inference.py` and `counting.py`."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads

    def log_likelihoods(self, spec: ModelSpec, batch: Batch) -> Floats:
        return inference.log_likelihoods(spec, batch, self.threads)

    def best_paths(self, spec: ModelSpec, batch: Batch) -> tuple[Integers, Floats]:
        return inference.best_paths(spec, batch, self.threads)

    def viterbi(self, spec: ModelSpec, batch: Batch) -> tuple[Integers, Floats]:
        """As `best_paths`, but a drawn model takes its best route through silent states, and not the sum of them."""
        return self.best_paths(spec, batch) if spec.drawing is None else best_drawn_paths(spec, batch, self.best_paths)

    def posteriors(
        self, spec: ModelSpec, batch: Batch, dtype: Any = np.float64, named: bool = False
    ) -> tuple[NDArray[Any], Floats]:
        return inference.posteriors(spec, batch, self.threads, dtype, named=named)

    def likeliest_states(self, spec: ModelSpec, batch: Batch, named: bool = False) -> Integers:
        return inference.likeliest_states(spec, batch, self.threads, named)

    def expected_counts(
        self, spec: ModelSpec, batch: Batch, weights: Floats, accumulator: Any = None
    ) -> tuple[Any, Floats]:
        return counting.expected_counts(spec, batch, weights, accumulator, self.threads)

"""Where a call's work is done. `Backend` is this machine's cores; `gpu.py` and `cluster/` derive the others."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from . import counting, inference


class Backend:
    """Each method is the function of its name in `inference.py` or `counting.py`."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads

    def log_likelihoods(self, spec: ModelSpec, batch: Batch) -> Floats:
        return inference.log_likelihoods(spec, batch, self.threads)

    def best_paths(self, spec: ModelSpec, batch: Batch) -> tuple[Integers, Floats]:
        return inference.best_paths(spec, batch, self.threads)

    def posteriors(
        self, spec: ModelSpec, batch: Batch, dtype: Any = np.float64, named: bool = False
    ) -> tuple[NDArray[Any], Floats]:
        return inference.posteriors(spec, batch, self.threads, dtype, named=named)

    def likeliest_states(self, spec: ModelSpec, batch: Batch, named: bool = False) -> Integers:
        return inference.likeliest_states(spec, batch, self.threads, named)

    def expected_counts(self, spec: ModelSpec, batch: Batch, weights: Floats, tally: Any = None) -> tuple[Any, Floats]:
        return counting.expected_counts(spec, batch, weights, tally, self.threads)

"""Answer a call on one very short sequence in microseconds. None means that the general route must take it."""

import math
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, index_type
from ..core.errors import InputError
from ..engine.chain.short import sum_kernel, viterbi_kernel
from ..spec.model import ModelSpec
from ..spec.sequences import Batch

MAX_CELLS = 512  # positions x (edges + states). Beyond it the vector kernels are quicker.


class _Prepared:
    """What the kernels need of a spec."""

    def __init__(self, spec: ModelSpec) -> None:
        (sources, targets, _), (start, edges, ends) = spec.edges, spec.logs
        self.chain = start.copy(), sources.copy(), targets.copy(), edges.copy(), ends.copy()  # of one type to Numba
        self.family = spec.emissions.numeric
        self.is_foreign = self.family is not spec.emissions
        self.table = None if spec.emissions.order else spec.emissions.log_table
        self.density = None
        if self.family is not None and not self.family.n_derived:
            if self.is_foreign:
                self.family.check(spec.state_names, check_sums=False)
            self.density = self.family.density()

    def log_emissions(self, values: NDArray[Any]) -> Floats | None:
        if self.table is not None:
            return self.table.take(values, 0)
        if self.family is None or self.density is None:
            return None
        # Another library's values are not yet checked. Any real number will do, since extreme logs are handed back.
        if self.is_foreign and (self.family.support != "real" or type(values) is not np.ndarray):
            values = self.family.encode(values)
        return np.ascontiguousarray(self.density.logs(values))


_PREPARED: WeakKeyDictionary[ModelSpec, _Prepared] = WeakKeyDictionary()


def _inputs(spec: ModelSpec, batch: Batch) -> tuple[tuple[NDArray[Any], ...], Floats] | None:
    if len(batch.bounds) > 2 or batch.allowed is not None or not spec.stores_pairs:
        return None
    if spec.n_states > MAX_CELLS or len(batch.values) * (len(spec.edges.sources) + spec.n_states) > MAX_CELLS:
        return None
    try:
        if (prepared := _PREPARED.get(spec)) is None:
            prepared = _PREPARED[spec] = _Prepared(spec)
        logs = prepared.log_emissions(batch.values)
    except InputError:  # another library's parameters or values that our family refuses
        return None
    return None if logs is None else (prepared.chain, logs)


def log_likelihoods(spec: ModelSpec, batch: Batch) -> Floats | None:
    if (inputs := _inputs(spec, batch)) is None:
        return None
    chain, logs = inputs
    score = sum_kernel(False)(*chain, logs, alpha := np.empty(logs.shape), alpha)
    return None if math.isnan(score) else np.array([score])


def best_paths(spec: ModelSpec, batch: Batch) -> tuple[Integers, Floats] | None:
    if (inputs := _inputs(spec, batch)) is None:
        return None
    chain, logs = inputs
    path = np.empty(len(logs), index_type(spec.n_states))
    score = viterbi_kernel()(*chain, logs, np.empty(logs.shape), path)
    return None if math.isnan(score) else (path, np.array([score]))


def posteriors(spec: ModelSpec, batch: Batch, named: bool) -> tuple[Floats, Floats] | None:
    if (inputs := _inputs(spec, batch)) is None:
        return None
    chain, logs = inputs
    score = sum_kernel(True)(*chain, logs, table := np.empty(logs.shape), np.empty(logs.shape))
    return None if math.isnan(score) else (spec.named.columns(table) if named else table, np.array([score]))

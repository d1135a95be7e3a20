"""How many numbers training is free to choose. Zeros, frozen parts and the copies in tied states do not count."""

import numpy as np

from ..core.arrays import Floats
from ..spec.model import ModelSpec


def in_model(spec: ModelSpec) -> int:
    is_drawn = spec.drawing is not None
    total = spec.drawing.n_parameters(spec) if spec.drawing else _in_chain(spec)
    if "emissions" in spec.frozen or (is_drawn and spec.emissions.emits_symbols):
        return total
    return total + spec.emissions.n_parameters()


def _in_chain(spec: ModelSpec) -> int:
    total = 0 if "start" in spec.frozen else _in_rows(spec.start)
    if "transitions" in spec.frozen:  # which leaves the ends no freedom either
        return total
    exits = np.bincount(spec.edges.sources[spec.edges.probabilities > 0], minlength=spec.n_states)
    if spec.ends is not None and "ends" not in spec.frozen:
        exits += spec.ends > 0
    return total + int(np.maximum(exits - 1, 0).sum())


def _in_rows(probabilities: Floats) -> int:
    """Each row sums to 1, which takes one choice away."""
    return int(np.maximum(np.count_nonzero(probabilities, axis=-1) - 1, 0).sum())

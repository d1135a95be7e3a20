"""Turn state paths as users hold them into one checked array."""

from typing import Any

import numpy as np

from ..core.alphabets import Alphabet
from ..core.arrays import Integers
from ..core.errors import InvalidSequence, located
from .containers import plain
from .model import ModelSpec
from .results import StatePath
from .sequences import Batch


def encode_paths(paths: Any, spec: ModelSpec, batch: Batch) -> Integers:
    """Drawn states, laid end to end as the batch is. A path is indices, names, or a result that has a path."""
    each = batch.for_each(paths, "paths")
    names, encoded = Alphabet(spec.named.names), []
    for index, (path, length) in enumerate(zip(each, np.diff(batch.bounds), strict=True)):
        with located("the path" if batch.is_single else f"path {index}"):
            encoded.append(_encode_path(path, names))
            if len(encoded[-1]) != length:
                raise InvalidSequence(f"it has {len(encoded[-1])} states, but its sequence has {length} positions")
    return np.concatenate(encoded)


def _encode_path(path: Any, names: Alphabet) -> Integers:
    states = plain(path.path if isinstance(path, StatePath) else path)
    if isinstance(states, str | bytes) or (isinstance(states, list) and all(isinstance(each, str) for each in states)):
        return names.encode(states)
    states = np.ravel(states)
    if states.dtype.kind not in "iu" or (states.size and not 0 <= states.min() <= states.max() < len(names)):
        raise InvalidSequence(f"states must be names, or whole numbers from 0 to {len(names) - 1}")
    return states.astype(np.int32)

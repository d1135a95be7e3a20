"""Draw sequences from a model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..adapters import to_spec
from ..core.errors import check_count
from ..inference import sampling
from ..spec.results import Sample

__all__ = ["sample"]


def sample(model: Any, length: int | None = None, *, seed: int | np.random.Generator | None = None) -> Sample:
    """Draw a sequence and its path.

    A model with an end state runs until it ends or, given a `length`, is conditioned on ending there.
    """
    return next(samples(model, length, seed))


def samples(model: Any, length: int | None, seed: int | np.random.Generator | None) -> Iterator[Sample]:
    """One sample after another, without end."""
    if length is not None:
        check_count("length", length)
    spec, rng = to_spec(model), np.random.default_rng(seed)
    draw_path = sampling.PathSampler(spec, length)
    while True:
        values = sampling.sample_values(spec, path := draw_path(rng), rng)
        yield Sample(spec.named.path(path), spec, values if spec.alphabet is None else spec.alphabet.decode(values))

"""Conditional maximum likelihood: the slopes of log P(labels | sequence)."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..core.sequences import Batch
from ..core.spec import ModelSpec
from .counting import Counts, scored_gradients
from .inputs import require_possible


def label_gradients(spec: ModelSpec, labelled: Batch, threads: int | None = None) -> tuple[Counts, Floats]:
    """The slopes of the total log P(labels | sequence) in the log weights, and each sequence's term of it.

    A slope is the expected count over the paths that the labels allow, less that over all paths. The weights
    need not sum to 1. Emissions' slopes are laid out as in `counting.gradients`.
    """
    weights = np.ones(len(labelled))
    slopes, agreeing = scored_gradients(spec, labelled, weights, threads)
    require_possible(agreeing, labelled)
    free, every = scored_gradients(spec, replace(labelled, allowed=None), weights, threads)
    for name in ("start", "edges", "ends", "emissions"):
        getattr(slopes, name)[...] -= getattr(free, name)
    return slopes, agreeing.log_probabilities - every.log_probabilities

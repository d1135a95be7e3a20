"""Conditional maximum likelihood: the slopes of log P(labels | sequence)."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..engine import Smoothed
from ..inference.counting import Counts
from ..inference.inference import visit_posteriors
from ..spec.model import ModelSpec
from ..spec.sequences import Batch


def label_gradients(spec: ModelSpec, labelled: Batch) -> tuple[Counts, Floats]:
    """The slopes of the total log P(labels | sequence) in the log weights, and each sequence's term of it.

    A slope is the expected count over the paths that the labels allow, less that over all paths. The weights need
    not sum to 1. Emissions' slopes are (positions, states). It is meant for small batches, and uses one thread.
    """
    n_states = spec.n_states
    slopes = Counts(np.zeros(n_states), np.zeros(len(spec.edges.sources)), np.zeros(n_states))
    slopes.emissions = np.zeros((len(labelled.values), n_states))

    def count(batch: Batch, sign: np.ufunc) -> Floats:
        def visit(each: Smoothed) -> None:
            by_position = slopes.emissions[each.block.positions]
            sign(by_position, each.posteriors, out=by_position)
            sign(slopes.edges, each.edge_counts[0], out=slopes.edges)
            slopes.add_boundaries(each.block, each.posteriors, sign(0, each.weights))

        return visit_posteriors(spec, batch, visit, count_edges="in total", threads=1)

    return slopes, count(labelled, np.add) - count(replace(labelled, allowed=None), np.subtract)

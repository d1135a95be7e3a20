"""Cheap scores, to rule out most spans."""

from typing import Any

import numpy as np

from ...core.arrays import Floats, Integers
from .kernels import diagonals, filters
from .kernels.weights import SINGLE
from .nodes import Nodes, matrix
from .scores import read_only


def best_diagonals(
    nodes: Nodes, unit: float, codes: Integers, bounds: Integers, needed: Integers, enough: Integers, runs_on: bool
) -> tuple[Integers, Integers]:
    """The best score of an ungapped stretch between each two bounds, with the odds rounded to whole units.

    It is exact only from `needed`, which must be positive, to `enough`. If `runs_on`, a stretch counts where it ends.
    Also gives the position at which its diagonal meets the first node.
    """
    best, origins = np.zeros((2, len(needed)), np.int64)
    room = diagonals.BLOCK + -(-len(nodes) // diagonals.LANES) * diagonals.LANES
    if len(codes):
        copy = np.empty(room, np.uint8)
        diagonals.best_diagonals()(
            nodes.byte_scores(unit), read_only(codes), bounds, runs_on, needed, enough, copy, (best, origins)
        )
    return best, origins


def two_state_odds(odds: Floats, first: float, mean_length: float, codes: Integers, spans: Integers) -> Floats:
    """Log odds that allow for stretches with other emissions. `first` is the chance of starting in one."""
    totals = np.empty(len(spans))
    filters.two_state_odds()(odds, first, mean_length / (mean_length + 1), read_only(codes), spans, totals)
    return totals


def reach_thresholds(nodes: Nodes, codes: Integers, spans: Integers, thresholds: Floats) -> Any:
    """Whether each span, which must not be empty, has a log weight that high over any number of local hits."""
    passed = np.zeros(len(spans), bool)
    if len(spans):
        tables, streams = nodes.tables(SINGLE), np.zeros(filters.STREAMS, filters.STREAM)
        rows = tuple(matrix(3 * filters.STREAMS, tables[0].shape[1], SINGLE).reshape(3, filters.STREAMS, -1))
        filters.reach_thresholds()(tables, read_only(codes), spans, thresholds, rows, streams, passed)
    return passed

"""Expected counts, for Baum-Welch."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from .kernels.sweep import WAITING
from .kernels.weights import LOGS
from .nodes import Nodes
from .paths import full_rows
from .scores import sweep

_SOURCES_AND_TARGETS = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (2, 0), (2, 2)]  # of each link; 0, 1, 2 are M, I, D


class Counts(NamedTuple):
    """The log weight of a sequence with one hit, and how often it uses each of the weights of `Nodes`."""

    total: float
    odds: Floats
    links: Floats
    entries: Floats
    exits: Floats


def expected_counts(nodes: Nodes, codes: Integers) -> Counts:
    n = len(codes)
    spans, rows, outside = np.array([[0, n, n]]), full_rows(nodes, n, 6), np.empty((2, n + 1, 4))
    (total,) = sweep(nodes, LOGS, codes, spans, multihit=False, rows=rows[:3], outside=outside[0])
    sweep(nodes, LOGS, codes, spans, multihit=False, backward=True, rows=rows[3:], outside=outside[1])
    shift = total if total > -np.inf else 0.0
    # Both include the code of their own row. Behind, an insert or a delete sits with the node after it.
    ahead = [nodes.in_order(each[1:]) - shift for each in rows[:3]]
    behind = [nodes.in_order(each[:0:-1, ::-1]) for each in rows[3:]]
    links = np.empty_like(nodes.links)
    for link, (source, target) in enumerate(_SOURCES_AND_TARGETS):
        links[:, link] = np.exp(ahead[source][:-1, :-1] + behind[target][1:, 1:] + nodes.links[:, link]).sum(0)
    move = np.log(2 / (n + 2))
    entries = np.exp(outside[0, :-1, WAITING, None] + (move - shift) + nodes.entries + behind[0]).sum(0)
    exits = np.exp(ahead[0] + nodes.exits + (outside[1, 1:, WAITING, None] + move)).sum(0)
    matched = np.exp(ahead[0] + behind[0] - np.where(nodes.odds > -np.inf, nodes.odds, 0.0)[codes])
    return Counts(float(total), (np.arange(len(nodes.odds))[:, None] == codes) @ matched, links, entries, exits)

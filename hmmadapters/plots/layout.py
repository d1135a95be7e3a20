"""Place the nodes of a small graph: in a ring if they mostly lead to each other, and otherwise left to right."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components, depth_first_order

from ..core.arrays import Floats, Integers

Links = NDArray[np.bool_]  # [source, target]
GAP = 0.75  # inches between nodes, enough for an arrow and its number


def place(links: Links, width: float, height: float) -> NDArray[np.complex128]:
    """The centres, in inches, of nodes of at most this size."""
    n_nodes, links = len(links), links & ~np.eye(len(links), dtype=bool)
    is_recurrent = connected_components(links, connection="strong")[0] == 1
    if n_nodes > 2 and is_recurrent and (n_nodes <= 8 or links.sum() > 3 * n_nodes):
        order = depth_first_order(links, 0, return_predecessors=False)
        turns = (np.argsort(order) + 0.5) / n_nodes
        radius = (width + GAP * (1.4 if links.sum() > 2 * n_nodes else 1)) / (2 * np.sin(np.pi / n_nodes))
        return -radius * np.exp(-2j * np.pi * turns) * (1j if n_nodes % 2 else 1)
    columns = _columns(links)
    return columns * (width + GAP) - 1j * _rows(links | links.T, columns) * (height + GAP)


def _columns(links: Links) -> Integers:
    """The length of the longest way to each node, once the edges that close a cycle are left out."""
    finished: list[int] = []
    seen = set()

    def visit(node: int) -> None:
        if node not in seen:
            seen.add(node)
            for target in np.flatnonzero(links[node]).tolist():
                visit(target)
            finished.append(node)

    for node in range(len(links)):
        visit(node)
    columns, order = np.zeros(len(links), int), finished[::-1]
    for rank, node in enumerate(order):
        columns[node] = max((columns[source] + 1 for source in order[:rank] if links[source, node]), default=0)
    return columns


def _rows(neighbours: Links, columns: Integers) -> Floats:
    """Each column is sorted by where its nodes' neighbours lie, which undoes most crossings."""
    rows = np.zeros(len(columns))
    for sweep in range(3):
        for column in range(columns.max() + 1):
            nodes = np.flatnonzero(columns == column)
            near = neighbours[nodes] & ((columns < column) | (sweep > 0))
            pulls = near @ rows / np.maximum(near.sum(1), 1)
            rows[nodes[np.argsort(pulls, kind="stable")]] = np.arange(len(nodes)) - (len(nodes) - 1) / 2
    return rows

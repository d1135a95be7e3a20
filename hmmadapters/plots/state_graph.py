"""The state graph, drawn by Matplotlib alone. Points are complex numbers, in inches."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse, Polygon
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components, depth_first_order

from ..adapters import to_spec
from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..display.diagram import Diagram, Node, diagram_of
from ..display.text import colour, printable, probability_text, tint
from .canvas import GREY, INK, Figure, axes_for, literal

MAX_NODES, MAX_ARROWS, MAX_NUMBERED_ARROWS = 48, 250, 60
_BENDS = (0.0, 0.15, -0.15, 0.3, -0.3, 0.45, -0.45, 0.65, -0.65, 0.9, -0.9)  # as a share of an arrow's length
_ALONG = np.linspace(0, 1, 161)
Points = NDArray[np.complex128]
Links = NDArray[np.bool_]  # [source, target]
GAP = 0.75  # inches between nodes, enough for an arrow and its number


def graph(model: Any, *, min_probability: float = 0.0, ax: Axes | None = None) -> Figure:
    """The states as they were drawn, coloured by label, and the transitions above `min_probability`.

    Raises:
        InputError: beyond 48 states or 250 transitions, where `dot` and `transitions` still serve.
    """
    diagram = diagram_of(to_spec(model), min_probability)
    if not fits(diagram):
        raise InputError(
            f"a graph shows up to {MAX_NODES} states and {MAX_ARROWS} transitions, not {len(diagram.nodes):,} and "
            f"{len(diagram.edges.sources):,}; use min_probability, plots.transitions, or plots.dot with Graphviz"
        )
    plot = GraphPlot(diagram)
    figure, ax = axes_for(ax, *plot.size)
    plot.draw(ax)
    return figure


def fits(diagram: Diagram) -> bool:
    return len(diagram.nodes) <= MAX_NODES and len(diagram.edges.sources) <= MAX_ARROWS


@dataclass
class _Arrow:
    points: Points
    probability: float
    number_at: complex | None = None


class GraphPlot:
    """Where everything goes."""

    def __init__(self, diagram: Diagram) -> None:
        self.nodes, edges = diagram.with_terminals()
        self.labels = diagram.labels
        self.radii = np.array(list(map(_radii, self.nodes)))
        self.links = edges.as_matrix(len(self.nodes)) > 0
        self.centres = place(self.links, 2 * self.radii.real.max(), 2 * self.radii.imag.max())
        self.arrows: list[_Arrow] = []
        for source, target, probability in sorted(zip(*edges, strict=True), key=lambda edge: edge[0] == edge[1]):
            points = self._loop(source) if source == target else self._curve(source, target)
            self.arrows.append(_Arrow(points, probability, _beyond(points) if source == target else None))
        self.has_numbers = len(self.arrows) <= MAX_NUMBERED_ARROWS
        if self.has_numbers:
            self._place_numbers()
        points = np.concatenate([self.centres - self.radii, self.centres + self.radii, self._ink()])
        points = np.append(points, [arrow.number_at for arrow in self.arrows if arrow.number_at is not None])
        self.limits = [(each.min() - 0.2, each.max() + 0.2) for each in (points.real, points.imag)]
        self.size = tuple(high - low + 0.1 for low, high in self.limits)

    def draw(self, ax: Axes) -> None:
        for node, centre, radii in zip(self.nodes, self.centres, self.radii, strict=True):
            self._draw_node(ax, node, centre, radii)
        for arrow in self.arrows:
            _draw_arrow(ax, arrow, self.has_numbers)
        ax.set(xlim=self.limits[0], ylim=self.limits[1], aspect="equal")
        ax.set_axis_off()

    def _depths(self, points: Points) -> NDArray[np.float64]:
        """For (points, nodes): below 1 inside the node, and above 1 outside."""
        offsets = points[:, None] - self.centres
        return np.hypot(offsets.real / self.radii.real, offsets.imag / self.radii.imag)

    def _ink(self, but: _Arrow | None = None) -> Points:
        return np.concatenate([self.centres, *(arrow.points[::4] for arrow in self.arrows if arrow is not but)])

    def _curve(self, source: int, target: int) -> Points:
        """The straightest that misses other nodes. Arrows both ways bend to opposite sides."""
        tail, head = self.centres[[source, target]]
        curves, clearances = [], []
        for bend in (each for each in _BENDS if each > 0 or not self.links[target, source]):
            points = tail + (head - tail) * (_ALONG + 2j * bend * _ALONG * (1 - _ALONG))
            depths = self._depths(points)
            curves.append(points[depths[:, [source, target]].min(1) > 1.02])
            clearances.append(np.delete(depths, [source, target], 1).min(initial=1.12))
        return curves[np.argmax(clearances)]

    def _loop(self, node: int) -> Points:
        """On the side with the most room, and on top if there is room there."""
        ways = 1j * np.exp(2j * np.pi * np.array([0, 8, 2, 14, 4, 12, 6, 10, 1, 15, 3, 13, 5, 11, 7, 9]) / 16)
        radii = self.radii[node]
        middles = self.centres[node] + radii.real * ways.real + 1j * radii.imag * ways.imag + 0.11 * ways
        others = self._ink()[self._ink() != self.centres[node]]
        way = np.abs((middles + 0.1 * ways)[:, None] - others).min(1, initial=0.5).argmax()
        points = middles[way] - 0.18 * ways[way] * np.exp(-2j * np.pi * _ALONG)
        return points[self._depths(points)[:, node] > 1.02]

    def _place_numbers(self) -> None:
        """Each on its own arrow, as far as it can be from the other arrows and numbers."""
        taken = [arrow.number_at for arrow in self.arrows if arrow.number_at is not None]
        for arrow in (each for each in self.arrows if each.number_at is None):
            spots = arrow.points[(np.array([0.5, 0.4, 0.6, 0.3, 0.7, 0.22, 0.15]) * len(arrow.points)).astype(int)]
            from_arrows = np.abs(spots[:, None] - self._ink(but=arrow)).min(1, initial=0.16)
            from_numbers = np.abs(spots[:, None] - np.array(taken)).min(1, initial=0.42)
            arrow.number_at = spots[(from_arrows + 2 * from_numbers).argmax()]
            taken.append(arrow.number_at)

    def _draw_node(self, ax: Axes, node: Node, centre: complex, radii: complex) -> None:
        style: dict[str, Any] = {"facecolor": "white", "edgecolor": GREY, "linestyle": "--"}
        if node.label is not None:
            index = self.labels.index(node.label)
            style = {"facecolor": tint(index), "edgecolor": colour(index)}
        ax.add_patch(Ellipse((centre.real, centre.imag), 2 * radii.real, 2 * radii.imag, linewidth=1.4, **style))
        top = centre.imag + 0.068 * len(node.notes)
        ax.text(centre.real, top, literal(node.name, 20), ha="center", va="center", fontsize=10.5, color=INK)
        for line, note in enumerate(node.notes, 1):
            y = top - 0.025 - 0.13 * line
            ax.text(centre.real, y, literal(note), ha="center", va="center", fontsize=7.5, color="#444444")


def _radii(node: Node) -> complex:
    widths = [0.045 * len(printable(node.name, 20)), *(0.031 * len(printable(note, 28)) for note in node.notes)]
    height = 0.22 + 0.08 * len(node.notes)
    return complex(max(max(widths) * (1 + 0.06 * len(node.notes)) + 0.12, height), height)


def _beyond(loop: Points) -> complex:
    """A loop is too small to be written on."""
    way = ((tip := loop[len(loop) // 2]) - loop.mean()) / abs(tip - loop.mean())
    return tip + complex(0.2 * way.real, 0.1 * way.imag)


def _draw_arrow(ax: Axes, arrow: _Arrow, with_number: bool) -> None:
    points, weight = arrow.points, min(arrow.probability, 1) ** 0.5
    shade, size = str(0.6 - 0.4 * weight), 0.085 + 0.035 * weight
    last = np.flatnonzero(np.abs(points - points[-1]) >= 0.8 * size).max(initial=0)
    way = (points[-1] - points[last]) / abs(points[-1] - points[last])
    head = points[-1] - way * size * np.array([0, 1 + 0.36j, 1 - 0.36j])
    ax.plot(points[: last + 1].real, points[: last + 1].imag, color=shade, linewidth=0.6 + 1.4 * weight)
    ax.add_patch(Polygon(np.column_stack([head.real, head.imag]), color=shade, linewidth=0))
    if with_number and (at := arrow.number_at) is not None:
        box = {"boxstyle": "round,pad=0.12", "facecolor": "white", "linewidth": 0}
        ax.text(at.real, at.imag, probability_text(arrow.probability), ha="center", va="center", size=8, bbox=box)


def place(links: Links, width: float, height: float) -> NDArray[np.complex128]:
    """The centres of nodes of at most this size: in a ring if they mostly lead to each other, else left to right."""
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

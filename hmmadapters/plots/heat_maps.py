"""Heat maps: of a model's emissions and transitions, and of the posteriors of a pair's matches."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from ..adapters import to_spec
from ..core.arrays import Floats
from ..core.errors import InputError, UnsupportedModel
from ..display.diagram import Diagram, diagram_of, family_text
from ..display.text import probability_text
from .canvas import ACCENT, INK, Figure, axes_for, literal, new_figure, tidy

MAX_NAMES, MAX_WRITTEN, MAX_CELLS = 64, 24, 400  # along one side
_MOST_BINS = 400  # fewer than the pixels, so that a thin ridge cannot fall between them
_MOST_LETTERS = 50


def emissions(model: Any) -> Figure:
    """A row for each state: its symbols' probabilities, or its parameters, such as means and standard deviations."""
    diagram = diagram_of(spec := to_spec(model))
    if not diagram.emissions:
        raise UnsupportedModel(f"these emissions have no table to draw ({family_text(spec.emissions, diagram.order)})")
    figure = new_figure(*emissions_size(diagram))
    draw_emissions(figure, diagram)
    return figure


def transitions(model: Any, *, ax: Axes | None = None) -> Figure:
    """The transition matrix on a log scale, at any size. Rows are the source states, and zeros are white."""
    diagram = diagram_of(to_spec(model))
    figure, ax = axes_for(ax, *transitions_size(diagram))
    draw_transitions(ax, diagram)
    return figure


class Panel(NamedTuple):
    title: str
    columns: Sequence[str]
    values: Floats
    shades: Floats  # from 0 to 1
    colours: str


def panels(rows: Sequence[str], shown: Sequence[Panel]) -> Figure:
    """Heat maps side by side, which share their rows."""
    sizes = np.array([_size(rows, panel.columns) for panel in shown])
    figure = new_figure(sizes[:, 0].sum(), sizes[:, 1].max())
    axes = figure.subplots(1, len(shown), squeeze=False, width_ratios=[len(panel.columns) for panel in shown])
    for ax, (title, columns, values, shades, colours) in zip(axes.flat, shown, strict=True):
        _draw(ax, shades, rows, columns, Normalize(0, 1), colours, True)
        for text, value in zip(ax.texts, values.flat, strict=False):  # a large map has no texts
            text.set_text(f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}")
        ax.set_title(title, fontsize=10)
    return figure


def emissions_size(diagram: Diagram) -> tuple[float, float]:
    sizes = np.array([_size(names, grid.columns) for names, grid in diagram.emissions])
    return (sizes[:, 0].sum(), sizes[:, 1].max()) if _side_by_side(diagram) else (sizes[:, 0].max(), sizes[:, 1].sum())


def _side_by_side(diagram: Diagram) -> bool:
    return sum(_size(names, grid.columns)[0] for names, grid in diagram.emissions) < 11


def transitions_size(diagram: Diagram) -> tuple[float, float]:
    return _size(names := [node.name for node in diagram.nodes], names)


def draw_emissions(figure: Any, diagram: Diagram) -> None:
    sizes = np.array([_size(names, grid.columns) for names, grid in diagram.emissions])
    if _side_by_side(diagram):
        parts = figure.subfigures(1, len(sizes), squeeze=False, width_ratios=sizes[:, 0])
    else:
        parts = figure.subfigures(len(sizes), squeeze=False, height_ratios=sizes[:, 1])
    axes = [part.add_subplot() for part in parts.flat]
    for ax, (names, grid) in zip(axes, diagram.emissions, strict=True):
        low, high = min(grid.values.min(), 0), grid.values.max()
        is_signed = low < 0 < high
        norm = Normalize(-max(high, -low), max(high, -low)) if is_signed else Normalize(low, max(high, 0) or 1e-300)
        colours = "RdBu" if is_signed else "Reds_r" if low < 0 else "Blues"
        _draw(ax, grid.values, names, grid.columns, norm, colours, grid.are_probabilities)
        ax.set_title(grid.title, fontsize=10)


def draw_transitions(ax: Axes, diagram: Diagram) -> None:
    names, (sources, targets, probabilities) = [node.name for node in diagram.nodes], diagram.edges
    side = min(len(names), MAX_CELLS)  # states that would share a pixel show their likeliest transition
    matrix = np.zeros((side, side))
    np.maximum.at(matrix, (sources * side // len(names), targets * side // len(names)), probabilities)
    norm = LogNorm(max(probabilities.min(initial=0.1), 1e-12) / 5, probabilities.max(initial=1))
    _draw(ax, np.ma.masked_equal(matrix, 0), names, names, norm, "Blues", True)
    ax.set(xlabel="to", ylabel="from")


def _size(rows: Sequence[str], columns: Sequence[str]) -> tuple[float, float]:
    margins = [0.08 * min(max(map(len, names)), 28) for names in (rows, columns)]
    if max(len(rows), len(columns)) <= MAX_WRITTEN:
        return 0.8 + margins[0] + 0.55 * len(columns), 0.8 + margins[1] * _are_turned(columns) + 0.36 * len(rows)
    width, height = (
        np.clip(0.15 * len(names), 1.2, 9.6 if len(names) <= MAX_NAMES else 6) for names in (columns, rows)
    )
    return 1.5 + margins[0] + width, 0.8 + margins[1] + height


def _are_turned(columns: Sequence[str]) -> bool:
    return len(columns) > 1 and max(map(len, columns)) > (6 if len(columns) <= MAX_WRITTEN else 1)


def _draw(
    ax: Axes, values: Floats, rows: Sequence[str], columns: Sequence[str], norm: Normalize, colours: str, of_one: bool
) -> None:
    extent = (-0.5, len(columns) - 0.5, len(rows) - 0.5, -0.5)
    image = ax.imshow(values, colours, norm, aspect="auto", extent=extent)
    if max(values.shape) <= MAX_CELLS:
        image.set_interpolation("nearest")
    if max(values.shape) <= MAX_WRITTEN:
        for (row, column), value in np.ma.ndenumerate(values):
            ink = "white" if np.mean(image.cmap(norm(value))[:3]) < 0.5 else INK
            text = probability_text(value, 2) if of_one else f"{value:.4g}"
            ax.text(column, row, text, ha="center", va="center", fontsize=8, color=ink)
    else:
        ax.figure.colorbar(image, pad=0.02, aspect=30).ax.tick_params(labelsize=9)
    for axis, names in ((ax.xaxis, columns), (ax.yaxis, rows)):
        ticks = range(0, len(names), 1 if len(names) <= MAX_NAMES else len(names) // 20)
        axis.set_ticks(ticks, [literal(names[tick]) for tick in ticks])
    tidy(ax, ())
    ax.tick_params(axis="x", labelrotation=90 * _are_turned(columns))


def pair_posteriors(
    posteriors: Any, alignment: Any = None, *, names: tuple[str, str] = ("x", "y"), ax: Axes | None = None
) -> Figure:
    """A heat map of a pair HMM's `posteriors(x, y)`, with the matches of a `PairAlignment` marked on it."""
    values = np.asarray(posteriors, np.float64)
    if values.ndim != 2 or not values.size:
        raise InputError(f"posteriors must have a row for each letter of x and a column for y, not {values.shape}")
    n, m = values.shape
    if alignment is not None and (lengths := (len(alignment.x), len(alignment.y))) != (n, m):
        raise InputError(f"the posteriors have shape {(n, m)}, but the alignment's sequences have lengths {lengths}")
    for axis, length in enumerate((n, m)):
        values = np.maximum.reduceat(values, np.linspace(0, length, min(length, _MOST_BINS) + 1, dtype=int)[:-1], axis)
    figure, ax = axes_for(ax, 7, 6)
    extent = (-0.5, m - 0.5, n - 0.5, -0.5)
    image = ax.imshow(values, "Blues", vmin=0, vmax=1, aspect="auto", extent=extent, interpolation="nearest")
    figure.colorbar(image, ax=ax, label="P(aligned)" + ("" if values.shape == (n, m) else ", the peak of each bin"))
    if alignment is not None:
        i, j = alignment.matches.T
        if max(n, m) <= _MOST_LETTERS:
            ax.set_yticks(range(n), [literal(letter) for letter in alignment.x])
            ax.set_xticks(range(m), [literal(letter) for letter in alignment.y])
        size = min(5.0, max(1.5, 100 / max(n, m)))
        ax.plot(j, i, "o", color=ACCENT, markersize=size, markeredgewidth=0, label="the alignment's matches")
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False, fontsize=9, markerscale=5 / size)
    ax.set(ylabel=literal(names[0]), xlabel=literal(names[1]))
    tidy(ax)
    return figure

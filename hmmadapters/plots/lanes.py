"""Draw binned values as lanes that share an axis of positions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ..core.arrays import Floats
from ..display.bins import Bins, visible_shares
from .canvas import GREY, INK, PALE, literal, tidy


def name_lane(ax: Axes, name: str) -> None:
    ax.set_ylabel(literal(name, 24), rotation=0, ha="right", va="center", fontsize=10)


def probability_lane(ax: Axes, bins: Bins, lane: int, colour: str) -> None:
    """The mean is solid, and the greatest value of each bin is pale. What has no value is grey."""
    if (is_gap := np.isnan(bins.greatest[lane])).any():
        _band(ax, bins, 0, is_gap * 1.0, color=PALE, linewidth=0)
    if not bins.is_exact:
        _band(ax, bins, 0, bins.greatest[lane], color=colour, alpha=0.35, linewidth=0.6)
    _band(ax, bins, 0, bins.mean[lane], color=colour, linewidth=0)
    ax.set(ylim=(0, 1.03), yticks=[0, 1])
    tidy(ax)


def value_lane(ax: Axes, bins: Bins, lane: int) -> None:
    if bins.is_exact:
        marker = "." if len(bins.edges) < 100 or np.isnan(bins.mean[lane]).any() else ""
        ax.plot(bins.edges[:-1] + 0.5, bins.mean[lane], color=INK, linewidth=0.6, marker=marker, markersize=4)
    else:
        _band(ax, bins, bins.least[lane], bins.greatest[lane], color="#bbbbbb", linewidth=0.4)
        ax.plot((bins.edges[:-1] + bins.edges[1:]) / 2, bins.mean[lane], color=INK, linewidth=0.6)
    tidy(ax)


def letter_lane(ax: Axes, start: int, letters: Sequence[str]) -> None:
    upright = sum(map(len, letters)) <= 120
    for position, letter in enumerate(letters, start):
        style: dict[str, Any] = {"family": "monospace", "fontsize": 9, "rotation": 0 if upright else 90}
        ax.text(position + 0.5, 0.5, literal(letter, 8), ha="center", va="center", **style)
    _bare(ax)


def path_lane(ax: Axes, bins: Bins, colours: Sequence[str]) -> None:
    shares = visible_shares(bins)
    for lane in np.flatnonzero((bins.mean > 0).any(1)).tolist():
        _band(ax, bins, shares[lane], shares[lane + 1], color=colours[lane], linewidth=0)
    _bare(ax)


def mark_lane(ax: Axes, bins: Bins, colour: str) -> None:
    """A tick above the lane for each bin with anything in it."""
    marked = np.flatnonzero(bins.greatest[0] > 0)
    spans = list(zip(bins.edges[marked], np.diff(bins.edges)[marked], strict=True))
    ax.broken_barh(spans, (1.08, 0.14), color=colour, linewidth=0.3, snap=False)
    ax.set_ylim(0, 1.25)


def position_axis(ax: Axes, start: int, end: int) -> None:
    ax.set_xlim(start, end)
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda position, _: f"{position:,.0f}"))
    ax.tick_params(axis="x", bottom=True, labelbottom=True, length=3, color=GREY)
    ax.set_xlabel("position")


def _band(ax: Axes, bins: Bins, low: Floats | float, high: Floats, **style: Any) -> None:
    lows = np.broadcast_to(low, high.shape)
    ax.fill_between(bins.edges.repeat(2)[1:-1], lows.repeat(2), high.repeat(2), snap=False, **style)


def _bare(ax: Axes) -> None:
    ax.set(ylim=(0, 1), yticks=[])
    tidy(ax, ())

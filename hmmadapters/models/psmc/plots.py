"""Population size against time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...display.text import colour
from .history import Sizes


def plot(sizes: Sizes | Mapping[str, Sizes], *, unit: str = "generations", ax: Any = None) -> Any:
    """A Matplotlib figure of what `History.scaled` returned, or of a dict of those, with any bootstrap bands."""
    from ...plots.canvas import axes_for, literal, tidy

    named = dict(sizes) if isinstance(sizes, Mapping) else {"": sizes}
    if not named or not all(isinstance(each, Sizes) for each in named.values()):
        raise InputError("give history.scaled(mutation_rate), or a dict of those")
    figure, ax = axes_for(ax, 6.5, 3.8)
    lines = []
    for index, each in enumerate(named.values()):
        edges = np.r_[each.times[1] / 2, each.times[1:], 1.5 * each.times[-1]]  # a log axis has no 0 and no end
        if each.upper is not None:
            ax.stairs(each.upper, edges, baseline=each.lower, fill=True, color=colour(index), alpha=0.25, linewidth=0)
        lines.append(ax.stairs(each.sizes, edges, baseline=None, color=colour(index), linewidth=1.8))
    if isinstance(sizes, Mapping):
        ax.legend(lines, list(map(literal, named)), frameon=False, fontsize=9)
    ax.set(xscale="log", yscale="log", xlabel=f"{literal(unit)} ago", ylabel="effective population size")
    ax.use_sticky_edges = False
    ax.autoscale()
    ax.grid(alpha=0.25)
    tidy(ax)
    return figure

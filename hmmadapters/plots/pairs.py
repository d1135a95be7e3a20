"""The posterior of each match between two sequences."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..core.errors import InputError
from .canvas import ACCENT, Figure, axes_for, literal, tidy

_MOST_BINS = 400  # fewer than the pixels, so that a thin ridge cannot fall between them
_MOST_LETTERS = 50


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

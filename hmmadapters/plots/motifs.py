"""Sequence logos, and true against decoy scores."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ..core.arrays import Floats
from ..core.errors import InputError
from ..display.text import colour
from . import ranking
from .canvas import ACCENT, GREY, INK, Figure, axes_for, literal, new_figure, tidy

MAX_LOGOS = 50
_BASES = {"A": colour(2), "C": colour(0), "G": colour(1), "TU": colour(5)}
_AMINO_ACIDS = {"AFILMVW": INK, "KRH": colour(0), "DE": colour(5), "NQSTY": colour(2), "CGP": colour(1)}


def logo(motifs: Any, *, first: int = 1, ax: Axes | None = None) -> Figure:
    """A motif, or a list of them one above another. A stack's height is 2 bits less the entropy of its base alone.

    `first` numbers the first position. Counting from below zero skips 0, as around a splice site.
    """
    motifs = list(motifs) if isinstance(motifs, list | tuple) else [motifs]
    if not all(hasattr(motif, "consensus") for motif in motifs) or not 0 < len(motifs) <= (1 if ax else MAX_LOGOS):
        raise InputError(f"a picture holds 1 to {MAX_LOGOS} motifs, and given axes one")
    widest = max(motif.width for motif in motifs)
    size = min(max(1.2 + 0.38 * widest, 3.5), 30), 1.7 * len(motifs)
    axes = [ax] if ax else new_figure(*size).subplots(len(motifs), squeeze=False)[:, 0]
    for each, motif in zip(axes, motifs, strict=True):
        _draw_logo(each, motif, first)
        each.set(xlim=(-0.5, widest - 0.5), ylim=(0, 2), yticks=[0, 1, 2], ylabel="bits")
    return axes_for(axes[0], *size)[0]


def _draw_logo(ax: Axes, motif: Any, first: int) -> None:
    shares = motif.probabilities
    heights = shares * (2 + (shares * np.log2(np.where(shares > 0, shares, 1))).sum(1, keepdims=True)).clip(0)
    ax.add_collection(letter_stacks("ACGT", heights, range(motif.width)))
    places = range(0, motif.width, 1 + motif.width // 50)
    ax.set_xticks(places, [f"{first + at + (first + at >= 0):+}" if first < 0 else f"{first + at}" for at in places])
    ax.set_title(literal(f"{motif.name} {motif.description}", 60), fontsize=10, loc="left")
    tidy(ax)
    ax.spines["bottom"].set_bounds(-0.5, motif.width - 0.5)


def true_and_decoy_scores(true_scores: ArrayLike, decoy_scores: ArrayLike) -> Figure:
    """The two histograms, and precision against recall."""
    n_true, n_decoys = ranking.passed(true_scores, decoy_scores)
    figure = new_figure(9, 3.3)
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    groups = [np.ravel(decoy_scores), np.ravel(true_scores)]
    edges = np.histogram_bin_edges(np.concatenate([scores[np.isfinite(scores)] for scores in groups]), 50)
    for scores, name, shade in zip(groups, ("decoys", "true"), (GREY, ACCENT), strict=True):
        n_impossible = np.count_nonzero(scores == -np.inf)
        label = f"{len(scores):,} {name}" + f", {n_impossible:,} impossible" * bool(n_impossible)
        left.stairs(np.histogram(scores, edges)[0] / len(scores), edges, fill=True, alpha=0.6, color=shade, label=label)
    left.set(xlabel="score (bits)", ylabel="share of its kind")
    left.yaxis.set_major_locator(MaxNLocator(5))
    left.legend(frameon=False, fontsize=9, loc="upper left")
    right.plot(n_true[1:] / n_true[-1], n_true[1:] / (n_true + n_decoys)[1:], color=ACCENT, drawstyle="steps-pre")
    right.axhline(n_true[-1] / (n_true + n_decoys)[-1], color=GREY, linestyle=":")
    right.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
    areas = (measure(true_scores, decoy_scores) for measure in (ranking.average_precision, ranking.roc_auc))
    right.set_title("PR AUC {:.3f}, ROC AUC {:.3f}".format(*areas), fontsize=10, loc="left")
    tidy(left)
    tidy(right)
    return figure


def letter_stacks(symbols: Sequence[str], heights: Floats, places: Iterable[float]) -> PathCollection:
    """A stack at each place, from its row of heights. A patch for each letter would take seconds to draw."""
    groups = _BASES if len(symbols) == 4 else _AMINO_ACIDS
    shades = {letter: shade for letters, shade in groups.items() for letter in letters}
    glyphs = [TextPath((0, 0), symbol, prop=FontProperties(weight="bold")) for symbol in symbols]
    boxes, paths, colours = [glyph.get_extents() for glyph in glyphs], [], []
    for place, row in zip(places, heights, strict=True):
        floor = 0.0
        for symbol in np.argsort(row)[np.sort(row) > 0]:
            box, height = boxes[symbol], row[symbol]
            width = 0.3 if symbols[symbol] == "I" else 0.9
            corners = (np.asarray(glyphs[symbol].vertices) - box.min) / box.size * [width, height]
            paths.append(Path(corners + np.array([place - width / 2, floor]), glyphs[symbol].codes))
            colours.append(shades[symbols[symbol]])
            floor += height
    return PathCollection(paths, facecolors=colours, linewidths=0)

"""The three usual checks of pseudo-residuals: along the sequence, against the normal, and their autocorrelation."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..display.bins import Bins
from ..display.text import colour
from .canvas import GREY, Figure, literal, new_figure, tidy

MAX_FEATURES, _MAX_LAG, _MAX_POINTS = 12, 25, 2000


def residuals(result: Any) -> Figure:
    """A row of plots for each feature of what `ha.pseudo_residuals` gave. Grey lines show what a right model gives."""
    if not hasattr(result, "feature_names") or not hasattr(result, "bounds"):
        raise InputError("give what ha.pseudo_residuals(model, sequences) returned")
    names = [name for name in result.feature_names if not np.isnan(result[name]).all()]
    if not 0 < len(names) <= MAX_FEATURES:
        raise InputError(f"there are {len(names)} features with residuals; a picture shows 1 to {MAX_FEATURES}")
    figure = new_figure(10, 0.4 + 2.3 * len(names))
    for name, axes in zip(names, figure.subplots(len(names), 3, squeeze=False, width_ratios=[2, 1, 1.3]), strict=True):
        _along_sequence(axes[0], result[name])
        _against_normal(axes[1], result[name])
        _autocorrelation(axes[2], result[name], result.bounds)
        axes[0].set_ylabel(literal(name))
        for ax in axes:
            tidy(ax)
    return figure


def _along_sequence(ax: Axes, values: Floats) -> None:
    bins = Bins(1, 0, len(values), _MAX_POINTS)
    bins.add(0, values[None])
    if bins.is_exact:
        ax.plot(values, ".", markersize=3, color=colour(0))
    else:
        ax.vlines(bins.edges[:-1], bins.least[0], bins.greatest[0], color=colour(0), linewidth=0.5)
    for level in (-1.96, 1.96):
        ax.axhline(level, color=GREY, linewidth=0.8, linestyle="--")
    ax.set_xlabel("position")


def _against_normal(ax: Axes, values: Floats) -> None:
    from scipy.special import ndtri

    found = np.sort(values[~np.isnan(values)])
    expected = ndtri((np.arange(len(found)) + 0.5) / len(found))
    shown = np.unique(expected.searchsorted(np.linspace(expected[0], expected[-1], _MAX_POINTS)))  # keeps both tails
    ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    ax.plot(expected[shown], found[shown], ".", markersize=3, color=colour(0))
    ax.set_xlabel("normal quantile")


def _autocorrelation(ax: Axes, values: Floats, bounds: Integers) -> None:
    """Of pairs that lie in one sequence."""
    centred, lengths = np.nan_to_num(values - np.nanmean(values)), np.diff(bounds)
    sequences, lags = np.repeat(np.arange(len(lengths)), lengths), np.arange(1, min(_MAX_LAG + 1, lengths.max()))
    sums = [centred[lag:] * (sequences[lag:] == sequences[:-lag]) @ centred[:-lag] for lag in lags]
    ax.vlines(lags, 0, np.divide(sums, centred @ centred or 1.0), color=colour(0))
    for sign in (-1, 1):
        ax.axhline(
            sign * 1.96 / np.sqrt(np.count_nonzero(~np.isnan(values))), color=GREY, linewidth=0.8, linestyle="--"
        )
    ax.set(xlabel="lag", ylabel="autocorrelation")

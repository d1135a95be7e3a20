"""Curves that describe a fit: its training, its stationary distribution, and its pseudo-residuals."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..adapters import to_spec
from ..core.arrays import Floats, Integers
from ..core.errors import InputError
from ..core.formulas import columns_of
from ..display.bins import Bins
from ..display.text import colour, counted
from ..spec.fit import Fit
from ..transitions.log_linear import LogLinear
from .canvas import GREY, Figure, axes_for, literal, new_figure, tidy

MAX_FEATURES, _MAX_LAG, _MAX_POINTS = 12, 25, 2000


def training(fits: Fit | Sequence[Fit] | Mapping[Any, Fit], *, ax: Axes | None = None) -> Figure:
    """The log-likelihood after each iteration, of one `Fit` or of a list or dict of them.

    A curve ends in a dot if it converged, and in an arrowhead if its iterations ran out.
    """
    named = dict(fits if isinstance(fits, Mapping) else enumerate(fits if isinstance(fits, Sequence) else [fits]))
    if not named or not all(isinstance(fit, Fit) for fit in named.values()):
        raise InputError("give what training returned: a Fit, or a list or dict of them")
    figure, ax = axes_for(ax, 6, 3.4)
    lines, captions = [], []
    for index, (name, fit) in enumerate(named.items()):
        marker = "o" if fit.converged else ">"
        lines += ax.plot(fit.log_likelihoods, color=colour(index), marker=marker, markevery=[-1], clip_on=False)
        outcome = f"{'converged' if fit.converged else 'stopped'} after {counted(fit.n_iterations, 'iteration')}"
        captions.append(f"{literal(name)}: " * (named.keys() != {0}) + f"{fit.log_likelihoods[-1]:,.1f}, {outcome}")
    ax.legend(lines[:12], captions[:12], loc="lower right", frameon=False, fontsize=9)
    ax.set(xlabel="iteration", ylabel="log-likelihood")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.grid(axis="y", alpha=0.25)
    tidy(ax)
    return figure


def stationary(model: Any, covariates: Any, *, ax: Axes | None = None) -> Figure:
    """Each state's stationary probability against the first of some columns, were the covariates to hold for ever.

    `covariates` is a data frame or columns by name, such as `{"temperature": np.linspace(0, 30), "sex": "f"}`.
    """
    spec = to_spec(model)
    if not isinstance(form := spec.transition_model, LogLinear) or not form.formula.columns:
        raise InputError("this model's transitions have no covariates")
    table = columns_of(
        covariates, tuple(name for name in covariates if name in form.formula.columns) or form.formula.columns
    )
    table = table.sort_values(name := table.columns[0])
    figure, ax = axes_for(ax, 6, 3.4)
    shares = spec.named.columns(form.stationary_at(table))
    lines = [ax.plot(table[name], each, color=colour(index))[0] for index, each in enumerate(shares.T)]
    ax.legend(lines[:12], list(map(literal, spec.named.names[:12])), frameon=False, fontsize=9)
    ax.set(xlabel=literal(name), ylabel="stationary probability", ylim=(0, 1))
    tidy(ax)
    return figure


def residuals(result: Any) -> Figure:
    """A row of plots for each feature of what `ha.pseudo_residuals` gave. Grey lines show what a right model gives.

    They are the usual three: along the sequence, against the normal, and the autocorrelation.
    """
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

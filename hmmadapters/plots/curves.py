"""The training curve."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..core.errors import InputError
from ..display.text import colour, counted
from ..spec.fit import Fit
from .canvas import Figure, axes_for, literal, tidy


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

"""Curves: of training, and of the stationary distribution against a covariate."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..adapters import to_spec
from ..core.errors import InputError
from ..core.formulas import columns_of
from ..display.text import colour, counted
from ..spec.fit import Fit
from ..transitions.log_linear import LogLinear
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

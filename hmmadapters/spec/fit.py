"""What training returns."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from ..core.errors import UnsupportedModel
from ..display.notebook import fit_html


@dataclass(frozen=True, eq=False)
class Fit:
    """The outcome of training. Both histories hold a value before training, and one after each iteration."""

    model: Any  # of the kind that was given
    log_likelihoods: list[float]  # of all the data with their labels, weighted; in Viterbi training, on the best paths
    stop_reason: Literal["converged", "max_iter"]
    objectives: list[float] = field(default_factory=list)  # what training raises: the above plus the log prior
    log_likelihood: float = math.nan  # of the data under `model`, summed over the paths that the labels allow
    n_positions: float = math.nan  # in all the sequences, weighted
    count_parameters: Callable[[], int] | None = field(default=None, repr=False)
    summarise: Callable[[float], Any] | None = field(default=None, repr=False)

    def summary(self, level: float = 0.95) -> Any:
        """A data frame with a row for each parameter, on its natural scale.

        Its columns are `estimate`, `standard_error`, the `lower` and `upper` limits of an interval at this `level`, and
        a `note` that says why a parameter has no standard error. They come from the observed information.
        """
        if self.summarise is None:
            raise UnsupportedModel("standard errors are for the fits of `baum_welch` and `learn`")
        return self.summarise(level)

    @property
    def converged(self) -> bool:
        return self.stop_reason == "converged"

    @property
    def n_iterations(self) -> int:
        return len(self.log_likelihoods) - 1

    @cached_property
    def n_parameters(self) -> int:
        """Those that training was free to choose: no zeros of the starting model, frozen parts or tied copies."""
        if self.count_parameters is None:
            raise UnsupportedModel("this Fit did not come from training, so its free parameters are unknown")
        return self.count_parameters()

    @property
    def aic(self) -> float:
        """Akaike's information criterion. Lower is better."""
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, with each position as an observation. Lower is better."""
        return self.n_parameters * math.log(self.n_positions) - 2 * self.log_likelihood

    def _repr_html_(self) -> str:
        return fit_html(self.log_likelihoods, self.converged, self.model)

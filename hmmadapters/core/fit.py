"""What training returns."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True, eq=False)
class Fit:
    """The outcome of Baum-Welch training."""

    model: Any  # of the kind that was given
    log_likelihoods: list[float]  # of all the data: before training, then after each iteration
    stop_reason: Literal["converged", "max_iter"]

    @property
    def converged(self) -> bool:
        return self.stop_reason == "converged"

    @property
    def n_iterations(self) -> int:
        return len(self.log_likelihoods) - 1

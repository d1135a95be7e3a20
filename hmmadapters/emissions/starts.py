"""What `learn` asks of a family in order to make starting models, and to judge them."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers
from .columns import ReadsColumns
from .constraints import CONSTRAINTS
from .parameters import Parametrised
from .supports import SUPPORTS

Fitter = Callable[[Any, Floats], Any]  # a family's M step, given a weight for each position and state
Clusterer = Callable[[int, Floats], Integers]  # k-means of the positions, given k and a weight for each position


class Startable(ReadsColumns):
    """The defaults of `Emissions` for learning from scratch."""

    n_components = 1  # of a mixture

    def log_probabilities(self, values: NDArray[Any]) -> Floats:
        raise NotImplementedError

    @classmethod
    def flat(cls, values: Floats, n_states: int) -> Any:
        """States that are all alike, and roughly fit some (positions, features) values."""
        make: Any = cls
        one = make(**{key: CONSTRAINTS[each].default for key, each in cls.constraints.items()})
        columns = [one.encode(column)[~np.isnan(column), 0].astype(np.float64) for column in values.T]
        starts, limits = [one.initial(each) for each in columns], [one.rounding_bounds(each) for each in columns]
        bounds = {key: np.transpose([each[key] for each in limits]) for key in limits[0]}
        rows = {
            key: np.clip([each[key] for each in starts], *bounds.get(key, (-np.inf, np.inf))) for key in one.parameters
        }
        return make(**{key: np.tile(row, (n_states, 1)) for key, row in rows.items()}, bounds=bounds)

    def coordinates(self, values: NDArray[Any]) -> Floats:
        """Each position as a few numbers in which distance means something; NaN where they are missing."""
        return SUPPORTS[self.support].coordinates(np.asarray(values[:, : self.n_responses], np.float64))

    def started(self, weights: Floats, fit: Fitter, cluster: Clusterer) -> Any:
        """A start for EM, from a guess at each position's state."""
        return fit(self, weights)

    def is_degenerate(self, values: NDArray[Any], statistics: Any, weight: float) -> bool:
        """Whether a state's density has collapsed onto a few points, so that a high likelihood means nothing.

        `statistics` are those of these extended values, and `weight` is what one position counts for in them.
        """
        if self.is_discrete:
            return False
        if rests_on_few(statistics.visits / weight, 1.5 + len(self.parameters)):
            return True
        # Values are rounded to some step, and no state can give one step more than all of its probability.
        steps = [np.diff(np.unique(each[~np.isnan(each)])).min(initial=np.inf) for each in values.T[: self.n_responses]]
        log_steps = np.where(np.isnan(values[:, : self.n_responses]), 0.0, np.log(steps)).sum(1, keepdims=True)
        return bool(np.any(self.log_probabilities(values) + log_steps > self.n_responses))

    def softened(self, like: Parametrised) -> Self:
        """With no parameter on its boundary, except where `like` has it there."""
        return self.with_parameters(
            {
                key: np.where(like.is_estimated(key), self.constraint(key).interior(each), each)
                for key, each in self.parameters.items()
            }
        )


def rests_on_few(visits: Floats, needed: float) -> bool:
    """Whether a state that is used at all has fewer positions than are needed to estimate a spread."""
    return bool(np.any((visits > 0.5) & (visits < needed)))

"""The contract that every form of transitions keeps."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, log
from ..core.edges import Edges
from ..core.errors import InvalidModel, UnsupportedModel

if TYPE_CHECKING:  # the engine loads Numba, so each form imports it only when it runs
    from ..engine import Chain

FORMS: dict[str, type["Transitions"]] = {}  # by name, so that a model file can name one
_LEAST_LOG = np.log(np.finfo(float).tiny)


class LogWeights(NamedTuple):
    """The logs of a chain's start, of each of its edges and of its ends. No end state is ends of zeros."""

    start: Floats
    edges: Floats
    ends: Floats

    def underflow(self) -> bool:
        """Whether a probability would lose digits of one of them, or all."""
        return any(((part < _LEAST_LOG) & (part > -np.inf)).any() for part in self)


class Transitions(ABC):
    """A form of transitions. Parameters go in, and out comes what the engine runs; expected counts go back in.

    A form that is not fixed is fitted by direct maximisation, through `vector`, `with_vector` and `gradient`.
    """

    name: ClassVar[str]  # in model files
    n_states: int
    is_fixed = False  # whether `edges` hold at every step
    n_hubs = 0  # the silent nodes that `stored_edges` pass through, numbered after the states
    is_start = False  # whether it is a single row, which stands for a model's start
    allows_ends = False  # whether its rows can leave room for an end state
    has_length = False  # whether it is for sequences of one length only
    columns: tuple[str, ...] = ()  # those that it reads from a table

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            FORMS[cls.name] = cls

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.n_states} states: {self.describe()}>"

    @abstractmethod
    def describe(self) -> str:
        """A few words for a display of the model."""

    @property
    @abstractmethod
    def edges(self) -> Edges:
        """The moves that are possible. Unless the form is fixed, their probabilities are only typical."""

    @property
    def stored_edges(self) -> Edges:
        """Those that the engine runs and counts. They are the `edges`, unless those are multiplied out from hubs."""
        return self.edges

    @property
    def has_edges(self) -> bool:
        """Not if they would be too many to multiply out."""
        return True

    @property
    def log_edges(self) -> Floats:
        return log(self.edges.probabilities)

    def log_moves(self, logs: Floats, sources: Integers, targets: Integers) -> Floats:
        """The log weights of steps between some states, given those of the stored edges."""
        return self.edges.lookup(self.n_states, logs)(sources, targets)

    @cached_property
    def row_totals(self) -> Floats:
        """The sum of each state's transitions."""
        return np.ones(self.n_states)

    def check(self, state_names: Sequence[str], ends: Floats | None, check_sums: bool) -> None:  # noqa: B027
        """Raise InvalidModel for what the constructor could not check without the model."""

    def step_rows(self, table: Any, steps: Integers, is_seen: NDArray[np.bool_]) -> Floats:
        """What the steps into some rows of a data frame depend on, as (steps, numbers).

        `is_seen` says for each step whether anything was observed at its end.
        """
        return np.empty((len(steps), 0))

    @abstractmethod
    def chain(self, logs: LogWeights, covariates: Any, bounds: Integers) -> "Chain":
        """What the engine runs, given a model's start and ends, and a batch's covariates and bounds."""

    def stationary(self) -> Floats:
        """The distribution that the states tend to."""
        raise UnsupportedModel(f"transitions {self.describe()} have no single stationary distribution")

    # Training

    def reestimated(self, counts: Floats, row_totals: Floats) -> "Transitions":
        """The M step, if there is one in closed form: the likeliest transitions whose rows have these totals."""
        raise UnsupportedModel(f"transitions {self.describe()} have no M step")

    def counted(self, smoothed: Any, covariates: Any) -> Any:
        """What `gradient` needs of one block of the engine's counts. It is given a list of these."""
        return smoothed.steps, smoothed.edge_counts.copy()

    @property
    def vector(self) -> Floats:
        """The free parameters, as unconstrained numbers."""
        return np.empty(0)

    def with_vector(self, vector: Floats) -> Self:
        return self

    def gradient(self, counts: Any, covariates: Any) -> Floats:
        """Of the log-likelihood in `vector`, given the chain's expected counts (Fisher's identity)."""
        return np.empty(0)

    def estimates(self, trained: Any) -> Floats:
        """The parameters of transitions that were trained from these, on their natural scale."""
        return np.empty(0)

    def estimate_names(self, state_names: Sequence[str]) -> list[str]:
        return []

    # Files

    def settings(self) -> dict[str, Any]:
        """All that `from_settings` needs, as JSON values."""
        raise UnsupportedModel(f"a model file cannot hold transitions {self.describe()}")

    @classmethod
    def from_settings(cls, **settings: Any) -> Self:
        return cls(**settings)


def stationary_of(generator: Floats) -> Floats:
    """The stationary distribution of a rate matrix, or of a transition matrix less the identity."""
    n_states = len(generator)
    scale = np.abs(generator).max() or 1.0
    system = np.vstack([generator.T / scale, np.ones(n_states)])
    solution, _, rank, _ = np.linalg.lstsq(system, np.arange(n_states + 1) == n_states)
    if rank < n_states:
        raise InvalidModel("the states fall into several closed sets, so there is no single stationary distribution")
    return solution.clip(0) / solution.clip(0).sum()

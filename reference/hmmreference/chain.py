"""The hidden Markov chain, and the checks on what is given along with it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmreference.logspace import Floats, log


@dataclass(frozen=True, eq=False)
class Chain:
    """The probabilities of a model's hidden part, copied as float64. Nothing has to sum to 1.

    `start` is (K,), and `transitions` is (K, K) with the source state as the row. Each path is also
    multiplied by `ends[last state]`, unless `ends` is None. Transitions that vary are (T - 1, K, K), where
    `transitions[t]` leads from position t to t + 1.
    """

    start: Floats
    transitions: Floats
    ends: Floats | None = None
    logs: tuple[Floats, Floats, Floats] | None = None  # of those three, where probabilities would underflow

    def __post_init__(self) -> None:
        n_states = np.size(self.start)
        if n_states == 0:
            raise ValueError("start is empty, but a chain needs at least one state")
        shapes = {"start": (n_states,), "transitions": (*np.shape(self.transitions)[:-2][:1], n_states, n_states)}
        if self.ends is not None:
            shapes["ends"] = (n_states,)
        for name, shape in shapes.items():
            values = checked_probabilities(name, getattr(self, name))
            if values.shape != shape:
                raise ValueError(f"{name} has shape {values.shape}, not {shape}")
            object.__setattr__(self, name, values)

    @property
    def n_states(self) -> int:
        return len(self.start)

    @property
    def log_start(self) -> Floats:
        return log(self.start) if self.logs is None else self.logs[0]

    @property
    def log_transitions(self) -> Floats:
        return log(self.transitions) if self.logs is None else self.logs[1]

    def log_steps(self, n_positions: int) -> Floats:
        """(T - 1, K, K): the log transitions of each step, whether or not they vary."""
        logs = self.log_transitions
        if logs.ndim == 3 and len(logs) != n_positions - 1:
            raise ValueError(f"there are transitions for {len(logs)} steps, but {n_positions} positions")
        return np.broadcast_to(logs, (n_positions - 1, self.n_states, self.n_states))

    @property
    def log_ends(self) -> Floats:
        """Zeros if there is no end factor."""
        if self.logs is not None:
            return self.logs[2]
        return np.zeros(self.n_states) if self.ends is None else log(self.ends)


def checked_probabilities(name: str, values: ArrayLike) -> Floats:
    array = np.array(values, dtype=np.float64, order="C")
    invalid = ~np.isfinite(array) | (array < 0)
    if invalid.any():
        raise ValueError(f"{name} holds {array[invalid][0]}, which is not a probability; is it a log?")
    return array


def checked_log_emissions(chain: Chain, log_emissions: ArrayLike) -> Floats:
    array = np.asarray(log_emissions, dtype=np.float64)
    if array.ndim != 2 or len(array) == 0 or array.shape[1] != chain.n_states:
        raise ValueError(f"log_emissions has shape {array.shape}, not (T, {chain.n_states}) with T >= 1")
    if not (array < np.inf).all():
        raise ValueError("log_emissions holds NaN or +inf")
    return array


def checked_path(chain: Chain, path: ArrayLike, n_positions: int) -> NDArray[np.intp]:
    states = np.asarray(path)
    if states.shape != (n_positions,):
        raise ValueError(f"path has shape {states.shape}, not ({n_positions},)")
    if states.dtype.kind not in "iu" or states.min() < 0 or states.max() >= chain.n_states:
        raise ValueError(f"path must hold integers from 0 to {chain.n_states - 1}")
    return states.astype(np.intp)

"""One input for a decoder."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmreference import Chain

from ..core.arrays import Floats, Integers, log
from ..core.errors import InvalidFile
from ..spec.model import ModelSpec


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """A model as float64 probabilities, and a sequence. Fields that a target did not opt in to are None."""

    start: Floats  # (K,)
    transitions: Floats  # (K, K), with the source state as the row
    emissions: Any = None  # (K, symbols)
    observations: Any = None  # (T,) int64
    ends: Any = None  # (K,); each sums to 1 with its row of transitions
    log_emissions: Any = None  # (T, K), in place of emissions and observations

    def __post_init__(self) -> None:
        for name, values in self.arrays().items():
            kind = np.int64 if name == "observations" else np.float64
            object.__setattr__(self, name, np.array(values, kind, order="C"))

    @classmethod
    def from_fields(cls, values: Mapping[str, Any]) -> "Problem":
        """From decoded JSON. Other keys are ignored."""
        try:
            problem = cls(**{field.name: values[field.name] for field in fields(cls) if field.name in values})
            problem.spec.emissions.encode(problem.sequence)
            problem.is_possible()
        except (TypeError, ValueError, IndexError, AttributeError) as error:
            raise InvalidFile(f"this is not a model with a sequence: {error}") from None
        return problem

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: values for field in fields(self) if (values := getattr(self, field.name)) is not None}

    @property
    def n_states(self) -> int:
        return len(self.start)

    @property
    def n_symbols(self) -> int:
        """Zero if there are log emissions."""
        return 0 if self.emissions is None else self.emissions.shape[1]

    @property
    def sequence(self) -> NDArray[Any]:
        """What goes with `spec` in the verbs and in `validate`."""
        return self.log_emissions if self.emissions is None else self.observations

    @property
    def length(self) -> int:
        return len(self.sequence)

    @property
    def spec(self) -> ModelSpec:
        return ModelSpec(self.start, self.transitions, self.emissions, self.ends, check_sums=False)

    @property
    def chain(self) -> Chain:
        return Chain(self.start, self.transitions, self.ends)

    @property
    def work(self) -> int:
        """What a decoder spends on this, in cells of the recursion. The overheads are roughly NumPy's."""
        return self.length * (self.n_states**2 + 50) + self.n_states * self.n_symbols + 2000

    def log_emission_table(self) -> Floats:
        """(T, K), whichever way the emissions are given."""
        return self.log_emissions if self.emissions is None else log(self.emissions.T)[self.observations]

    def final_states(self) -> NDArray[np.bool_]:
        """Which states some path can be in at the last position, before the ends are applied."""
        edges, can_emit = self.transitions > 0, self.log_emission_table() > -np.inf
        live = (self.start > 0) & can_emit[0]
        for allowed in can_emit[1:]:
            live = (live @ edges) & allowed
        return live

    def is_possible(self) -> bool:
        live = self.final_states()
        return bool(live.any() if self.ends is None else self.ends[live].any())

    def equals(self, other: "Problem") -> bool:
        ours, theirs = self.arrays(), other.arrays()
        return ours.keys() == theirs.keys() and all(np.array_equal(ours[name], theirs[name]) for name in ours)

    def rounded(self, precision: str) -> "Problem":
        floats = {name: values for name, values in self.arrays().items() if name != "observations"}
        changes: dict[str, Any] = {name: values.astype(precision) for name, values in floats.items()}
        return replace(self, **changes)

    def relabelled(self, states: Integers) -> "Problem":
        """New state i is old state `states[i]`. If any are left out, rows no longer sum to 1."""
        return Problem(
            self.start[states],
            self.transitions[np.ix_(states, states)],
            None if self.emissions is None else self.emissions[states],
            self.observations,
            None if self.ends is None else self.ends[states],
            None if self.log_emissions is None else self.log_emissions[:, states],
        )

    def with_sequence(self, sequence: NDArray[Any]) -> "Problem":
        if self.emissions is None:
            return replace(self, log_emissions=sequence)
        return replace(self, observations=sequence)

    def describe_size(self) -> str:
        counts = {"state": self.n_states, "symbol": self.n_symbols, "position": self.length}
        return ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items() if count)

    def __repr__(self) -> str:
        parts = (f"{name}={abridged(values)}" for name, values in self.arrays().items())
        return f"Problem({', '.join(parts)})"


def abridged(values: NDArray[Any]) -> str:
    """On one line: in full if it is short, otherwise only its corners."""
    if values.size <= 64:
        return str(values.tolist())
    return " ".join(np.array2string(values, threshold=0, separator=", ", formatter={"all": "{:.6g}".format}).split())


def normalised(weights: Floats) -> Floats:
    """Each row divided by its sum. An empty row becomes uniform."""
    weights = np.where(weights.any(axis=-1, keepdims=True), weights, 1.0)
    return weights / weights.sum(axis=-1, keepdims=True)


def plain(values: Any) -> Any:
    """Arrays as lists for strict JSON, in which infinities and NaN are strings."""
    if isinstance(values, Mapping):
        return {name: plain(each) for name, each in values.items()}
    array = np.asarray(values)
    if np.isfinite(array).all():
        return array.tolist()
    return np.where(np.isfinite(array), array.astype(object), array.astype(str)).tolist()

"""One input for a decoder, or for an aligner."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hmmreference import Chain
from hmmreference.alignment import Scoring
from hmmreference.numeric import gaussian_log_emissions

from ..core.arrays import Floats, Integers, log
from ..core.errors import InvalidFile
from ..display.text import counted
from ..emissions.gaussians import GaussianEmissions
from ..spec.model import ModelSpec

_WHOLE_NUMBERS = ("lengths", "x", "y", "substitution")
_SCALARS = ("n_paths", "seed", "gap_open", "gap_extend")
_BY_STATE = ("start", "emissions", "ends", "means", "variances", "log_start", "log_ends")
_EVERYDAY_RANGE = 10.0  # nats between the weights of a model that anyone might have
_MANY, _LONG = 12, 60


@dataclass(frozen=True, eq=False, repr=False)
class Input:
    """What a target is given: arrays, and a few whole numbers."""

    def __post_init__(self) -> None:
        for name, values in self.arrays().items():
            is_whole = name in _WHOLE_NUMBERS or (name == "observations" and getattr(self, "means", None) is None)
            object.__setattr__(self, name, np.array(values, np.int64 if is_whole else np.float64, order="C"))

    @classmethod
    def from_fields(cls, values: Mapping[str, Any]) -> Self:
        """From decoded JSON. Other keys are ignored."""
        try:
            problem = cls(**{field.name: values[field.name] for field in fields(cls) if field.name in values})
            problem.check()
        except (TypeError, ValueError, IndexError, AttributeError) as error:
            raise InvalidFile(f"this is not a model with a sequence: {error}") from None
        return problem

    def check(self) -> None:
        """Raise an error if the parts do not fit together."""

    def given(self) -> dict[str, Any]:
        return {name: values for name, values in vars(self).items() if values is not None}

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: values for name, values in self.given().items() if name not in _SCALARS}

    def equals(self, other: Self) -> bool:
        ours, theirs = self.given(), other.given()
        return ours.keys() == theirs.keys() and all(np.array_equal(ours[name], theirs[name]) for name in ours)

    def __repr__(self) -> str:
        parts = (f"{name}={abridged(values)}" for name, values in self.given().items())
        return f"{type(self).__name__}({', '.join(parts)})"


@dataclass(frozen=True, eq=False, repr=False)
class Problem(Input):
    """A model in float64, and a sequence. Fields that a target did not opt in to are None."""

    start: Any = None  # (K,) probabilities
    transitions: Any = None  # (K, K), with the source state as the row; (T - 1, K, K) if they vary
    emissions: Any = None  # (K, symbols)
    observations: Any = None  # (T,) int64, or (T, features) beside `means`
    ends: Any = None  # (K,); each sums to 1 with its row of transitions
    log_emissions: Any = None  # (T, K), in place of emissions and observations
    lengths: Any = None  # (N,), in a batch. The sequences then gain a first axis, and are padded to the longest.
    means: Any = None  # (K, features), with `variances`, in place of emissions
    variances: Any = None
    log_start: Any = None  # these three are the scores of a CRF, in place of start, transitions and ends
    log_transitions: Any = None
    log_ends: Any = None
    n_paths: int | None = None  # how many best paths, or sampled ones
    seed: int | None = None  # for a sampler that takes one

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (steps := getattr(self, self._transitions_name)).size:  # JSON forgets the shape of no steps
            object.__setattr__(self, self._transitions_name, steps.reshape(0, self.n_states, self.n_states))

    def check(self) -> None:
        for single in self.singles():
            single.spec.emissions.encode(single.sequence)
        self.is_possible()

    @property
    def n_states(self) -> int:
        return len(self.log_start if self.start is None else self.start)

    @property
    def n_symbols(self) -> int:
        """Zero unless there is a table of emissions."""
        return 0 if self.emissions is None else self.emissions.shape[1]

    @property
    def sequence(self) -> NDArray[Any]:
        """What goes with `spec` in the verbs and in `validate`."""
        return self.observations if self.log_emissions is None else self.log_emissions

    @property
    def length(self) -> int:
        return self.sequence.shape[self.lengths is not None]

    @property
    def n_sequences(self) -> int:
        return 1 if self.lengths is None else len(self.lengths)

    @property
    def _transitions_name(self) -> str:
        return "log_transitions" if self.transitions is None else "transitions"

    @property
    def is_varying(self) -> bool:
        return getattr(self, self._transitions_name).ndim == 3

    @property
    def spec(self) -> ModelSpec:
        """Where transitions vary or are scores, only `chain` holds them, and these merely stand in."""
        emissions = self.emissions
        if self.means is not None:
            emissions = GaussianEmissions(self.means, self.variances, min_variance=np.finfo(float).tiny)
        if self.start is not None and not self.is_varying:
            return ModelSpec(self.start, self.transitions, emissions, self.ends, check_sums=False)
        start, ends = self.chain.start, self.chain.ends
        return ModelSpec(start, np.eye(self.n_states), emissions, ends, check_sums=False)

    @property
    def chain(self) -> Chain:
        if self.start is not None:
            return Chain(self.start, self.transitions, self.ends)
        logs = self.log_start, self.log_transitions, np.zeros(self.n_states) if self.log_ends is None else self.log_ends
        start, transitions, ends = (np.exp(each.clip(max=700)) for each in logs)
        return Chain(start, transitions, None if self.log_ends is None else ends, logs)

    @property
    def work(self) -> int:
        """What a decoder spends on this, in cells of the recursion. The overheads are roughly NumPy's."""
        cells = self.n_states**2 + 50 + (self.n_paths or 0)
        return self.n_sequences * self.length * cells + self.n_states * self.n_symbols + 2000

    def singles(self) -> list["Problem"]:
        """Each sequence of a batch as a problem of its own, without its padding."""
        if self.lengths is None:
            return [self]
        name, steps = self._transitions_name, getattr(self, self._transitions_name)
        return [
            self._with(sequence[:length], None, **{name: steps[: length - 1] if self.is_varying else steps})
            for sequence, length in zip(self.sequence, self.lengths, strict=True)
        ]

    def log_emission_table(self) -> Floats:
        """(T, K) for one sequence, whichever way the emissions are given."""
        if self.means is not None:
            return gaussian_log_emissions(self.means, self.variances, self.observations)
        return self.log_emissions if self.emissions is None else log(self.emissions.T)[self.observations]

    def final_states(self) -> NDArray[np.bool_]:
        """Which states some path of one sequence can be in at the last position, before the ends are applied."""
        chain, can_emit = self.chain, self.log_emission_table() > -np.inf
        live, edges = (chain.log_start > -np.inf) & can_emit[0], chain.log_transitions > -np.inf
        if edges.all() and can_emit.all() and len(can_emit) > 1:
            return can_emit[-1] & live.any()
        steps = np.broadcast_to(edges, (self.length - 1, *edges.shape[-2:]))
        for step, allowed in zip(steps, can_emit[1:], strict=True):
            live = (live @ step) & allowed
        return live

    def is_possible(self) -> bool:
        """Whether every sequence is."""
        return all((each.chain.log_ends[each.final_states()] > -np.inf).any() for each in self.singles())

    def traits(self) -> frozenset[str]:
        """What sets it apart from a small, dense model. A fault that needs one trait is not one that needs another."""
        has_zeros, is_everyday = any(np.isinf(each).any() for each in self._logs()), self.is_everyday()
        found = {
            "zeros": has_zeros,
            "extreme weights": not is_everyday or (has_zeros and self.length > _MANY),  # a state can fall far behind
            "many states": self.n_states > _MANY,
            "many symbols": self.n_symbols > _MANY,
            "long": self.length > _LONG,
            "padding": self.lengths is not None and self.lengths.min() < self.length,
        }
        return frozenset(name for name, is_found in found.items() if is_found)

    def is_everyday(self) -> bool:
        """Whether no weight but a zero is far below the others of its row, and no score is huge."""
        for logs in self._logs():
            highest = logs.max(-1, keepdims=True)
            is_far = (logs > -np.inf) & (logs < highest - _EVERYDAY_RANGE)
            if is_far.any() or (np.isfinite(highest) & (np.abs(highest) > 2 * _EVERYDAY_RANGE)).any():
                return False
        return True

    def _logs(self) -> list[Floats]:
        chain, tables = self.chain, [each.log_emission_table() for each in self.singles()]
        return [chain.log_start, chain.log_transitions, chain.log_ends, *tables]

    def rounded(self, precision: str) -> "Problem":
        floats = {name: values for name, values in self.arrays().items() if values.dtype.kind == "f"}
        return self.changed({name: values.astype(precision) for name, values in floats.items()})

    def changed(self, parts: Mapping[str, Any]) -> "Problem":
        return replace(self, **parts)

    def relabelled(self, states: Integers) -> "Problem":
        """New state i is old state `states[i]`. If any are left out, rows no longer sum to 1."""
        parts = {name: values[states] for name, values in self.arrays().items() if name in _BY_STATE}
        parts[self._transitions_name] = getattr(self, self._transitions_name)[..., states[:, None], states]
        if self.log_emissions is not None:
            parts["log_emissions"] = self.log_emissions[..., states]
        return self.changed(parts)

    def at(self, positions: Integers) -> "Problem":
        """With only these positions, in rising order. Each keeps the transitions into it."""
        if self.lengths is None:
            problem = self.with_sequence(self.sequence[positions])
        else:
            problem = self._with(self.sequence[:, positions], positions.searchsorted(self.lengths).clip(1))
        name = self._transitions_name
        return problem.changed({name: getattr(self, name)[positions[1:] - 1]}) if self.is_varying else problem

    def taken(self, sequences: Integers) -> "Problem":
        """With only these sequences of a batch."""
        lengths = self.lengths[sequences]
        return self._with(self.sequence[sequences], lengths).at(np.arange(lengths.max()))

    def with_sequence(self, sequence: NDArray[Any]) -> "Problem":
        return self._with(sequence, self.lengths)

    def _with(self, sequence: NDArray[Any], lengths: Integers | None, **others: Any) -> "Problem":
        name = "observations" if self.log_emissions is None else "log_emissions"
        return self.changed({name: sequence, "lengths": lengths, **others})

    def describe_size(self) -> str:
        counts = {"state": self.n_states, "symbol": self.n_symbols}
        counts |= {"sequence": 0 if self.lengths is None else self.n_sequences, "position": self.length}
        return ", ".join(counted(count, noun) for noun, count in counts.items() if count)


@dataclass(frozen=True, eq=False, repr=False)
class AlignmentProblem(Input):
    """Two sequences of letters from 0, and whole scores. A gap of n costs `gap_open + (n - 1) * gap_extend`."""

    x: Integers
    y: Integers
    substitution: Integers  # [letter of x, letter of y]
    gap_open: int
    gap_extend: int

    n_states = 0

    def check(self) -> None:
        self.substitution[np.ix_(self.x, self.y)] - int(self.gap_open) - int(self.gap_extend)

    @property
    def scoring(self) -> Scoring:
        return Scoring(self.substitution, self.gap_open, self.gap_extend)

    @property
    def n_symbols(self) -> int:
        return len(self.substitution)

    @property
    def length(self) -> int:
        return max(len(self.x), len(self.y))

    @property
    def work(self) -> int:
        return 3 * len(self.x) * len(self.y) + 2000

    def traits(self) -> frozenset[str]:
        found = {"long": self.length > _LONG, "extreme weights": not self.is_everyday() or self.length > _LONG}
        return frozenset(name for name, is_found in found.items() if is_found)

    def is_everyday(self) -> bool:
        return bool(max(np.abs(self.substitution).max(), self.gap_open) <= 20)

    def describe_size(self) -> str:
        return f"sequences of {len(self.x):,} and {len(self.y):,} letters"


AnyProblem = Problem | AlignmentProblem


def abridged(values: Any) -> str:
    """On one line: in full if it is short, otherwise only its corners."""
    if isinstance(values, list):
        return f"[{', '.join(map(abridged, values))}]"
    if (values := np.asarray(values)).size <= 64:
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
    if isinstance(values, list):
        return list(map(plain, values))
    array = np.asarray(values)
    if np.isfinite(array).all():
        return array.tolist()
    return np.where(np.isfinite(array), array.astype(object), array.astype(str)).tolist()

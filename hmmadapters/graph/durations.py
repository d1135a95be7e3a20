"""How many times a state emits before it moves on. Each distribution is a chain of stages with two ways out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats, Integers
from ..core.errors import InvalidModel, check_amount, check_count
from ..core.probabilities import as_floats, check_totals, check_weights, normalised

MAX_STATES = 1_000_000  # of a compiled model
_FIRST_REACH = 4096  # beyond this many lengths, only sequences that have such visits pay for them


class Stages(NamedTuple):
    """Stage i emits once, then goes to `targets[i, j]` with `probabilities[i, j]`. Stage `len(targets)` is the exit."""

    targets: Integers
    probabilities: Floats
    are_tied: bool = False  # whether all the stages share one pair of probabilities
    ends_in_bound: bool = False  # whether the last stage only gives an upper bound


def check_size(n_states: float, what: str) -> None:
    if n_states > MAX_STATES:
        raise InvalidModel(f"{what} needs {min(n_states, 1e18):,.0f} states; the limit is {MAX_STATES:,}")


def _stay_or_advance(n_stages: int) -> Integers:
    return np.arange(n_stages)[:, None] + np.arange(2)


def _advance_or_leave(n_stages: int) -> Integers:
    return np.column_stack([np.arange(1, n_stages + 1), np.full(n_stages, n_stages)])


class Duration(ABC):
    mean: float

    @abstractmethod
    def bounds(self) -> tuple[int, int | None]:
        """The shortest length, and the longest if there is one."""

    def describe(self) -> str:
        shortest, longest = self.bounds()
        if self.mean == shortest:
            return f"lasts {shortest}"
        return f"lasts {shortest}{'+' if longest is None else f' to {longest}'}, mean {self.mean:,.5g}"

    @abstractmethod
    def stages(self) -> Stages: ...

    @abstractmethod
    def with_stages(self, probabilities: Floats) -> "Duration":
        """The same kind of duration, with other probabilities in its stages."""

    def estimates(self) -> dict[str, float]:
        """What training changes, by the names that a fit's summary gives."""
        return {"mean": self.mean}

    def single_route_stages(self, reach: int) -> Stages:
        """Stages that give each length by one route only. A larger `reach` scores longer visits exactly."""
        return self.stages()


def _check_mean(mean: float, shortest: int) -> None:
    if not isinstance(mean, Real) or not shortest <= float(mean) < math.inf:
        raise InvalidModel(f"the mean duration must be at least the shortest, {shortest}, not {mean!r}")


@dataclass(frozen=True)
class Minimum(Duration):
    """At least `length`, with a geometric tail that gives the `mean`. A mean of `length` is a fixed duration."""

    length: int
    mean: float

    def __post_init__(self) -> None:
        check_count("a minimum duration", self.length)
        check_size(self.length, "this minimum duration")
        _check_mean(self.mean, self.length)

    def bounds(self) -> tuple[int, None]:
        return self.length, None

    def stages(self) -> Stages:
        probabilities, extra = np.tile([0.0, 1.0], (self.length, 1)), self.mean - self.length
        probabilities[-1] = extra / (extra + 1), 1 / (extra + 1)
        return Stages(_stay_or_advance(self.length), probabilities)

    def with_stages(self, probabilities: Floats) -> "Minimum":
        return Minimum(self.length, self.length + _odds(*probabilities[-1]))


@dataclass(frozen=True)
class NegativeBinomial(Duration):
    """The sum of `shape` geometric durations: P(n) = C(n - 1, shape - 1) q**shape (1 - q)**(n - shape).

    q is shape / mean. The shortest duration is `shape`.
    """

    shape: int
    mean: float

    def __post_init__(self) -> None:
        hint = "; this is a duration, and counts are emitted by ha.NegativeBinomialEmissions"
        if not isinstance(self.shape, Integral) or self.shape < 1:
            raise InvalidModel(
                f"a negative binomial's shape must be a whole number of at least 1, not {self.shape!r}{hint}"
            )
        check_size(self.shape, "this negative binomial duration")
        _check_mean(self.mean, self.shape)

    def bounds(self) -> tuple[int, None]:
        return self.shape, None

    def stages(self) -> Stages:
        pair = (self.mean - self.shape) / self.mean, self.shape / self.mean
        return Stages(_stay_or_advance(self.shape), np.tile(pair, (self.shape, 1)), are_tied=True)

    def with_stages(self, probabilities: Floats) -> "NegativeBinomial":
        return NegativeBinomial(self.shape, self.shape * (1 + _odds(*probabilities[0])))

    def single_route_stages(self, reach: int) -> Stages:
        """A stage for each length. The chance of leaving rises towards q, which bounds the lengths beyond them."""
        from scipy.special import gammaln, logsumexp

        stay, advance = self.stages().probabilities[0]
        if self.shape == 1 or stay == 0:
            return self.stages()
        usual = self.mean + 4 * math.sqrt(self.shape * stay) * (self.mean / self.shape)
        n_stages = reach * math.ceil(min(usual, self.shape + _FIRST_REACH))
        check_size(n_stages, "the best path through so long a negative binomial duration")
        probabilities, behind = np.tile([1.0, 0.0], (n_stages, 1)), np.arange(self.shape)
        for block in np.array_split(np.arange(self.shape - 1, n_stages), 1 + n_stages * self.shape // 2**20):
            # Given a visit that has taken this many steps, the number of them that advanced is a cut-off binomial.
            logs = behind * math.log(advance / stay) - gammaln(behind + 1) - gammaln(block[:, None] - behind + 1)
            leave = advance * np.exp(logs[:, -1] - logsumexp(logs, 1))
            probabilities[block] = np.column_stack([1 - leave, leave])
        targets = _advance_or_leave(n_stages)
        targets[-1, 0], probabilities[-1, 1] = n_stages - 1, advance
        return Stages(targets, probabilities, ends_in_bound=True)


def _odds(stay: float, leave: float) -> float:
    """Finite even if training never saw the state left."""
    return float(stay / max(leave, 1e-300))


@dataclass(frozen=True, init=False)
class Empirical(Duration):
    """Any distribution: a mapping from length to probability, or a list of those of lengths 1, 2, ..."""

    probabilities: tuple[float, ...]

    def __init__(self, probabilities: Mapping[int, float] | ArrayLike) -> None:
        if isinstance(probabilities, Mapping):
            for length in probabilities:
                check_count("a duration", length)
            check_size(longest := max(probabilities, default=0), "this duration")
            probabilities = [probabilities.get(length, 0.0) for length in range(1, longest + 1)]
        values = as_floats(probabilities, "a duration's probabilities").ravel()
        check_size(len(values), "this duration")
        check_weights(values, lambda at: f"the probability of duration {at + 1}")
        check_totals(values.sum(keepdims=True), lambda _: "a duration's probabilities")
        object.__setattr__(self, "probabilities", tuple(values.tolist()))

    @staticmethod
    def of_lengths(lengths: Iterable[int], pseudocount: float = 0.0) -> "Empirical":
        """The frequencies of some lengths. The pseudocount goes to each from the shortest to the longest."""
        check_amount("pseudocount", pseudocount)
        if not (lengths := list(lengths)):
            raise InvalidModel("there are no lengths to count")
        for length in lengths:
            check_count("a duration", length)
        check_size(max(lengths), "this duration")
        counts = np.bincount(lengths)[1:].astype(np.float64)
        counts[min(lengths) - 1 :] += pseudocount
        return Empirical(counts / counts.sum())

    @property
    def mean(self) -> float:  # type: ignore[override]
        return float(np.arange(1, len(self.probabilities) + 1) @ self.probabilities)

    def bounds(self) -> tuple[int, int]:
        lengths = np.flatnonzero(self.probabilities) + 1
        return int(lengths[0]), int(lengths[-1])

    def estimates(self) -> dict[str, float]:
        return {str(length): each for length, each in enumerate(self.probabilities, 1) if each}

    def stages(self) -> Stages:
        leave = np.array(self.probabilities)
        reached = leave[::-1].cumsum()[::-1]
        pairs, unreached = np.column_stack([np.append(reached[1:], 0.0), leave]), np.tile([0.0, 1.0], (len(leave), 1))
        return Stages(_advance_or_leave(len(leave)), normalised(pairs, reached[:, None], unreached))

    def with_stages(self, probabilities: Floats) -> "Empirical":
        advance, leave = probabilities.T
        return Empirical(np.append(1.0, advance[:-1].cumprod()) * leave)

"""What a target computes, and which inputs it promises to handle."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats
from ..core.errors import InputError, check_count
from .problem import Problem, normalised

# Each task's claim, as `validate`, a reply and a case file name it.
CLAIMS = {"viterbi": "path", "log_likelihood": "log_likelihood", "posteriors": "posteriors", "baum_welch": "trained"}
# Clear of subnormal numbers, which some hardware treats as zero.
_TINIEST = {"float64": 1e-300, "float32": 1e-35}
_SMALL = 1e-4


@dataclass(frozen=True)
class Contract:
    task: str = "viterbi"
    precision: str = "float64"
    max_states: int | None = None
    max_symbols: int | None = None
    min_length: int = 1
    max_length: int | None = None
    zeros: bool = True  # probabilities may be exactly zero
    tiny: bool = True  # probabilities may be far below 1e-4
    ends: bool = False  # every problem has end probabilities
    log_emissions: bool = False  # every problem has log emissions, in place of symbols
    impossible: bool = False  # some sequences have probability zero

    def __post_init__(self) -> None:
        for name, choices in (("task", list(CLAIMS)), ("precision", list(_TINIEST))):
            if getattr(self, name) not in choices:
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}")
        check_count("min_length", self.min_length)
        for name, least in (("max_states", 1), ("max_symbols", 1), ("max_length", self.min_length)):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least)
        if self.log_emissions and self.task == "baum_welch":
            raise InputError("baum_welch re-estimates a table of symbols, so it cannot take log_emissions")
        if self.impossible and not self.zeros:
            raise InputError("a sequence can be impossible only if the model may have zeros")

    @property
    def tiniest(self) -> float:
        return _TINIEST[self.precision] if self.tiny else _SMALL

    def admits(self, problem: Problem) -> bool:
        """Whether the sizes are within the limits, and there is no zero that was ruled out."""
        sizes = problem.n_states, problem.n_symbols, problem.length
        limits = self.max_states, self.max_symbols, self.max_length
        if problem.length < self.min_length or any(top and size > top for size, top in zip(sizes, limits, strict=True)):
            return False
        parts = problem.start, problem.transitions, problem.emissions, problem.ends
        return self.zeros or all(part.all() for part in parts if part is not None)

    def adapt(self, problem: Problem, rng: np.random.Generator) -> Problem:
        """Give a problem without ends the form, the range of values and the precision that were declared."""
        problem = replace(problem, start=self._lifted(problem.start), transitions=self._lifted(problem.transitions))
        if problem.emissions is not None:
            problem = replace(problem, emissions=self._lifted(problem.emissions))
        if self.ends:
            problem = _with_ends(problem, rng, zeros=self.zeros)
        if self.log_emissions:
            problem = replace(problem, emissions=None, observations=None, log_emissions=problem.log_emission_table())
        return problem.rounded(self.precision)

    def _lifted(self, rows: Floats) -> Floats:
        too_low = (rows < self.tiniest) & ((rows > 0) | (not self.zeros))
        return normalised(np.where(too_low, self.tiniest, rows)) if too_low.any() else rows


def _with_ends(problem: Problem, rng: np.random.Generator, *, zeros: bool = True) -> Problem:
    """Add an end state. Some states may be unable to end, but a possible sequence stays possible."""
    ends = rng.choice([0.5, 0.1, 0.01] if problem.length < 50 else [0.02, 0.01], problem.n_states)
    if zeros and rng.random() < 0.5 and (live := np.flatnonzero(problem.final_states())).size:
        barred: NDArray[np.bool_] = rng.random(problem.n_states) < 0.5
        barred[rng.choice(live)] = False
        ends[barred] = 0
    return replace(problem, ends=ends, transitions=problem.transitions * (1 - ends)[:, None])

"""What a target computes, and which inputs it promises to handle."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.errors import InputError, check_choice, check_count
from .problem import AlignmentProblem, AnyProblem, Problem

# Each task's answer, as a reply and a saved finding name it. The first four are claims of `validate`.
CLAIMS = {
    "viterbi": "path",
    "log_likelihood": "log_likelihood",
    "posteriors": "posteriors",
    "baum_welch": "trained",
    "gradients": "gradients",
    "k_best": "paths",
    "sample_paths": "paths",
    "global_alignment": "alignment",
    "local_alignment": "alignment",
}
BASIC_TASKS = tuple(CLAIMS)[:4]
SCORINGS = ("simple", "symmetric", "any")
SHAPES = (2, 2, 5), (4, 4, 40), (3, 4, 1201), (17, 5, 6), (1, 1, 1), (260, 5, 3), (3, 300, 12), (2, 2, 2)
BATCH_SIZE, N_FEATURES = 3, 2  # where shapes are fixed

# Clear of subnormal numbers, which some hardware treats as zero.
_TINIEST = {"float64": 1e-300, "float32": 1e-35}
_SMALL = 1e-4
_LONGEST = {"k_best": 1100, "sample_paths": 1100, "global_alignment": 1100, "local_alignment": 1100}
_MOST_VARYING_CELLS = 600_000
# What cannot go together.
_CLASHES = {
    "baum_welch": ("log_emissions", "scores", "varying"),
    "gaussian": ("log_emissions", "scores", "impossible"),
    "alignment": ("ends", "log_emissions", "impossible", "batch", "varying", "gaussian", "scores", "shapes"),
}


@dataclass(frozen=True)
class Contract:
    task: str = "viterbi"
    precision: str = "float64"
    max_states: int | None = None
    max_symbols: int | None = None
    min_length: int = 1
    max_length: int | None = None
    zeros: bool = True  # probabilities may be exactly zero
    tiny: bool = True  # probabilities may be far below 1e-4, and scores far from 0
    ends: bool = False  # every problem has end probabilities
    log_emissions: bool = False  # every problem has log emissions, in place of symbols
    impossible: bool = False  # some sequences have probability zero
    batch: bool = False  # every problem has several sequences, padded, and their lengths
    varying: bool = False  # every problem has a matrix of transitions for each step
    gaussian: bool = False  # every problem has means and variances, and rows of features
    scores: bool = False  # every problem has the unnormalised log scores of a CRF
    shapes: Any = None  # the only (states, symbols, positions) to use, or how many of `SHAPES`
    scoring: str = "symmetric"  # an aligner's substitution scores: match and mismatch only, symmetric, or any
    adjacent_gaps: bool = True  # whether a best alignment may need a gap in x right beside one in y

    def __post_init__(self) -> None:
        for name, choices in (("task", list(CLAIMS)), ("precision", list(_TINIEST)), ("scoring", SCORINGS)):
            check_choice(name, getattr(self, name), choices)
        check_count("min_length", self.min_length)
        for name, least in (("max_states", 1), ("max_symbols", 1), ("max_length", self.min_length)):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least)
        if self.task == "gradients":
            object.__setattr__(self, "scores", True)
        for kind in (self.task, "gaussian" * self.gaussian, "alignment" * self.is_alignment):
            if clash := next((name for name in _CLASHES.get(kind, ()) if getattr(self, name)), None):
                raise InputError(f"{kind} cannot go with {clash}")
        if self.impossible and not self.zeros:
            raise InputError("a sequence can be impossible only if the model may have zeros")
        if self.shapes is not None:
            object.__setattr__(self, "shapes", self._checked_shapes())

    def _checked_shapes(self) -> tuple[tuple[int, ...], ...]:
        if isinstance(self.shapes, int):
            check_count("shapes", self.shapes)
            shapes = [shape for shape in SHAPES if self._fits(*shape)][: self.shapes]
        else:
            shapes = [tuple(np.ravel(shape).tolist()) for shape in self.shapes]
        are_sizes = all(len(shape) == 3 and all(isinstance(n, int) and n > 0 for n in shape) for shape in shapes)
        if not shapes or not are_sizes or not all(self._fits(*shape) for shape in shapes):
            raise InputError(f"shapes must be (states, symbols, positions) within the other limits, not {self.shapes}")
        return tuple(shapes)

    @property
    def is_alignment(self) -> bool:
        return self.task.endswith("alignment")

    @property
    def problem_type(self) -> type[Problem] | type[AlignmentProblem]:
        return AlignmentProblem if self.is_alignment else Problem

    @property
    def tiniest(self) -> float:
        return _TINIEST[self.precision] if self.tiny else _SMALL

    @property
    def longest(self) -> int | None:
        return self.max_length or _LONGEST.get(self.task)

    def admits(self, problem: AnyProblem) -> bool:
        """Whether the sizes are within the limits, and there is no zero that was ruled out."""
        if not self._fits(problem.n_states, problem.n_symbols, problem.length):
            return False
        if isinstance(problem, AlignmentProblem):
            return min(len(problem.x), len(problem.y)) >= self.min_length
        if (self.batch and problem.lengths.min() < self.min_length) or (self.shapes and not self._has_shape(problem)):
            return False
        if self.zeros:
            return True
        chain = problem.chain
        logs = chain.log_start, chain.log_transitions, chain.log_ends, problem.log_emissions
        has_no_zero = all(part is None or (part > -np.inf).all() for part in logs)
        return has_no_zero and (problem.emissions is None or bool(problem.emissions.all()))

    def _fits(self, n_states: int, n_symbols: int, length: int) -> bool:
        sizes, limits = (n_states, n_symbols, length), (self.max_states, self.max_symbols, self.longest)
        if length < self.min_length or any(top and size > top for size, top in zip(sizes, limits, strict=True)):
            return False
        return not self.varying or length * n_states**2 <= _MOST_VARYING_CELLS

    def _has_shape(self, problem: Problem) -> bool:
        if self.batch and problem.n_sequences != BATCH_SIZE:
            return False
        sizes = problem.n_states, problem.length
        return any((k, t) == sizes and problem.n_symbols in (0, symbols) for k, symbols, t in self.shapes)

"""A claim before a judge. A known error turns one trial into another, which the claim might pass."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from .choosing import engine_judge
from .compare_numbers import Comparison, compare_posteriors, compare_score, compare_table
from .compare_paths import compare_path, compare_posterior_path
from .compare_trained import compare_trained
from .judge import Judge
from .tolerances import Tolerance

SCORES = ("log_likelihood", "log_probability")
TABLES = ("forward", "backward", "viterbi_table")
PATHS = ("path", "posterior_path")
TASKS = (*SCORES, *TABLES, *PATHS, "posteriors", "trained")

_REFERENCE_ERRORS_UP_TO = 10_000  # positions: a dozen errors are tried, so the engine takes over sooner


@dataclass(frozen=True)
class Trial:
    task: str
    claim: Any
    judge: Judge
    tolerance: Tolerance
    model: ModelSpec  # as it was given: the judge's may have an error in it, or be a drawing's best routes

    def compare(self) -> Comparison:
        task, claim, judge, tolerance = self.task, self.claim, self.judge, self.tolerance
        with np.errstate(all="ignore"):  # claims hold NaN, infinities and negative probabilities
            if task in SCORES:
                return compare_score(claim, getattr(judge, task), judge, tolerance)
            if task in TABLES:
                return compare_table(claim, getattr(judge, task), judge, tolerance, backward=task == "backward")
            if task in PATHS:
                return (compare_path if task == "path" else compare_posterior_path)(claim, judge, tolerance)
            return (compare_trained if task == "trained" else compare_posteriors)(claim, judge, tolerance)

    def with_claim(self, claim: Any) -> "Trial":
        return replace(self, claim=claim)

    def with_answers(self, **answers: Any) -> "Trial":
        return replace(self, judge=self.judge.with_answers(**answers))

    def about(self, spec: ModelSpec, batch: Batch | None = None, n_steps: int | None = None) -> "Trial":
        """The same claim, about another model or other data."""
        old = self.judge
        arguments = spec, old.batch if batch is None else batch, n_steps or old.n_steps, old.pseudocount
        if old.varying:
            chains = old.varying
            if not _has_same_boundaries(spec, old.spec):
                logs = spec.logs
                chains = [replace(each, logs=(logs.start, each.log_transitions, logs.ends)) for each in chains]
            return replace(self, judge=Judge(*arguments, chains))
        use_engine = old.name == "engine" or old.length > _REFERENCE_ERRORS_UP_TO
        return replace(self, judge=(engine_judge if use_engine else Judge)(*arguments))

    def with_model(self, **changes: Any) -> "Trial":
        """The same claim, if the model had other parts. One from the builder keeps only its compiled states."""
        return self.about(self.judge.spec.replace(**changes, drawing=None))

    def with_steps(self, change: Callable[[Floats], Floats]) -> "Trial":
        """The same claim, if the (T - 1, K, K) log transitions of each sequence were changed."""
        chains = [
            replace(each, logs=(each.log_start, change(each.log_transitions), each.log_ends))
            for each in self.judge.varying or ()
        ]
        return replace(self, judge=replace(self.judge, varying=chains))


def _has_same_boundaries(one: ModelSpec, other: ModelSpec) -> bool:
    return np.array_equal(one.start, other.start) and np.array_equal(one.logs.ends, other.logs.ends)


Attempts = Callable[[Trial], Iterable[Trial]]


class KnownError(NamedTuple):
    name: str
    explanation: str
    tasks: tuple[str, ...]
    is_convention: bool  # a defensible definition of the answer, rather than a wrong answer
    attempts: Attempts  # the trials that a claim with this error would pass; none where it does not apply

    def applied_to(self, trial: Trial) -> Iterator[Trial]:
        if trial.task in self.tasks:
            yield from self.attempts(trial)


class Catalogue(list[KnownError]):
    def add(
        self, name: str, explanation: str, tasks: tuple[str, ...], convention: bool = False
    ) -> Callable[[Attempts], Attempts]:
        def register(attempts: Attempts) -> Attempts:
            self.append(KnownError(name, explanation, tasks, convention, attempts))
            return attempts

        return register


class Explanation(NamedTuple):
    """Without a `cause`, `other_causes` fit but are not established, and `text` is at most a hint."""

    cause: str | None
    text: str | None
    is_convention: bool = False
    other_causes: tuple[str, ...] = ()
    is_certain: bool = True

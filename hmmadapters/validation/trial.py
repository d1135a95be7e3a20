"""A claim before a judge. An error turns one trial into another, which the claim might pass."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from .compare_numbers import Outcome, compare_posteriors, compare_score, compare_table
from .compare_paths import compare_path, compare_posterior_path
from .compare_trained import compare_trained
from .judge import Judge, judge_for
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

    def outcome(self) -> Outcome:
        task, claim, judge, tolerance = self.task, self.claim, self.judge, self.tolerance
        with np.errstate(all="ignore"):  # claims hold NaN, infinities and negative probabilities
            if task in SCORES:
                return compare_score(claim, getattr(judge, task), judge, tolerance)
            if task in TABLES:
                return compare_table(claim, getattr(judge, task), judge, tolerance, backward=task == "backward")
            return _COMPARISONS[task](claim, judge, tolerance)

    def claiming(self, claim: Any) -> "Trial":
        return replace(self, claim=claim)

    def answering(self, **answers: Any) -> "Trial":
        return replace(self, judge=self.judge.answering(**answers))

    def on(self, spec: ModelSpec, batch: Batch | None = None, n_steps: int | None = None) -> "Trial":
        """The same claim, about another model or other data."""
        old = self.judge
        use_engine = old.name == "engine" or old.length > _REFERENCE_ERRORS_UP_TO
        judge = judge_for(
            spec, old.batch if batch is None else batch, n_steps or old.n_steps, old.pseudocount, use_engine
        )
        return replace(self, judge=judge)


_COMPARISONS: dict[str, Any] = {
    "path": compare_path,
    "posterior_path": compare_posterior_path,
    "posteriors": compare_posteriors,
    "trained": compare_trained,
}

"""Right answers with a single tolerance each, for scripts and test vectors, which have no validator."""

from typing import Any

import numpy as np

import hmmreference

from ..validation import allowance
from .problem import Problem


def expected_answer(problem: Problem, task: str, precision: str) -> tuple[Any, float]:
    """For Viterbi, the best path's log probability. Trained rows that have no right answer are NaN."""
    chain, table = problem.chain, problem.log_emission_table()
    if task == "viterbi":
        return hmmreference.viterbi(chain, table).log_probability, _best_path_allowance(problem, precision)
    nats = allowance(problem.spec, problem.sequence, precision)
    if task == "log_likelihood":
        return hmmreference.log_likelihood(chain, table), nats
    # These are ratios of two sums, each the product of a forward and a backward value.
    tolerance = min(4 * nats, 0.25)
    return hmmreference.posteriors(chain, table) if task == "posteriors" else _trained(problem, precision), tolerance


def _best_path_allowance(problem: Problem, precision: str) -> float:
    """Two paths are compared, and either score may be off."""
    return 2 * allowance(problem.spec, problem.sequence, precision)


def _trained(problem: Problem, precision: str) -> dict[str, Any]:
    step = hmmreference.baum_welch_step(problem.chain, problem.emissions, [problem.observations])
    visits = hmmreference.posteriors(problem.chain, problem.log_emission_table())
    limits = np.finfo(precision)

    def where_used(rows: Any, counts: Any) -> Any:
        return np.where(counts.sum(axis=0) > limits.tiny / limits.eps, rows.T, np.nan).T

    exits = visits[:-1] if problem.ends is None else visits
    parts = {
        "start": step.chain.start,
        "transitions": where_used(step.chain.transitions, exits),
        "emissions": where_used(step.emissions, visits),
    }
    return parts if problem.ends is None else {**parts, "ends": where_used(step.chain.ends, exits)}

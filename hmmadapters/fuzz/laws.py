"""Checks that need no oracle: an implementation's answers must agree with each other."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from hmmreference import path_log_probability

from ..validation import allowance
from .problem import Problem

Decode: TypeAlias = Callable[[Problem], Any]


class BrokenLaw(AssertionError):
    """Two answers contradict each other."""


def check_laws(
    problem: Problem,
    *,
    viterbi: Decode | None = None,
    log_likelihood: Decode | None = None,
    posteriors: Decode | None = None,
    precision: str = "float64",
) -> None:
    """Hold the functions given to every law that involves only them. The sequence must be possible.

    Raises:
        BrokenLaw: naming the law and the problem.
    """
    __tracebackhide__ = True
    # Each law compares two answers, and either may be off.
    nats = 2 * allowance(problem.spec, problem.sequence, precision)
    order = np.roll(np.arange(problem.n_states), 1)
    twin = problem.relabelled(order)
    if twin.emissions is not None:
        twin = replace(twin, emissions=twin.emissions[:, ::-1], observations=twin.n_symbols - 1 - twin.observations)

    def require(law: str, excess: Any, slack: float) -> None:
        if not np.all(excess <= slack):  # NaN fails too
            raise BrokenLaw(f"{law}, but it is out by {np.max(excess):.6g} (rounding allows {slack:.2g}) on {problem}")

    if viterbi:
        score, relabelled = (
            path_log_probability(each.chain, each.log_emission_table(), viterbi(replace(each)))
            for each in (problem, twin)
        )
        require("Relabelling must not change the best path's score", abs(score - relabelled), nats)
    if log_likelihood:
        total, relabelled = (float(log_likelihood(replace(each))) for each in (problem, twin))
        require("Relabelling must not change the likelihood", abs(total - relabelled), nats)
        if problem.emissions is not None:
            require("The probability of a sequence is at most 1", total, nats)
        if viterbi:
            require("The likelihood is at least the probability of the Viterbi path", score - total, nats)
    if posteriors:
        table, reordered = (np.asarray(posteriors(replace(each)), float) for each in (problem, twin))
        require("The posteriors of a position sum to 1", abs(table.sum(axis=1) - 1), 2 * nats)
        require("Relabelling must only reorder the posteriors", abs(table[:, order] - reordered), 4 * nats)

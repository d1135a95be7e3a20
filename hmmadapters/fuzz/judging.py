"""Put one problem to a target, and its answer to the validator."""

import time
from typing import Any, NamedTuple

import numpy as np

from ..validation import DECIDABLE, Report, allowance, validate
from .calling import Misbehaved, Refused, Target
from .contract import CLAIMS, Contract
from .problem import Problem

_WORK_PER_TIMEOUT = 500_000  # a large problem gets the timeout once more for each of these
_MOST_REMEMBERED = 20_000  # work


class Failure(NamedTuple):
    problem: Problem
    kind: str  # how it went wrong, in a word or two
    message: str
    claim: Any = None  # the answer, if there was one to judge
    earlier: tuple[Problem, ...] = ()  # calls that a target which keeps state might have remembered

    def resembles(self, other: "Failure") -> bool:
        """A step along a missing edge is the clearest evidence there is, so shrinking does not trade it away."""
        return self.kind == other.kind and self._takes_missing_edge() >= other._takes_missing_edge()

    def _takes_missing_edge(self) -> bool:
        return self.kind == "forbidden" and not self.problem.transitions[self.claim[:-1], self.claim[1:]].all()


class Examiner:
    """`verdict` and `seconds` describe the last call."""

    def __init__(self, target: Target, contract: Contract, timeout: float) -> None:
        self.target, self.contract, self.timeout = target, contract, timeout
        self.verdict, self.seconds = "pass", 0.0
        self._remembered: dict[Any, Problem] = {}

    def failure(self, problem: Problem) -> Failure | None:
        keys = (), (problem.n_states,), (problem.n_states, problem.n_symbols), "last"
        earlier = tuple(dict.fromkeys(self._remembered[key] for key in keys if key in self._remembered))
        if problem.work <= _MOST_REMEMBERED:
            self._remembered = dict.fromkeys(keys, problem) | self._remembered | {"last": problem}
        failure = self._judge(problem)
        return failure and failure._replace(earlier=earlier)

    def is_repeatable(self, failure: Failure) -> bool:
        """Whether the target fails in just the same way after a fresh start, and then once more."""
        self.target.close()
        repeats = (self._judge(failure.problem) for _ in range(2))
        return all(
            again and (again.kind, repr(again.claim)) == (failure.kind, repr(failure.claim)) for again in repeats
        )

    def report(self, problem: Problem, claim: Any, *, explain: bool) -> Report:
        claims = {CLAIMS[self.contract.task]: claim}
        return validate(problem.spec, problem.sequence, precision=self.contract.precision, explain=explain, **claims)

    def _judge(self, problem: Problem) -> Failure | None:
        contract, began, self.verdict = self.contract, time.monotonic(), "pass"
        must_refuse = contract.impossible and contract.task != "log_likelihood" and not problem.is_possible()
        try:
            claim = self.target.ask(problem, self.timeout * (1 + problem.work // _WORK_PER_TIMEOUT))
        except Misbehaved as failure:
            if must_refuse and isinstance(failure, Refused):
                return None
            self.verdict = "fault"
            return Failure(problem, failure.kind, str(failure))
        finally:
            self.seconds = time.monotonic() - began
        if contract.task == "viterbi" and np.all((np.abs(claim) < 2**53) & (claim == claim.round())):
            claim = claim.astype(np.int64)
        (finding,) = self.report(problem, claim, explain=False).findings
        self.verdict = finding.verdict
        if finding.ok:
            return None
        if finding.kind == "value" and allowance(problem.spec, problem.sequence, contract.precision) > DECIDABLE:
            self.verdict = "undecided"
            return None
        return Failure(problem, finding.kind, finding.message, claim)

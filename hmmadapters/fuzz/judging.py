"""Put one problem to a target, and its answer to the validator."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..spec.sequences import encode
from ..validation import known_errors
from ..validation.choosing import judge_for
from ..validation.compare_numbers import Level
from ..validation.judge import Judge
from ..validation.reading import Reader
from ..validation.report import Finding
from ..validation.tolerances import DECIDABLE, Precision, Tolerance
from ..validation.trial import Trial
from ..validation.validator import CLAIMS as VALIDATED
from ..validation.validator import Checker
from . import tasks
from .calling import Misbehaved, Refused, Target
from .contract import BASIC_TASKS, CLAIMS, Contract
from .problem import AlignmentProblem, AnyProblem, Problem

_WORK_PER_TIMEOUT = 500_000  # a large problem gets the timeout once more for each of these
_MOST_REMEMBERED = 20_000  # work
_SLIGHT = 1e-3  # an error that a maintainer would dismiss
_PLAIN = 0.1  # and one that nobody would


@dataclass(frozen=True, eq=False)
class Failure:
    problem: AnyProblem
    kind: str  # how it went wrong, in a word or two
    message: str
    claim: Any = None  # the answer, if there was one to judge
    error: float = np.inf  # in nats for scores and paths, and otherwise in the answer's own units
    earlier: tuple[AnyProblem, ...] = ()  # calls that a target which keeps state might have remembered

    @cached_property
    def traits(self) -> frozenset[str]:
        return self.problem.traits() | ({"slight"} if self.error < _SLIGHT else set())

    @cached_property
    def is_everyday(self) -> bool:
        return self.problem.is_everyday()

    def resembles(self, other: "Failure") -> bool:
        """Whether it can stand for the other. Shrinking must not trade away the size of an error, nor its clarity."""
        if self.kind != other.kind or self.error < min(other.error / 2, _PLAIN):
            return False
        return self._takes_missing_edge() >= other._takes_missing_edge()

    def _takes_missing_edge(self) -> bool:
        transitions = getattr(self.problem, "transitions", None)
        if self.kind != "forbidden" or transitions is None or transitions.ndim != 2:
            return False
        return isinstance(self.claim, np.ndarray) and not transitions[self.claim[..., :-1], self.claim[..., 1:]].all()


def tolerance_of(single: Problem, precision: str) -> Tolerance:
    """With the judge of one sequence as its `truth`."""
    spec = single.spec
    batch = encode(single.sequence, spec.emissions)
    if single.start is not None and not single.is_varying:
        return Tolerance(Precision.named(precision), judge_for(spec, batch))
    chain = single.chain
    chain = replace(chain, logs=(chain.log_start, chain.log_steps(single.length), chain.log_ends))
    return Tolerance(Precision.named(precision), Judge(spec, batch, varying=[chain]))


def training_tolerance(problem: Problem, precision: str) -> Tolerance:
    """With the judge of one step, on all the sequences, as its `truth`."""
    spec, sequences = problem.spec, [each.sequence for each in problem.singles()]
    return Tolerance(Precision.named(precision), judge_for(spec, encode(sequences, spec.emissions), 1))


class Harness:
    """Calls a target and judges its answers. `verdict` and `seconds` describe the last call."""

    def __init__(self, target: Target, contract: Contract, timeout: float) -> None:
        self.target, self.contract, self.timeout = target, contract, timeout
        self.verdict, self.seconds = "pass", 0.0
        self._remembered: dict[Any, AnyProblem] = {}

    def failure(self, problem: AnyProblem) -> Failure | None:
        keys = (), (problem.n_states,), (problem.n_states, problem.n_symbols), "last"
        earlier = tuple(dict.fromkeys(self._remembered[key] for key in keys if key in self._remembered))
        if problem.work <= _MOST_REMEMBERED:
            self._remembered = dict.fromkeys(keys, problem) | self._remembered | {"last": problem}
        failure = self._ask(problem)
        return failure and replace(failure, earlier=earlier)

    def is_repeatable(self, failure: Failure) -> bool:
        """Whether the target fails in just the same way after a fresh start, and then once more."""
        self.target.close()
        repeats = (self._ask(failure.problem) for _ in range(2))
        return all(
            again and (again.kind, repr(again.claim)) == (failure.kind, repr(failure.claim)) for again in repeats
        )

    def judged(self, problem: AnyProblem, claim: Any, *, explain: bool, precision: str | None = None) -> Finding:
        """The first sequence that is wrong or, if none is, the least right."""
        task, precision = self.contract.task, precision or self.contract.precision
        if isinstance(problem, AlignmentProblem):
            return tasks.judge_alignment(claim, problem, local=task == "local_alignment")
        if task not in BASIC_TASKS and not problem.is_possible():
            return Finding(CLAIMS[task], "fault", "A sequence is impossible, so no such result exists.", "impossible")
        if task == "gradients":
            tolerances = [tolerance_of(each, precision) for each in problem.singles()]
            return tasks.judge_gradients(claim, problem, tolerances)
        findings = []
        for index, (part, tolerance) in enumerate(self._parts(problem, claim, precision)):
            finding = self._judged_part(problem, part, tolerance, explain)
            if isinstance(claim, list):
                finding = replace(finding, message=f"Sequence {index}: {finding.message}", sequence=index)
            if finding.verdict in ("fault", "convention"):
                return finding
            findings.append(finding)
        return min(findings, key=lambda each: (each.ok, each.verdict == "pass"))

    def is_reproduced(self, failure: Failure, cause: str) -> bool | None:
        """Whether a known error gives this answer. None if that cannot be told."""
        if not isinstance(failure.problem, Problem) or self.contract.task not in BASIC_TASKS or failure.claim is None:
            return None
        (task, read), results = VALIDATED[CLAIMS[self.contract.task]], set()
        for part, tolerance in self._parts(failure.problem, failure.claim, self.contract.precision):
            judge = tolerance.truth
            trial = Trial(task, read(_reader(judge), part), judge, tolerance, judge.spec)
            results.add(known_errors.reproduces(trial, cause))
        return None if None in results else any(results)

    def _parts(self, problem: Problem, claim: Any, precision: str) -> list[tuple[Any, Tolerance]]:
        """The answer for each sequence. Training has one answer for them all."""
        if self.contract.task == "baum_welch":
            return [(claim, training_tolerance(problem, precision))]
        tolerances = [tolerance_of(each, precision) for each in problem.singles()]
        return list(zip(claim if isinstance(claim, list) else [claim], tolerances, strict=True))

    def _judged_part(self, problem: Problem, claim: Any, tolerance: Tolerance, explain: bool) -> Finding:
        task, judge = self.contract.task, tolerance.truth
        if problem.n_paths is not None:
            return (tasks.judge_k_best if task == "k_best" else tasks.judge_samples)(claim, problem.n_paths, tolerance)
        if task == "log_likelihood" and not explain and np.size(claim) == 1 and tolerance.allowance > DECIDABLE:
            # The validator would look for a known error behind the drift, which here could change nothing.
            outcome = Trial(task, _reader(judge).score(claim), judge, tolerance, judge.spec).compare()
            if outcome.level == Level.DRIFTS:
                return Finding(task, "inconclusive" if outcome.error > 1 else "precision loss", outcome.message)
        finding = Checker(judge, _reader(judge), tolerance.precision, None, explain).finding(CLAIMS[task], claim)
        is_undecided = finding.kind == "value" and tolerance.allowance > DECIDABLE
        return replace(finding, verdict="inconclusive") if is_undecided else finding

    def _ask(self, problem: AnyProblem) -> Failure | None:
        contract, began, self.verdict = self.contract, time.monotonic(), "pass"
        try:
            claim = self.target.ask(problem, self.timeout * (1 + problem.work // _WORK_PER_TIMEOUT))
        except Misbehaved as failure:
            may_refuse = contract.impossible and contract.task != "log_likelihood" and isinstance(problem, Problem)
            if may_refuse and isinstance(failure, Refused) and not problem.is_possible():  # type: ignore[union-attr]
                return None
            self.verdict = "fault"
            return Failure(problem, failure.kind, str(failure))
        finally:
            self.seconds = time.monotonic() - began
        if CLAIMS[contract.task] in ("path", "paths", "alignment"):
            claim = list(map(_whole, claim)) if isinstance(claim, list) else _whole(claim)
        finding = self.judged(problem, claim, explain=False)
        self.verdict = finding.verdict
        if finding.ok or finding.verdict == "inconclusive":
            return None
        error = np.inf if finding.error is None else finding.error
        return Failure(problem, finding.kind, finding.message, claim, error)


def _reader(judge: Judge) -> Reader:
    return Reader(judge.spec, judge.length, None, may_be_typed=False)


def _whole(values: Any) -> Any:
    return values.astype(np.int64) if np.all((np.abs(values) < 2**53) & (values == values.round())) else values

"""Run a target through the scheduled and the random problems, then shrink and explain each failure."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from .. import validation
from . import shrinking
from .calling import Subject
from .cases.schedule import Schedule
from .findings import Finding, Outcome
from .judging import Examiner, Failure
from .problem import Problem
from .strategies import random_problems

RANDOM_CASES = 200
_HOPELESS = 20  # a target that fails all of its first so many cases is not searched further
_SHORT = 300  # positions. Once there is a fault to mend, longer cases can wait.
_PATIENCE = 8.0  # seconds. A target that needs more for a long sequence is spared longer ones.
_SECOND_LOOK = 15.0  # seconds spent on looking for further faults, which only a slow target uses up
_LONG = 2000  # positions
_WITNESSES, _MOST_WITNESS_WORK = 3, 6000


def search(
    examiner: Examiner, outcome: Outcome, *, cases: int, max_findings: int, keep_going: bool, shrink: bool
) -> None:
    """Fill in the outcome."""
    shrunk: dict[str, Failure] = {}
    witnesses: dict[str, list[Failure]] = defaultdict(list)
    too_long, has_passed, deadline = None, False, math.inf

    def problems() -> Iterator[Problem]:
        schedule = Schedule(outcome.contract, outcome.seed)
        yield from (each for each in schedule.short() if keep_going or not shrunk or each.length <= _SHORT)
        for stage in islice(random_problems(outcome.contract, outcome.seed), cases), schedule.long():
            while (keep_going or not shrunk) and (problem := next(stage, None)):
                yield problem

    for problem in problems():
        if not keep_going and time.monotonic() > deadline:
            break
        if too_long and problem.length > too_long:
            outcome.skipped += 1
            continue
        failure = examiner.failure(problem)
        outcome.count(problem, examiner.verdict)
        if problem.length >= _LONG and examiner.seconds > _PATIENCE:
            too_long = problem.length
        if failure is None:
            has_passed = True
            continue
        if problem.work <= _MOST_WITNESS_WORK:
            kept = sorted([*witnesses[failure.kind], failure], key=lambda each: -each.problem.work)
            witnesses[failure.kind] = kept[:_WITNESSES]
        if failure.kind not in shrunk:
            shrunk[failure.kind] = _shrunk(failure, examiner) if shrink else failure
            deadline = min(deadline, time.monotonic() + _SECOND_LOOK)
        # Every further hang would cost a whole timeout.
        if failure.kind == "hang" or len(shrunk) == max_findings or (outcome.cases >= _HOPELESS and not has_passed):
            break
    for kind, failure in shrunk.items():
        outcome.findings.append(explained(failure, witnesses[kind], examiner, outcome.subject, outcome.seed))


def _shrunk(failure: Failure, examiner: Examiner) -> Failure:
    smallest, has_hung = failure, failure.kind == "hang"

    def fails(candidate: Problem) -> bool:
        nonlocal smallest, has_hung
        if has_hung or (found := examiner.failure(candidate)) is None:
            return False
        has_hung = found.kind == "hang"
        if found.resembles(failure):
            smallest = found
        return smallest is found

    shrinking.shrink(failure.problem, fails, examiner.contract)
    return smallest


_MOST_WORK_TO_REPEAT = 500_000


def explained(
    failure: Failure, witnesses: Sequence[Failure], examiner: Examiner, subject: Subject, seed: int
) -> Finding:
    """`witnesses` are other failures of the same kind."""
    problem, message, report = failure.problem, failure.message, None
    if failure.claim is not None:
        report = examiner.report(problem, failure.claim, explain=True)
        first = report.findings[0]
        others = (examiner.report(each.problem, each.claim, explain=True).findings[0] for each in witnesses)
        message = str(_confirmed(first, list(others)) if first.cause or first.other_causes else first)
    is_costly = failure.kind == "hang" or problem.work > _MOST_WORK_TO_REPEAT
    if not (is_repeatable := is_costly or examiner.is_repeatable(failure)):
        message += "\nAsked again, it answered differently: it keeps state between calls, or is random."
    context = (
        failure.earlier,
        tuple(each.problem for each in witnesses),
        is_repeatable,
        subject,
        examiner.contract,
        seed,
    )
    return Finding(failure.kind, message, problem, failure.claim, report, *context)


def _confirmed(finding: validation.Finding, others: list[validation.Finding]) -> validation.Finding:
    """On a shrunk case many known errors give the same answer by chance. Keep those that explain the others too."""
    named = [finding.cause, *finding.other_causes]
    causes = [cause for cause in named if cause and all(cause in (each.cause, *each.other_causes) for each in others)]
    if source := next((each for each in (finding, *others) if each.cause in causes), None):
        return replace(
            finding, verdict=source.verdict, cause=source.cause, explanation=source.explanation, other_causes=()
        )
    return replace(finding, verdict="fault", cause=None, explanation=None, other_causes=tuple(causes))

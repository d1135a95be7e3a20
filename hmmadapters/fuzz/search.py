"""Run a target through the schedule and the drawn problems, and shrink each new kind of failure."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from . import shrinking
from .cases.drawn import drawn_problems
from .cases.schedule import Schedule
from .explaining import explained
from .findings import Outcome
from .judging import Examiner, Failure
from .problem import Problem

DRAWN_CASES = 200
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
        for stage in islice(drawn_problems(outcome.contract, outcome.seed), cases), schedule.long():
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

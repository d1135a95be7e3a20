"""Run a target through the schedule and the drawn problems, and shrink each new kind of failure."""

from collections.abc import Iterator
from itertools import chain, islice

from .calling import Target
from .cases.drawn import drawn_problems
from .cases.schedule import Schedule
from .contract import Contract
from .findings import Finding, Outcome, Subject
from .judging import Examiner, Failure
from .problem import Problem
from .shrinking import shrink

DRAWN_CASES = 200
_MOST_FINDINGS = 5
_LONG = 1500  # positions
_PATIENCE = 8.0  # seconds. A target that needs more for a long sequence is spared longer ones.


def search(
    target: Target, subject: Subject, contract: Contract, *, seed: int, cases: int, timeout: float, keep_going: bool
) -> Outcome:
    examiner, outcome = Examiner(target, contract, timeout), Outcome(subject, contract, seed)
    too_long = None
    for problem in _problems(contract, seed, cases):
        is_long = problem.length > _LONG
        if is_long and outcome.findings and not keep_going:
            break
        if too_long and problem.length > too_long:
            outcome.skipped += 1
            continue
        losses, undecided = examiner.precision_losses, examiner.undecided
        failure = examiner.failure(problem)
        outcome.count(problem, examiner.precision_losses - losses, examiner.undecided - undecided)
        if is_long and examiner.seconds > _PATIENCE:
            too_long = problem.length
        if failure and failure.kind not in [finding.kind for finding in outcome.findings]:
            outcome.findings.append(explained(*_shrunk(problem, failure, examiner), examiner, subject, seed))
            # Every further hang would cost a whole timeout.
            if failure.kind == "hang" or len(outcome.findings) == _MOST_FINDINGS:
                break
        if outcome.findings and outcome.cases >= 20 and not outcome.passed and not keep_going:
            break
        outcome.passed += failure is None
    return outcome


def explained(problem: Problem, failure: Failure, examiner: Examiner, subject: Subject, seed: int) -> Finding:
    report = None if failure.claim is None else examiner.report(problem, failure.claim, explain=True)
    message = failure.message if report is None else str(report.findings[0])
    # Asking again would cost a timeout, or a long run.
    is_repeatable = failure.kind == "hang" or problem.length > _LONG or examiner.is_repeatable(problem, failure)
    if not is_repeatable:
        message += "\nAsked again, it answered differently: it keeps state between calls, or is random."
    context = failure.earlier, is_repeatable, subject, examiner.contract, seed
    return Finding(failure.kind, message, problem, failure.claim, report, *context)


def _problems(contract: Contract, seed: int, cases: int) -> Iterator[Problem]:
    """The long ones come last, since they cost most."""
    schedule = Schedule(contract, seed)
    return chain(schedule.short(), islice(drawn_problems(contract, seed), cases), schedule.long())


def _shrunk(problem: Problem, failure: Failure, examiner: Examiner) -> tuple[Problem, Failure]:
    latest, has_hung = failure, failure.kind == "hang"

    def fails(candidate: Problem) -> bool:
        nonlocal latest, has_hung
        if has_hung or (found := examiner.failure(candidate)) is None:
            return False
        has_hung = found.kind == "hang"
        if found.kind == failure.kind:
            latest = found
        return found.kind == failure.kind

    smallest = shrink(problem, fails, examiner.contract)
    return smallest, latest

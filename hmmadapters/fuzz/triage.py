"""Sort a search's failures into distinct faults, and shrink, explain and rank those.

Two failures are one fault if they are wrong in the same way, and one has all the traits of the other: a fault that
needs only zeros also shows on a long sequence with zeros. An established cause overrules that, since a failure that it
does not reproduce has another.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from .. import validation
from . import shrinking
from .findings import Finding, Outcome
from .judging import Failure, Harness
from .problem import AnyProblem

_WITNESSES, _MOST_WITNESS_WORK = 3, 6000
_MOST_WORK_TO_REPEAT = 500_000
_FLOAT32 = "Every such failure is within float32's rounding. If the target computes in float32, declare that precision."

Group = list[Failure]  # of one kind, with the same traits; the smallest first


class Failures:
    """The few of each group that are of use: the smallest, some witnesses to a cause, and the worst everyday one."""

    def __init__(self) -> None:
        self.groups: dict[str, dict[frozenset[str], Group]] = defaultdict(dict)

    def add(self, failure: Failure) -> None:
        group = [*self.groups[failure.kind].get(failure.traits, ()), failure]
        group.sort(key=lambda each: each.problem.work)
        kept = [group[0], *_witnesses(group), _worst_everyday(group)]
        self.groups[failure.kind][failure.traits] = [each for each in group if each in kept]

    def __len__(self) -> int:
        """How many faults they seem to be, before any is explained."""
        return sum(not any(other < traits for other in kind) for kind in self.groups.values() for traits in kind)


def findings_from(failures: Failures, harness: Harness, outcome: Outcome, deadline: float) -> list[Finding]:
    """Those that everyday models reach come first, the worst of them at the top. Shrinking stops at the deadline."""
    findings: list[Finding] = []
    for groups in failures.groups.values():
        findings += _of_one_kind(list(groups.values()), harness, outcome, deadline)
    return sorted(findings, key=_rank)


def _rank(finding: Finding) -> tuple[bool, bool, float]:
    """An answer that looks right is worse than one that plainly is not."""
    is_silent = finding.kind in ("value", "forbidden")
    return finding.everyday is None, not is_silent, -(finding.everyday or finding).error


def _of_one_kind(groups: list[Group], harness: Harness, outcome: Outcome, deadline: float) -> list[Finding]:
    groups.sort(key=lambda group: ("slight" in group[0].traits, len(group[0].traits), group[0].problem.work))
    faults: list[tuple[Finding, list[Failure]]] = []

    def is_new(failure: Failure) -> bool:
        return not any(_covers(finding, members[0], failure, harness) for finding, members in faults)

    for group in groups:
        if home := next((m for f, m in faults if any(_covers(f, m[0], each, harness) for each in group)), None):
            home += group
            continue
        alike = [each for other in groups if other[0].traits >= group[0].traits for each in other]
        witnesses = _witnesses(group if len(group) > _WITNESSES or faults else alike)
        witnesses = witnesses or [each for each in group[:1] if each.problem.work <= 10 * _MOST_WITNESS_WORK]
        finding = explained(_shrunk(group[0], harness, is_new, deadline), witnesses, harness, outcome)
        if home := next((m for f, m in faults if f.cause and f.cause == finding.cause), None):
            home += group
        else:
            faults.append((finding, list(group)))
    return [_completed(finding, members, harness) for finding, members in faults]


def _covers(finding: Finding, first: Failure, failure: Failure, harness: Harness) -> bool:
    if finding.cause and (is_reproduced := harness.is_reproduced(failure, finding.cause)) is not None:
        return is_reproduced or failure.traits - {"slight"} <= first.traits
    return first.traits <= failure.traits


def _witnesses(failures: Sequence[Failure]) -> list[Failure]:
    """The largest that are still quick to explain."""
    small = (each for each in failures if each.problem.work <= _MOST_WITNESS_WORK)
    return sorted(small, key=lambda each: -each.problem.work)[:_WITNESSES]


def _worst_everyday(failures: Sequence[Failure]) -> Failure | None:
    everyday = (each for each in failures if each.is_everyday)
    return max(everyday, key=lambda each: (each.error, -each.problem.work), default=None)


def _shrunk(failure: Failure, harness: Harness, is_new: Callable[[Failure], bool], deadline: float) -> Failure:
    """It may not gain a trait, nor turn into a fault that is known already."""
    smallest, has_hung = failure, failure.kind == "hang"

    def fails(candidate: AnyProblem) -> bool:
        nonlocal smallest, has_hung
        if has_hung or time.monotonic() > deadline or not candidate.traits() <= failure.traits:
            return False
        if (found := harness.failure(candidate)) is None:
            return False
        has_hung = found.kind == "hang"
        if found.resembles(failure) and is_new(found):
            smallest = found
        return smallest is found

    if time.monotonic() < deadline:
        shrinking.shrink(failure.problem, fails, harness.contract)
    return smallest


def _completed(finding: Finding, members: Sequence[Failure], harness: Harness) -> Finding:
    """With its worst everyday case, and with a hint if float32 would excuse all of it."""
    if (worst := _worst_everyday(members)) is not None:
        parts = {"message": worst.message, "problem": worst.problem, "claim": worst.claim, "error": worst.error}
        finding = replace(finding, everyday=replace(finding, report=None, witnesses=(), **parts))
    if finding.kind == "value" and not finding.cause and harness.contract.precision == "float64":
        shown = Failure(finding.problem, finding.kind, finding.message, finding.claim, finding.error)
        if all(_fits_float32(each, harness) for each in (shown, *members) if each is shown or each.is_everyday):
            finding = replace(finding, message=f"{finding.message}\n  Hint: {_FLOAT32}")
    return finding


def _fits_float32(failure: Failure, harness: Harness) -> bool:
    verdict = harness.judged(failure.problem, failure.claim, explain=False, precision="float32")
    return verdict.ok or (verdict.verdict == "inconclusive" and failure.error < 1)


def explained(failure: Failure, witnesses: Sequence[Failure], harness: Harness, outcome: Outcome) -> Finding:
    """`witnesses` are other failures of the same kind. A cause is named only where they bear it out."""
    problem, message, report, cause = failure.problem, failure.message, None, None
    if failure.claim is not None:
        first = harness.judged(problem, failure.claim, explain=True)
        report = validation.Report((first,), "reference")
        if first.cause or first.other_causes:
            first = _confirmed(first, [harness.judged(each.problem, each.claim, explain=True) for each in witnesses])
        message, cause = str(first), first.cause
    is_exempt = failure.kind == "hang" or problem.work > _MOST_WORK_TO_REPEAT or outcome.contract.task == "sample_paths"
    if not (is_repeatable := is_exempt or harness.is_repeatable(failure)):
        message += "\nAsked again, it answered differently: it keeps state between calls, or is random."
    return Finding(
        kind=failure.kind,
        message=message,
        problem=problem,
        claim=failure.claim,
        report=report,
        earlier=failure.earlier,
        witnesses=tuple(each.problem for each in witnesses),
        is_repeatable=is_repeatable,
        subject=outcome.subject,
        contract=outcome.contract,
        seed=outcome.seed,
        error=failure.error,
        cause=cause,
    )


def _confirmed(finding: validation.Finding, others: list[validation.Finding]) -> validation.Finding:
    """On a shrunk case many known errors give the same answer by chance. Keep those that explain the others too."""
    named = [finding.cause, *finding.other_causes]
    causes = [cause for cause in named if cause and all(cause in (each.cause, *each.other_causes) for each in others)]
    if source := next((each for each in (finding, *others) if each.cause in causes), None):
        return replace(
            finding, verdict=source.verdict, cause=source.cause, explanation=source.explanation, other_causes=()
        )
    return replace(finding, verdict="fault", cause=None, explanation=None, other_causes=tuple(causes))

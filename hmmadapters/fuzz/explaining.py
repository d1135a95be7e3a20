"""Turn a failure into a finding, with a cause only where the evidence holds."""

from collections.abc import Sequence
from dataclasses import replace

from .. import validation
from .findings import Finding
from .judging import Examiner, Failure
from .subjects import Subject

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
    """On a shrunk case many slips give the same answer by chance. Keep those that explain the others too."""
    named = [finding.cause, *finding.other_causes]
    causes = [cause for cause in named if cause and all(cause in (each.cause, *each.other_causes) for each in others)]
    if source := next((each for each in (finding, *others) if each.cause in causes), None):
        return replace(
            finding, verdict=source.verdict, cause=source.cause, explanation=source.explanation, other_causes=()
        )
    return replace(finding, verdict="fault", cause=None, explanation=None, other_causes=tuple(causes))

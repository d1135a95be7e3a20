"""Run a target through the scheduled and the random problems, and keep what fails."""

import math
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..core.progress import Report
from .cases import Schedule
from .cases.pairs import random_pairs, scheduled_pairs
from .contract import Contract
from .findings import Outcome
from .judging import Harness
from .problem import AnyProblem
from .strategies import random_problems
from .triage import Failures, findings_from

RANDOM_CASES = 200
_HOPELESS = 20  # a target that fails all of its first so many cases is not searched further
_PATIENCE = 8.0  # seconds. A target that needs more for a long sequence is spared longer ones.
_SECOND_LOOK = 15.0  # seconds spent on looking for further faults, which only a slow target uses up
_LONG = 2000  # positions
_SHRINKING_SHARE = 0.25  # of a time budget, kept back once there is something to shrink


class Settings(NamedTuple):
    cases: int
    max_findings: int
    keep_going: bool
    shrink: bool
    budget: float  # seconds


def search(harness: Harness, outcome: Outcome, settings: Settings, report: Report) -> None:
    """Fill in the outcome."""
    failures, too_long, has_passed = Failures(), math.inf, False
    end = deadline = time.monotonic() + settings.budget
    scheduled, *later = _stages(outcome.contract, outcome.seed, settings.cases)

    def problems() -> Iterator[AnyProblem]:
        yield from scheduled
        for stage in map(iter, later):
            while (settings.keep_going or not failures) and (problem := next(stage, None)):
                yield problem

    for problem in problems():
        if time.monotonic() > deadline and outcome.cases:
            outcome.is_out_of_time = True
            break
        if problem.length > too_long:
            outcome.skipped += 1
            continue
        report(f"{len(failures)} kinds of failure; trying {problem.describe_size()}", outcome.cases, None)
        failure = harness.failure(problem)
        outcome.count(problem, harness.verdict)
        if problem.length >= _LONG and harness.seconds > _PATIENCE:
            too_long = problem.length
        if failure is None:
            has_passed = True
            continue
        if not failures:
            deadline -= _SHRINKING_SHARE * settings.budget if settings.budget < math.inf else 0
            deadline = deadline if settings.keep_going else min(deadline, time.monotonic() + _SECOND_LOOK)
        failures.add(failure)
        is_hopeless = outcome.cases >= _HOPELESS and not has_passed
        if failure.kind == "hang" or is_hopeless or len(failures) >= settings.max_findings:  # a hang costs a timeout
            break
    report("Shrinking and explaining", outcome.cases, None)
    found = findings_from(failures, harness, outcome, end if settings.shrink else -math.inf)
    outcome.findings = found[: settings.max_findings]


def _stages(contract: Contract, seed: int, cases: int) -> list[Iterable[AnyProblem]]:
    """Once there is a fault to mend, all but the first can wait."""
    if contract.is_alignment:
        rng = np.random.default_rng(seed)
        pairs = scheduled_pairs(contract, rng), islice(random_pairs(contract, rng), cases)
        return [filter(contract.admits, each) for each in pairs]
    schedule = Schedule(contract, seed)
    return [schedule.short(), islice(random_problems(contract, seed), cases), schedule.long()]

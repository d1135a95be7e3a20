"""The entry points: search for faults, replay one that was saved, and export test vectors."""

import json
import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from ..core.errors import InputError, InvalidFile, check_count
from ..core.progress import Progress, reporting
from ..formats.files import FilePath, reading, write_lines
from . import targets
from .calling import Function, Subject, Target, subject_of_function
from .contract import Contract
from .findings import DecoderFault, Outcome
from .judging import Harness
from .problem import AnyProblem
from .process import Program, subject_of_command
from .search import RANDOM_CASES, Settings, search
from .triage import explained

# A function, a command as a list of arguments, or the name of a ready target.
Decoder: TypeAlias = Callable[[Any], Any] | Sequence[str | os.PathLike[str]] | str

FUNCTION_TIMEOUT, PROGRAM_TIMEOUT = 30.0, 10.0


def find_faults(
    decode: Decoder,
    task: str = "viterbi",
    precision: str | None = None,
    seed: int = 0,
    *,
    cases: int = RANDOM_CASES,
    timeout: float | None = None,
    max_findings: int = 5,
    keep_going: bool = False,
    shrink: bool = True,
    save: FilePath | None = None,
    budget: float | None = None,
    progress: Progress = False,
    **supports: Any,
) -> Outcome:
    """Search for inputs on which `decode(problem)` is wrong, and shrink one for each distinct fault.

    Args:
        decode: a function, a command as a list of arguments, or the name of a ready target.
        task: "viterbi", "log_likelihood", "posteriors", "baum_welch", "gradients", "k_best", "sample_paths",
            "global_alignment" or "local_alignment".
        precision: the arithmetic that the target uses, "float64" (the default) or "float32".
        cases: how many problems Hypothesis draws, on top of the fixed schedule.
        timeout: seconds for a small problem, after which the target counts as hung. Large ones get more.
        max_findings: stop at this many distinct faults.
        keep_going: go on to the random and the long problems although a fault has been found.
        shrink: with False, a finding keeps the problem on which it was first seen.
        save: a folder for each finding's case and script.
        budget: seconds for the whole search. A call that has begun is still given its timeout.
        progress: True draws a bar on standard error, and a function is told of each case.
        **supports: the other fields of `Contract`, such as `max_states=255`, `zeros=False` or `batch=True`.
    """
    check_count("seed", seed, minimum=0)
    check_count("max_findings", max_findings)
    check_count("cases", cases, minimum=0)
    if budget is not None and not budget > 0:
        raise InputError(f"budget must be a positive number of seconds, not {budget!r}")
    declared = targets.declarations(decode, task) if isinstance(decode, str) else {}
    contract = Contract(task, **{**declared, **({} if precision is None else {"precision": precision}), **supports})
    with _opened(decode, contract, timeout) as (target, subject, seconds), reporting(progress) as report:
        outcome = Outcome(subject, contract, seed)
        harness = Harness(target, contract, seconds)
        search(harness, outcome, Settings(cases, max_findings, keep_going, shrink, budget or math.inf), report)
    if save is not None:
        outcome.saved = [finding.save(save) for finding in outcome.findings]
    return outcome


def check_decoder(
    decode: Decoder, task: str = "viterbi", precision: str | None = None, seed: int = 0, **options: Any
) -> Outcome:
    """`find_faults`, for a test.

    Raises:
        DecoderFault: an AssertionError that explains each finding.
    """
    __tracebackhide__ = True
    if not (outcome := find_faults(decode, task, precision, seed, **options)):
        raise DecoderFault(outcome)
    return outcome


def replay(path: FilePath, decode: Decoder, *, timeout: float | None = None) -> Outcome:
    """Put a saved finding to a target again. The file never says what to run."""
    problem, earlier, witnesses, contract, seed = _read_finding(path)
    with _opened(decode, contract, timeout) as (target, subject, seconds):
        harness, outcome = Harness(target, contract, seconds), Outcome(subject, contract, seed)
        for each in earlier:
            harness.failure(each)
        failure = harness.failure(problem)
        outcome.count(problem, harness.verdict)
        if failure:
            others = map(harness.failure, () if failure.claim is None else witnesses)
            alike = [each for each in others if each and each.kind == failure.kind]
            finding = explained(failure, alike, harness, outcome)
            outcome.findings.append(replace(finding, everyday=finding if failure.is_everyday else None))
    return outcome


def _read_finding(path: FilePath) -> tuple[AnyProblem, list[AnyProblem], list[AnyProblem], Contract, int]:
    with reading(path) as text:
        try:
            case = json.load(text)
            notes = case["fuzz"]
            contract = Contract(**notes["contract"])
            read = contract.problem_type.from_fields
            earlier, witnesses = ([read(each) for each in notes.get(key, ())] for key in ("earlier", "witnesses"))
            return read(case), earlier, witnesses, contract, int(notes["seed"])
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, RecursionError):
            raise InvalidFile("this is not a finding that the fuzzer saved") from None


@contextmanager
def _opened(decode: Decoder, contract: Contract, timeout: float | None) -> Iterator[tuple[Target, Subject, float]]:
    if timeout is not None and not 0 < timeout < 10**6:
        raise InputError(f"timeout must be a positive number of seconds, below a million, not {timeout!r}")
    if isinstance(decode, str):
        function, subject = targets.load(decode, contract)
        yield Function(function, contract.task), subject, timeout or targets.TIMEOUT
    elif callable(decode):
        yield Function(decode, contract.task), subject_of_function(decode), timeout or FUNCTION_TIMEOUT
    elif isinstance(decode, Sequence) and decode:
        command = [os.fspath(argument) for argument in decode]
        with closing(Program(command, contract)) as program:
            yield program, subject_of_command(command, contract.task, contract.precision), timeout or PROGRAM_TIMEOUT
    else:
        raise InputError(f"a target is a function, a command as a list, or a ready target's name, not {decode!r}")


def export_vectors(path: FilePath) -> None:
    """Write them as JSON lines, in the form that docs/reference/fuzz-protocol.md describes."""
    with reading(Path(__file__).with_name("vectors.jsonl.xz")) as frozen:
        lines = frozen.readlines()
    write_lines(path, lines)

"""What a search found: as text, as files to replay, and as JUnit XML."""

import hashlib
import json
import math
import re
import shlex
import textwrap
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ..display.text import counted
from ..formats.files import FilePath, write_lines
from ..validation import Report, case_file
from .calling import Subject
from .contract import CLAIMS, Contract
from .problem import AnyProblem, abridged, plain
from .scripts import printable, script

_LONGEST_PRINTED_SCRIPT = 6000  # characters


@dataclass(frozen=True, eq=False)
class Finding:
    """One kind of failure, on the simplest problem that shows it."""

    kind: str
    message: str
    problem: AnyProblem
    claim: Any  # the target's answer, or None if it gave none that could be judged
    report: Report | None = field(repr=False)
    earlier: tuple[AnyProblem, ...] = field(repr=False)  # calls before it, in case the target keeps state
    witnesses: tuple[AnyProblem, ...] = field(repr=False)  # larger ones that fail alike, and tell causes apart
    is_repeatable: bool
    subject: Subject = field(repr=False)
    contract: Contract = field(repr=False)
    seed: int
    error: float = math.inf  # in nats for scores and paths, and otherwise in the answer's own units
    cause: str | None = None
    everyday: "Finding | None" = field(default=None, repr=False)  # its worst case on a model with no extreme weight

    def script(self) -> str:
        """A program that shows the failure without hmmadapters."""
        earlier = () if self.is_repeatable else self.earlier
        return script(self.problem, earlier, self.contract, self.subject, self.message)

    def as_case(self) -> dict[str, Any]:
        """What `hmmadapters fuzz --replay` reads and, for one sequence of a plain model, `hmmadapters validate`."""
        claim = {} if self.claim is None else {CLAIMS[self.contract.task]: plain(self.claim)}
        notes = {"kind": self.kind, "message": self.message, "target": self.subject.name, "seed": self.seed}
        earlier, witnesses = ([plain(each.given()) for each in others] for others in (self.earlier, self.witnesses))
        replay = {"contract": asdict(self.contract), "earlier": earlier, "witnesses": witnesses}
        header = {"format": case_file.FORMAT, "version": 1, "precision": self.contract.precision, "exact": True}
        return {**header, **plain(self.problem.given()), **claim, "fuzz": {**notes, **replay}}

    def save(self, folder: FilePath) -> Path:
        """Write the case as JSON, and its script beside it. Returns the path of the case."""
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in self.as_case().items())
        case = "{\n" + ",\n".join(lines) + "\n}\n"
        name = re.sub(r"\W+", "-", f"{self.contract.task} {self.kind[:40]}", flags=re.ASCII)
        path = Path(folder, f"{name}-{hashlib.sha256(case.encode()).hexdigest()[:8]}.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_lines(path, [case])
        write_lines(path.with_suffix(".py"), [self.script()])
        if self.everyday and self._has_other_everyday_case():
            write_lines(path.with_name(f"{path.stem}-everyday.py"), [self.everyday.script()])
        return path

    def _has_other_everyday_case(self) -> bool:
        return self.everyday is not None and (self.everyday.error > 2 * self.error or not self.problem.is_everyday())

    def __str__(self) -> str:
        if self.everyday is None:
            return f"{self._described(self.kind)}\n  Only extreme weights were seen to cause it."
        if not self._has_other_everyday_case():
            return f"{self._described(self.kind)}\n  This is an everyday model."
        unit = " nats" * (CLAIMS[self.contract.task] in ("path", "log_likelihood") or self.contract.task == "k_best")
        size = f" is off by {self.everyday.error:,.3g}{unit}" if self.everyday.error < math.inf else ""
        worst = self.everyday._described(f"The worst everyday case{size}")
        return f"{self._described(self.kind)}\n{textwrap.indent(worst, '  ')}"

    def _described(self, title: str) -> str:
        arrays = [f"{name:15} {abridged(values)}" for name, values in self.problem.given().items()]
        answer = self.claim if isinstance(self.claim, dict) else {} if self.claim is None else {"": self.claim}
        arrays += [f"{'answer':15} {name}{' ' * bool(name)}{abridged(values)}" for name, values in answer.items()]
        body = textwrap.indent("\n".join([printable(self.message), *arrays]), "  ")
        return f"{title}, on {self.problem.describe_size()}\n{body}"


@dataclass
class Outcome:
    """A whole search. It is true, and `ok`, if nothing was found."""

    subject: Subject
    contract: Contract
    seed: int
    findings: list[Finding] = field(default_factory=list)
    saved: list[Path] = field(default_factory=list)  # the findings' files, if they were saved
    cases: int = 0
    precision_losses: int = 0  # answers that were off by no more than rounding can explain
    undecided: int = 0  # wrong values on cases where rounding alone could have been as bad
    skipped: int = 0  # long cases left out because the target was slow
    most_states: int = 0
    longest: int = 0
    is_out_of_time: bool = False  # whether the clock ended the search

    @property
    def ok(self) -> bool:
        return not self.findings

    def __bool__(self) -> bool:
        return self.ok

    def count(self, problem: AnyProblem, verdict: str) -> None:
        self.cases += 1
        self.precision_losses += verdict == "precision loss"
        self.undecided += verdict == "inconclusive"
        self.most_states, self.longest = max(self.most_states, problem.n_states), max(self.longest, problem.length)

    def summary(self) -> str:
        verdict = counted(len(self.findings), "distinct fault") if self.findings else "no fault"
        states = f"{self.most_states:,} states and " if self.most_states else ""
        notes = {
            "showed precision loss": self.precision_losses,
            f"were beyond what {self.contract.precision} can decide": self.undecided,
            "long ones were skipped, as the target is slow": self.skipped,
        }
        return (
            f"{printable(self.subject.name)}, {self.contract.task} in {self.contract.precision}, seed {self.seed}: "
            f"{verdict} in {counted(self.cases, 'case')} of up to {states}{self.longest:,} positions"
            + "".join(f"; {n:,} {words}" for words, n in notes.items() if n)
            + ("; time ran out before the rest." if self.is_out_of_time else ".")
        )

    def describe(self, index: int) -> str:
        """One finding, how to replay it, and its script."""
        finding, lines = self.findings[index], []
        if self.saved:
            path = str(self.saved[index])
            command = shlex.join(["hmmadapters", "fuzz", "--replay", path, *self.subject.arguments])
            replay = command if self.subject.arguments else f"ha.fuzz.replay({path!r}, decode)"
            lines += [f"  Replay: {printable(replay)}", f"  Script: {Path(path).with_suffix('.py')}"]
        if len(text := finding.script()) <= _LONGEST_PRINTED_SCRIPT:
            lines += ["", textwrap.indent(text, "    ")]
        return "\n".join([f"Fault {index + 1}: {finding}", *lines])

    def __str__(self) -> str:
        return "\n\n".join([self.summary(), *map(self.describe, range(len(self.findings)))])


class DecoderFault(AssertionError):
    """A target gave a wrong answer, or none."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome)
        self.outcome, self.findings = outcome, outcome.findings


def junit_xml(outcomes: Iterable[Outcome]) -> str:
    """A suite for each outcome. It holds a failed test for each finding, or else one test that passed."""
    root = ElementTree.Element("testsuites")
    for outcome in outcomes:
        name, task, count = printable(outcome.subject.name), outcome.contract.task, len(outcome.findings)
        totals = {"tests": str(max(count, 1)), "failures": str(count), "errors": "0"}
        suite = ElementTree.SubElement(root, "testsuite", totals, name=f"{name}: {task}")
        for index, finding in enumerate(outcome.findings):
            kind = printable(finding.kind)
            case = ElementTree.SubElement(suite, "testcase", classname=name, name=f"{task}: {kind}")
            failure = ElementTree.SubElement(case, "failure", type=kind, message=printable(finding.message))
            failure.text = printable(outcome.describe(index))
        if outcome.ok:
            ElementTree.SubElement(suite, "testcase", classname=name, name=task)
        ElementTree.SubElement(suite, "system-out").text = outcome.summary()
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode") + "\n"

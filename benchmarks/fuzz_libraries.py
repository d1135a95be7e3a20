"""Search every ready third-party target and R's HiddenMarkov, and write docs/library-findings.md.

Run from the repository root, with the libraries installed: python -m benchmarks.fuzz_libraries [BUDGET IN SECONDS]
"""

import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from benchmarks.exact_findings import is_confirmed
from hmmadapters.fuzz import Finding, Outcome, find_faults
from hmmadapters.fuzz.contract import BASIC_TASKS
from hmmadapters.fuzz.targets import READY

PAGE = Path(__file__).parent.parent / "docs" / "library-findings.md"
R_TARGET = ["Rscript", "examples/fuzz_targets/hiddenmarkov.R"]
INTRODUCTION = """\
# What the fuzzer finds in other libraries

A fault is a departure from the exact answer on a valid model and a possible sequence. Some are limits that a library
documents or reports by an exception. The silent ones have the kinds `value` and `forbidden`. A fault in **bold** shows
on an everyday model, and the others were seen only with extreme weights.

`hmmadapters fuzz --target NAME` repeats a search, and writes a script for each finding. The [guide](guides/fuzzing.md)
explains the report. This page is written by `python -m benchmarks.fuzz_libraries` ({machine}, Python {python}), with
each target's own contract, seed 0 and a budget of {budget:g} s a search; a + marks a search that the clock cut short.
The script confirms each finding's smallest case in exact fractions, with a CRF's exponentials to 60 digits.

| Target | Version | Task | Cases | Faults |
|---|---|---|---:|---|
"""


def section(name: str, outcome: Outcome) -> str:
    findings = "\n\n".join(map(str, outcome.findings))
    return f"## {name}: {outcome.contract.task}\n\n```text\n{findings}\n```\n"


def label(finding: Finding) -> str:
    text = finding.kind + (f" ({finding.cause})" if finding.cause else "")
    return f"**{text}**" if finding.everyday else text


def searches() -> list[tuple[str, str, object, str]]:
    """A name, a version, the target and a task."""
    others = {name: ready for name, ready in READY.items() if ready.library != "hmmadapters"}
    ready = [(name, version(each.library), name, task) for name, each in others.items() for task in each.tasks]
    asking = ["Rscript", "-e", "cat(format(packageVersion('HiddenMarkov')))"]
    r_version = subprocess.run(asking, capture_output=True, text=True, check=True).stdout
    return ready + [("HiddenMarkov (R)", r_version, R_TARGET, task) for task in BASIC_TASKS[:3]]


def main() -> None:
    budget, rows, sections = float(sys.argv[1]) if sys.argv[1:] else 60.0, [], []
    for name, release, target, task in searches():
        outcome = find_faults(target, task, budget=budget)
        for finding in outcome.findings:
            assert is_confirmed(finding), f"{name}: exact arithmetic does not confirm {finding}"
        cases, kinds = f"{outcome.cases}{'+' * outcome.is_out_of_time}", ", ".join(map(label, outcome.findings))
        rows.append(f"| `{name}` | {release} | {task} | {cases} | {kinds or 'none'} |\n")
        print(rows[-1], end="", flush=True)
        if outcome.findings:
            sections.append(section(name, outcome))
    introduction = INTRODUCTION.format(machine=platform.machine(), python=platform.python_version(), budget=budget)
    PAGE.write_text(introduction + "".join(rows) + "\n" + "\n".join(sections))


if __name__ == "__main__":
    main()

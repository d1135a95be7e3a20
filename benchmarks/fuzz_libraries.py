"""Search every ready third-party target with the default settings, and write docs/library-findings.md.

Run from the repository root, with the hmmlearn, dynamax and librosa extras: python -m benchmarks.fuzz_libraries
"""

import platform
import time
from importlib.metadata import version
from pathlib import Path

from hmmadapters.fuzz import Outcome, find_faults
from hmmadapters.fuzz.targets import READY

PAGE = Path(__file__).parent.parent / "docs" / "library-findings.md"
INTRODUCTION = """\
# What the fuzzer finds in other libraries

Each search used the default settings, float64 and seed 0; [fuzzing.md](fuzzing.md) explains them. A fault is
a departure from the exact answer on a valid model and a possible sequence. Some are limits that a library
documents or reports by an exception, and many need numbers or runs that everyday models lack. The silent
ones have the kinds `value` and `forbidden`. pomegranate's training always learns an end state, so that
search alone uses models with one.

`hmmadapters fuzz --target NAME` repeats a search, and writes a script for each finding. This page is written by
`python -m benchmarks.fuzz_libraries`, which needs the `hmmlearn`, `dynamax` and `librosa` extras. Times are CPU
seconds for a whole search with its shrinking, on one thread ({machine}, Python {python}). The first for each
library includes importing it.

| Target | Version | Task | Cases | Seconds | Faults |
|---|---|---|---:|---:|---|
"""


def section(name: str, outcome: Outcome) -> str:
    findings = "\n\n".join(map(str, outcome.findings))
    return f"## {name}: {outcome.contract.task}\n\n```text\n{findings}\n```\n"


def main() -> None:
    rows, sections = [], []
    for name, ready in READY.items():
        for task in ready.tasks if ready.library != "hmmadapters" else ():
            began = time.process_time()
            outcome = find_faults(name, task)
            seconds, kinds = time.process_time() - began, ", ".join(each.kind for each in outcome.findings)
            cells = f"`{name}`", version(ready.library), task, str(outcome.cases), f"{seconds:.1f}", kinds or "none"
            rows.append(f"| {' | '.join(cells)} |\n")
            print(rows[-1], end="", flush=True)
            if outcome.findings:
                sections.append(section(name, outcome))
    introduction = INTRODUCTION.format(machine=platform.machine(), python=platform.python_version())
    PAGE.write_text(introduction + "".join(rows) + "\n" + "\n".join(sections))


if __name__ == "__main__":
    main()

"""Search right decoders, each on its own seed. Any finding is a false alarm.

Run from the repository root: python -m benchmarks.fuzz_false_alarms [RANDOM CASES FOR EACH]
"""

import sys
import time

from hmmadapters.fuzz import find_faults
from tests.fuzz.contracts import RIGHT
from tests.fuzz.correct import CORRECT

DECODERS = {name: (task, {"precision": precision}, decode) for name, (task, precision, decode) in CORRECT.items()}
DECODERS |= RIGHT


def main() -> None:
    cases, outcomes = int(sys.argv[1]) if sys.argv[1:] else 1400, []
    for seed, (name, (task, form, decode)) in enumerate(DECODERS.items()):
        began = time.process_time()
        outcomes.append(outcome := find_faults(decode, task, seed=seed, cases=cases, keep_going=True, **form))
        print(f"{time.process_time() - began:5.1f} s  {name}: {outcome.summary()}", *outcome.findings, flush=True)
    for total in ("cases", "precision_losses", "undecided", "skipped"):
        print(f"{total}: {sum(getattr(outcome, total) for outcome in outcomes):,}")
    print(f"false alarms: {sum(len(outcome.findings) for outcome in outcomes)}")
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()

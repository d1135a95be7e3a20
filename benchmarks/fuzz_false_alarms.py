"""Search right decoders, each on its own seed. Any finding is a false alarm.

Run from the repository root: python -m benchmarks.fuzz_false_alarms [RANDOM CASES FOR EACH]
"""

import sys
import time

from hmmadapters.fuzz import find_faults
from tests.fuzz.correct import CORRECT


def main() -> None:
    cases, outcomes = int(sys.argv[1]) if sys.argv[1:] else 4800, []
    for seed, (name, (task, precision, decode)) in enumerate(CORRECT.items()):
        began = time.process_time()
        outcomes.append(outcome := find_faults(decode, task, precision, seed, cases=cases, keep_going=True))
        print(f"{time.process_time() - began:5.1f} s  {name}: {outcome.summary()}", *outcome.findings, flush=True)
    for total in ("cases", "precision_losses", "undecided", "skipped"):
        print(f"{total}: {sum(getattr(outcome, total) for outcome in outcomes):,}")
    print(f"false alarms: {sum(len(outcome.findings) for outcome in outcomes)}")
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()

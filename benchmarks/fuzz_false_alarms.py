"""Search right decoders, each on its own seeds. Any finding is a false alarm.

Run from the repository root: python -m benchmarks.fuzz_false_alarms [ROUNDS] [LONGEST SEQUENCE]
"""

import sys
import time
from collections import Counter
from itertools import product

from hmmadapters.fuzz import find_faults
from tests.fuzz.contracts import RIGHT
from tests.fuzz.correct import CORRECT

DECODERS = {name: (task, {"precision": precision}, decode) for name, (task, precision, decode) in CORRECT.items()}
DECODERS |= RIGHT


def main() -> None:
    rounds, longest = (*map(int, sys.argv[1:]), *(3, None)[len(sys.argv) - 1 :])
    totals = Counter()
    for seed, (_, name) in enumerate(product(range(rounds), DECODERS), 100):
        (task, form, decode), began = DECODERS[name], time.process_time()
        outcome = find_faults(decode, task, seed=seed, max_length=longest, keep_going=True, **form)
        totals.update(cases=outcome.cases, false_alarms=len(outcome.findings))
        totals.update(precision_losses=outcome.precision_losses, undecided=outcome.undecided)
        print(f"{time.process_time() - began:5.1f} s  {name}; so far {dict(totals)}", *outcome.findings, flush=True)
    sys.exit(bool(totals["false_alarms"]))


if __name__ == "__main__":
    main()

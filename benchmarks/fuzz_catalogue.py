"""How many of the wrong decoders the default search catches, and in how many CPU seconds.

Run from the repository root: python -m benchmarks.fuzz_catalogue [--first] [SEED...]

With --first each search stops at its first fault, unshrunk, which saves time and cannot change what is caught.
"""

import statistics
import sys
import time

from hmmadapters.fuzz import find_faults
from tests.fuzz.catalogue import CATALOGUE
from tests.fuzz.contracts import WRONG

# name -> (task, contract, a function that makes a fresh decoder)
DECODERS = {name: (task, {}, make) for name, (task, make) in CATALOGUE.items()}
DECODERS |= {name: (task, form, lambda decode=decode: decode) for name, (task, form, decode) in WRONG.items()}


def main() -> None:
    seeds = [int(seed) for seed in sys.argv[1:] if seed != "--first"] or range(10)
    options = {"max_findings": 1, "shrink": False} if "--first" in sys.argv else {}
    seconds, missed = {name: [] for name in DECODERS}, []
    for seed in seeds:
        for name, (task, form, make) in DECODERS.items():
            began = time.process_time()
            outcome = find_faults(make(), task, seed=seed, **form, **options)
            seconds[name].append(time.process_time() - began)
            missed += [(name, seed)] * outcome.ok
            found = "; ".join(f"{each.kind} on {each.problem.describe_size()}" for each in outcome.findings)
            print(f"seed {seed}  {seconds[name][-1]:5.1f} s  {name}: {found or 'MISSED'}", flush=True)
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    assert len(DECODERS) == len(CATALOGUE) + len(WRONG)
    runs = len(DECODERS) * len(seeds)
    print(f"Caught {runs - len(missed)} of {runs}: {len(DECODERS)} decoders on {len(seeds)} seeds. Missed: {missed}")
    print(f"Median {statistics.median(medians.values()):.2f} s. Slowest:")
    for name in sorted(medians, key=medians.get)[:-7:-1]:
        print(f"  {medians[name]:.1f} s  {name}")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()

"""The long search of our own engine: every task, with and without ends, log emissions and impossible sequences.

Run from the repository root: python -m benchmarks.fuzz_engine [RANDOM CASES FOR EACH]
"""

import sys
from itertools import product

from hmmadapters.fuzz import find_faults
from hmmadapters.fuzz.contract import BASIC_TASKS

FORMS = [{}, {"ends": True, "impossible": True}, {"log_emissions": True, "impossible": True}]


def main() -> None:
    cases, outcomes = int(sys.argv[1]) if sys.argv[1:] else 1500, []
    for seed, (task, form) in enumerate(product(BASIC_TASKS, FORMS)):
        if task != "baum_welch" or "log_emissions" not in form:
            outcomes.append(find_faults("hmmadapters", task, seed=seed, cases=cases, keep_going=True, **form))
            print(list(form), outcomes[-1], flush=True)
    print(f"{sum(len(each.findings) for each in outcomes)} faults in {sum(each.cases for each in outcomes):,} cases")
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()

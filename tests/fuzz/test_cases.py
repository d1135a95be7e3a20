"""The schedule and the strategies make valid problems, and cover what they promise."""

import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
from hypothesis import find, given, settings

import hmmreference
from hmmadapters import InputError
from hmmadapters.fuzz import Contract, strategies
from hmmadapters.fuzz.cases import Schedule
from hmmadapters.fuzz.strategies import random_problems


def assert_valid(problem, precision="float64", possible=True):
    exits = problem.transitions.sum(axis=1) + (0 if problem.ends is None else problem.ends)
    emitted = [] if problem.emissions is None else problem.emissions.sum(axis=1)
    np.testing.assert_allclose([problem.start.sum(), *exits, *emitted], 1, rtol=8 * np.finfo(precision).eps)
    assert problem.equals(problem.rounded(precision))
    assert (hmmreference.log_likelihood(problem.chain, problem.log_emission_table()) > -np.inf) == possible


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ends": True, "precision": "float32"},
        {"gaussian": True},
        {"impossible": True},
        {"n_states": strategies.MANY_STATES, "length": 3},
        {"length": strategies.LONG, "sequence_kinds": ["runs"]},
    ],
)
def test_strategies_build_valid_problems(options):
    @settings(max_examples=5 if "length" in options else 60)
    @given(strategies.problems(**options))
    def check(problem):
        assert_valid(problem, options.get("precision", "float64"), possible="impossible" not in options)

    check()


def test_strategies_shrink_to_something_that_can_be_worked_by_hand():
    problem = find(strategies.problems(), lambda each: not each.transitions.all() and each.length > 1)
    assert (problem.n_states, problem.n_symbols, problem.length) == (2, 1, 2)


def test_an_unknown_kind_is_refused():
    with pytest.raises(InputError, match="left-to-right"):
        find(strategies.models(kinds=["bakis"]), bool)


def test_the_schedule_crosses_the_usual_limits():
    schedule = Schedule(Contract(), seed=3)
    short, long = list(schedule.short()), list(schedule.long())
    for problem in short:
        assert_valid(problem)
    paths = [hmmreference.viterbi(p.chain, p.log_emission_table()).path for p in short if p.n_states > 128]
    assert {128, 256} <= {state for path in paths for state in path[:-1]}
    assert {128, 256} <= {problem.observations.max() for problem in short}
    assert {1, 2, 1024, 1025, 4096, 33_000, 100_003} <= {problem.length for problem in short + long}


def test_every_case_keeps_to_a_narrow_contract():
    contract = Contract(max_states=3, max_symbols=2, min_length=2, max_length=70, zeros=False, tiny=False)
    schedule = Schedule(contract, seed=0)
    problems = [*schedule.short(), *schedule.long(), *islice(random_problems(contract, 0), 60)]
    sizes = np.array([(each.n_states, each.n_symbols, each.length) for each in problems])
    assert (sizes.min(axis=0).tolist(), sizes.max(axis=0).tolist()) == ([1, 1, 2], [3, 2, 70])
    assert min(part.min() for each in problems for part in (each.start, each.transitions, each.emissions)) > 9e-5


def test_random_problems_depend_on_the_seed_and_not_on_hypothesis_settings(tmp_path):
    program = """
import sys, itertools, hypothesis
loud = hypothesis.Verbosity.debug
hypothesis.settings.register_profile("odd", max_examples=1, deadline=1e-3, phases=[], verbosity=loud)
hypothesis.settings.load_profile("odd")
from hmmadapters.fuzz import Contract
from hmmadapters.fuzz.strategies import random_problems
print(list(itertools.islice(random_problems(Contract(), 5), 20)))
assert not {"torch", "numba"} & sys.modules.keys()
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True, cwd=tmp_path)
    same, other = (f"{list(islice(random_problems(Contract(), seed), 20))}\n" for seed in (5, 6))
    assert run.stdout == same != other
    assert not list(tmp_path.iterdir())

"""Batches, varying transitions, normals, CRFs, k best paths, samplers and aligners; and how faults are reported."""

import itertools
import json
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmmadapters import InputError
from hmmadapters.fuzz import find_faults, replay
from hmmreference import alignment
from tests.fuzz import catalogue, contracts, correct
from tests.fuzz.test_findings import run_script

QUICK = {"cases": 0, "max_length": 4, "max_symbols": 3}
ONE_OF_EACH = [
    "traceback through the padding",
    "padding counted",
    "backward takes the steps in forward order",
    "no normalising constant",
    "variance about the old mean",
    "no ends",
    "ends at the padded length",
    "worst first",
    "each position by itself",
    "local score from the corner",
    "traceback forgets the gap",
]
# A target in another process, which hands each request to a decoder of ours.
PROGRAM = """
import json, sys, numpy as np
from hmmadapters.fuzz import Contract
from hmmadapters.fuzz.calling import parts_of_answer
from hmmadapters.fuzz.contract import CLAIMS
from hmmadapters.fuzz.problem import plain
from tests.fuzz.contracts import DECODERS
np.seterr(all="ignore")
for request in map(json.loads, sys.stdin):
    problem = Contract(task := request["task"]).problem_type.from_fields(request)
    answer, parts = DECODERS[task](problem), parts_of_answer(task, problem)
    print(json.dumps(plain(dict(zip(parts, answer)) if parts else {CLAIMS[task]: answer})), flush=True)
"""


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_fault_is_caught_and_its_script_and_replay_fail_until_it_is_mended(name, tmp_path):
    task, form, wrong = contracts.WRONG[name]
    outcome, right = find_faults(wrong, task, max_findings=1, save=tmp_path, **form), partial(wrong, bug=None)
    with pytest.raises(AssertionError):
        run_script(outcome.findings[0], wrong)
    run_script(outcome.findings[0], right)
    assert outcome.findings[0].problem.length <= 4
    assert not replay(outcome.saved[0], wrong).ok and replay(outcome.saved[0], right).ok
    json.loads(outcome.saved[0].read_text(), parse_constant=pytest.fail)


@pytest.mark.parametrize("name", list(contracts.RIGHT)[1::4])
def test_a_right_decoder_passes(name):
    task, form, decode = contracts.RIGHT[name]
    assert find_faults(decode, task, max_states=3, budget=0.2, **QUICK, **form).ok


@pytest.mark.parametrize(
    ("task", "form"),
    [
        ("gradients", {"batch": True, "varying": True}),
        ("k_best", {"gaussian": True, "batch": True}),
        ("local_alignment", {}),
    ],
)
def test_the_protocol_carries_each_form(task, form, request, monkeypatch):
    monkeypatch.chdir(request.config.rootpath)
    calls = itertools.count()

    def stop_after_20(*_):
        if next(calls) == 20:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):  # which a search that fails its first case never reaches
        find_faults([sys.executable, "-c", PROGRAM], task, timeout=60, max_findings=1, progress=stop_after_20, **form)


def test_the_worst_everyday_case_is_shown_beside_the_smallest():
    finding = find_faults(catalogue.scaled_forward, "log_likelihood", max_states=2, max_symbols=2).findings[0]
    assert finding.problem.length <= 5 and finding.error > 0.1
    assert finding.everyday.problem.length == 1201 and "off by 871 nats" in str(finding)
    assert "float32" not in str(finding)


def test_two_bugs_are_two_findings_and_the_everyday_one_comes_first():
    def decode(problem):
        narrowed = replace(problem, observations=problem.observations & 15)
        return correct.log_likelihood(
            replace(narrowed, emissions=problem.emissions * (problem.emissions > 1e-100) + 1e-300)
        )

    first, second = find_faults(
        decode, "log_likelihood", max_states=3, max_symbols=20, max_length=12, zeros=False
    ).findings
    assert first.problem.n_symbols > 16 and first.everyday is not None
    assert second.problem.n_symbols < 16 and "Only extreme weights" in str(second)


def test_a_bug_that_always_shows_does_not_hide_another():
    def decode(problem):
        return correct.log_likelihood(replace(problem, observations=problem.observations & 15)) / np.log(2)

    findings = find_faults(decode, "log_likelihood", max_states=3, max_symbols=20, max_length=12, zeros=False).findings
    assert {each.cause for each in findings} == {"log base 2", None}


def test_undeclared_float32_gets_a_hint():
    decode = partial(correct.log_likelihood, dtype=np.float32)
    assert (
        "float32"
        in find_faults(lambda problem: float(decode(problem)) + 1e-9, "log_likelihood", **QUICK).findings[0].message
    )


def test_a_dropped_last_observation_in_training_gets_its_cause():
    def decode(problem):
        return correct.baum_welch(problem.with_sequence(problem.observations[:-1]))

    findings = find_faults(
        decode, "baum_welch", min_length=3, max_length=9, max_states=3, zeros=False, max_findings=1
    ).findings
    assert findings[0].cause == "off by one"


def test_shapes_are_kept_to_and_traps_still_work():
    shapes = set()

    def decode(problem):
        shapes.add((*problem.emissions.shape, *problem.observations.shape))
        return [catalogue.scaled_forward(each) for each in problem.singles()]

    assert not find_faults(decode, "log_likelihood", shapes=[(3, 4, 9), (5, 2, 20)], batch=True, shrink=False).ok
    assert shapes == {(3, 4, 3, 9), (5, 2, 3, 20)}


def test_a_budget_ends_the_search_and_says_so():
    outcome = find_faults(correct.viterbi, budget=1e-9)
    assert (outcome.cases, "time ran out" in outcome.summary()) == (1, True)


@pytest.mark.parametrize(
    "options",
    [{"task": "baum_welch", "varying": True}, {"task": "local_alignment", "batch": True}, {"shapes": [(2, 2)]}],
)
def test_what_cannot_go_together_is_refused(options):
    with pytest.raises(InputError, match=list(options)[-1]):
        find_faults(correct.viterbi, **options)


def all_alignments(x, y):
    """Of two ranges of indices."""
    if not x and not y:
        yield []
    for i, j in ((1, 1), (1, 0), (0, 1)):
        if i <= len(x) and j <= len(y):
            yield from ([(x[0] if i else -1, y[0] if j else -1), *rest] for rest in all_alignments(x[i:], y[j:]))


LETTERS = st.lists(st.integers(0, 1), min_size=1, max_size=3).map(np.array)


@given(LETTERS, LETTERS, st.lists(st.integers(-9, 5), min_size=4, max_size=4), st.integers(0, 3), st.integers(0, 3))
def test_the_reference_aligner_finds_the_best_of_all_alignments(x, y, scores, extend, more):
    scoring = alignment.Scoring(np.reshape(scores, (2, 2)), extend + more, extend)

    def best(xs, ys):
        rows = (np.array(each, int).reshape(-1, 2).T for each in all_alignments(xs, ys))
        return max(alignment.alignment_score(x, y, scoring, each) for each in rows)

    runs = [[range(*ends) for ends in itertools.combinations(range(len(each) + 1), 2)] for each in (x, y)]
    assert alignment.best_score(x, y, scoring, local=False) == best(range(len(x)), range(len(y)))
    assert alignment.best_score(x, y, scoring, local=True) == max(0, *itertools.starmap(best, itertools.product(*runs)))

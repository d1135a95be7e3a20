"""A cause is stated only where the case tells it from others."""

import copy
from itertools import islice

import numpy as np
import pytest

import hmmadapters as ha
from hmmadapters.fuzz.cases import Schedule
from hmmadapters.fuzz.contract import CLAIMS, Contract
from tests.fuzz.catalogue import CATALOGUE
from tests.validation import textbook as t
from tests.validation.textbook import EMISSIONS, MODEL, START, TRANSITIONS, X


def wrong_answers(name):
    """Findings for a wrong decoder on the fuzzer's tiny and degenerate cases."""
    task, make = CATALOGUE[name]
    decode = make()
    for problem in Schedule(Contract(task, max_states=3, max_symbols=3, max_length=5), 0).short():
        with np.errstate(all="ignore"):
            claims = {CLAIMS[task]: decode(copy.deepcopy(problem))}
        if not (report := ha.validate(problem.spec, problem.sequence, precision="float64", **claims)):
            yield report.findings[0]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("log(p + tiny)", "probability floor"),
        ("start ignored", "start left out"),
        ("a transition before the first symbol", "start precedes the first transition"),
        ("best path only", "maximum in place of sum"),
        ("unscaled forward", "underflow"),
        ("hidden pseudocount", "pseudocount"),
        ("NaN for an unused state", "row without counts"),
        ("NaN from -inf minus -inf", None),
        ("ties within 1e-6", None),
        ("stored as float16", None),
        ("start from all positions", None),
    ],
)
def test_no_other_cause_is_stated_on_tiny_cases(name, cause):
    findings = list(islice(wrong_answers(name), 15))
    assert findings and {each.cause for each in findings} <= {cause, None}
    assert cause is None or any(cause in (each.cause, *each.other_causes) for each in findings)


@pytest.mark.parametrize("lift", [np.add, np.maximum])
@pytest.mark.parametrize("floor", [np.finfo(float).tiny, 1e-12])
def test_a_floor_is_named(lift, floor):
    parts = np.array([1.0, 0.0]), np.array([[0.9, 0.1], [0.0, 1.0]]), np.array([[1.0, 0.0], [0.4, 0.6]])
    x = [0, 1, 0, 0]
    claim = t.plain_log_space(ha.ModelSpec(*(lift(each, floor) for each in parts)), x, "float64")["forward"]
    finding = ha.validate(ha.ModelSpec(*parts), x, forward=claim).findings[0]
    assert (finding.verdict, finding.cause) == ("fault", "probability floor")


@pytest.mark.parametrize(("used", "declared"), [(1e-6, 0.0), (1.0, 0.0), (0.0, 1.0)])
def test_a_pseudocount_is_named(used, declared):
    model = ha.baum_welch(MODEL, X, max_iter=1, pseudocount=used).model
    finding = ha.validate(MODEL, X, trained=model, pseudocount=declared).findings[0]
    assert (finding.verdict, finding.cause) == ("fault", "pseudocount")


def test_a_small_error_is_not_float32_without_its_digits():
    finding = ha.validate(MODEL, X, log_likelihood=t.log_likelihood() + 1.2345e-6).findings[0]
    assert (finding.verdict, finding.cause) == ("fault", None) and "Hint: " in str(finding)


def test_mistakes_that_fit_alike_are_listed_and_none_is_stated():
    finding = ha.validate(MODEL, X, path=t.viterbi_path(start=START * [1, 0, 0])).findings[0]
    assert finding.cause is None and "cannot tell the cause" in str(finding)
    assert finding.other_causes == ("started only from the likeliest initial state", "off by one")


@pytest.mark.parametrize("n_steps", [1, 2])
def test_rows_that_do_not_sum_to_one_are_no_convention(n_steps):
    one = ha.ModelSpec([1.0], [[1.0]], [[1.0]])
    assert ha.validate(one, [0], trained=([1.0], [[0.0]], [[1.0]]), n_steps=n_steps).verdict == "fault"
    ended = ha.baum_welch(MODEL.replace(ends=np.full(3, 1 / 3)), X, max_iter=n_steps, tol=0).model
    parts = {"start": ended.start, "transitions": ended.transitions}
    assert ha.validate(MODEL, X, trained=parts, n_steps=n_steps).verdict == "fault"
    assert ha.validate(MODEL, X, trained=ended, n_steps=n_steps).verdict == "convention"


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("part", ["transitions", "emissions"])
def test_a_state_never_visited_may_not_get_a_row_of_zeros(part, precision):
    model = ha.ModelSpec([0.5, 0.5, 0], [[0.6, 0.4, 0], [0.3, 0.7, 0], TRANSITIONS[2]], EMISSIONS)
    trained = ha.baum_welch(model, X, max_iter=1).model
    rows = trained.transitions if part == "transitions" else trained.emissions.probabilities
    for last_row, verdict in ((0.0, "fault"), (np.nan, "fault"), (1 / 3, "pass")):
        claim = {part: np.vstack([rows[:2], np.full(3, last_row)])}
        assert ha.validate(model, X, trained=claim, precision=precision).verdict == verdict


def test_an_empty_row_is_named():
    model = ha.ModelSpec(START * [2, 0, 0], np.vstack([[1, 0, 0], TRANSITIONS[1:]]), EMISSIONS)
    finding = ha.validate(model, X, trained={"transitions": np.diag([1.0, 0, 0])}).findings[0]
    assert (finding.verdict, finding.cause) == ("fault", "row without counts")

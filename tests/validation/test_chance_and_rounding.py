"""Neither a generous reading of the digits, nor a mistake that fits by chance, excuses a wrong claim."""

import copy
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import hmmadapters as ha
from hmmadapters.validation import compare_paths
from tests.strategies import problems
from tests.validation import textbook as t
from tests.validation.test_verdicts import CPG
from tests.validation.textbook import MODEL, TWO_STATE, X


def judged(model=MODEL, x=X, **claims):
    finding = ha.validate(model, x, **claims).findings[0]
    return finding.verdict, finding.cause


@pytest.mark.parametrize("claim", [{"posteriors": [["1", "0"]] * 3}, {"likelihood": "0"}, {"likelihood": "0.0"}])
def test_zeros_and_ones_are_not_taken_as_rounded(claim):
    assert judged(TWO_STATE, "ACG", **claim)[0] == "fault"


def test_underflow_is_a_fault_also_once_printed():
    x = np.tile(X, 40)
    assert judged(x=x, forward=t.forward(x=x).astype(str)) == ("fault", "underflow")


def test_positions_rounded_to_nothing_do_not_pass():
    assert judged(forward=t.forward().round(5)) == ("precision loss", None)


def test_undeclared_rounding_is_named():
    assert judged(posteriors=t.posteriors().round(2)) == ("fault", "rounded")
    assert judged(posteriors=t.posteriors().round(2), decimals=2) == ("pass", None)


def test_a_pass_says_when_it_took_the_claim_as_rounded():
    assert "to the digits given" in str(ha.validate(MODEL, X, log_likelihood=round(t.log_likelihood(), 8)))
    assert "digits" not in str(ha.validate(MODEL, X, log_likelihood=t.log_likelihood()))


def test_a_likelihood_worked_by_hand_carries_its_rounding():
    rounded = np.vectorize(lambda value: float(f"{value:.3g}"))
    for length in range(2, 13):
        column = rounded(t.START * t.EMISSIONS[:, X[0]])
        for symbol in X[1:length]:
            column = rounded(column @ t.TRANSITIONS * t.EMISSIONS[:, symbol])
        assert ha.validate(MODEL, X[:length], likelihood=f"{column.sum():.2e}").ok
        assert not ha.validate(MODEL, X[:length], likelihood=f"{column.sum() * 1.04:.2e}").ok


def test_a_spreadsheet_shows_fewer_digits_of_small_numbers():
    table = [[f"{value:.9f}" if value > 1e-4 else f"{value:.5E}" for value in row] for row in t.forward()]
    assert judged(forward=table) == ("pass", None)


def test_whole_numbers_beside_rounded_ones_are_rounded_too():
    model = ha.ModelSpec([0.5, 0.5], np.full((2, 2), 0.5), [[0.25, 0.75], [1e-6, 1 - 1e-6]])
    assert judged(model, [0, 1], posteriors=[[1, 0], [Decimal("0.4286"), Decimal("0.5714")]]) == ("pass", None)


def test_one_wrong_state_throughout_is_no_convention():
    assert judged(TWO_STATE, "ACG", path=[1, 1, 1]) == ("fault", None)
    assert judged(TWO_STATE, "ACG", path="island island island") == ("fault", None)


def test_a_fault_that_scales_a_table_is_no_convention():
    uniform = MODEL.replace(start=np.full(3, 1 / 3))
    assert judged(uniform, forward=t.forward(start=np.ones(3))) == ("fault", "start left out")
    assert judged(forward=t.forward() * np.linspace(2, 3, len(X))[:, None]) == ("fault", "wrong scale")


def test_a_backward_table_may_have_the_forward_table_s_scale():
    totals = t.forward().sum(axis=1, keepdims=True)
    for factors in (totals, np.vstack([[1], totals[:-1]])):
        assert judged(backward=t.backward() * factors / totals[-1]) == ("convention", "scaled table")


def test_three_digits_are_too_few_to_establish_a_convention():
    bits = t.log_likelihood() / np.log(2)
    coarse = ha.validate(MODEL, X, log_likelihood=f"{bits:.1f}").findings[0]
    assert (coarse.verdict, coarse.cause) == ("fault", None) and "log base 2" in coarse.other_causes
    assert judged(log_likelihood=f"{bits:.3f}") == ("convention", "log base 2")


def test_trained_means_and_variances_are_checked():
    model = pytest.importorskip("hmmlearn.hmm").GaussianHMM(2, init_params="", n_iter=1)
    model.startprob_, model.transmat_ = np.array([0.6, 0.4]), np.array([[0.9, 0.1], [0.3, 0.7]])
    model.means_, model.covars_ = np.array([[0.0], [2.0]]), np.array([[0.5], [1.0]])
    x = model.sample(100, random_state=0)[0]
    trained = copy.deepcopy(model).fit(x)
    assert "start, transitions, means, variances" in str(ha.validate(model, x, trained=trained))
    trained.means_[1] += 1e-4
    finding = ha.validate(model, x, trained=trained).findings[0]
    assert (finding.verdict, finding.state) == ("fault", "1") and "mean" in finding.message


class TestFloat32DoesNotExcuse:
    def test_a_missed_island_on_long_input(self):
        x = ha.sample(CPG, 1_000_000, seed=1).sequence
        parse = ha.viterbi(CPG, x)
        island = next(each for each in parse.segments if each.label == "1" and 200 < each.length < 300)
        parse.path[island.start : island.end] = 0
        assert judged(CPG, x, path=parse.path, precision="float32")[0] == "fault"
        assert judged(CPG, x, path=parse.path) == ("fault", None)

    def test_a_score_that_it_cannot_hold(self):
        x = ha.sample(CPG, 300_000, seed=1).sequence
        assert judged(CPG, x, log_likelihood=ha.log_likelihood(CPG, x) + 7.7) == ("fault", None)

    def test_a_step_too_many(self):
        x = ha.sample(MODEL, 1000, seed=0).sequence
        model = ha.baum_welch(MODEL, x, max_iter=4, tol=0).model
        assert judged(x=x, trained=model, n_steps=3, precision="float32") == ("fault", "off by one")

    def test_a_transition_far_from_the_truth(self):
        x = ha.sample(CPG, 3000, seed=0).sequence
        trained = {"transitions": [[0.9, 0.1], ha.baum_welch(CPG, x, max_iter=3, tol=0).model.transitions[1]]}
        assert judged(CPG, x, trained=trained, n_steps=3, precision="float32", explain=False)[0] == "fault"


@given(problems(), st.data(), st.integers(1, 4))
def test_deviations_do_not_depend_on_the_block_size(problem, data, block):
    spec, x = t.spec_of(problem), problem.observations
    assume(ha.log_likelihood(spec, x) > -np.inf)
    path = data.draw(st.lists(st.integers(0, spec.n_states - 1), min_size=len(x), max_size=len(x)))
    whole = ha.validate(spec, x, path=path, explain=False).findings[0]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compare_paths, "BLOCK", block)
        in_blocks = ha.validate(spec, x, path=path, explain=False).findings[0]
    assert in_blocks.verdict == whole.verdict
    # A forbidden step is named before a poor deviation only within a block.
    assert in_blocks.position == whole.position or (whole.kind == "forbidden" and in_blocks.position < whole.position)

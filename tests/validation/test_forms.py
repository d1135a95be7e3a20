"""Transitions by covariates, time and distance are judged by the reference's matrices, and not by their own."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hmmadapters as ha
import hmmreference as reference
from hmmadapters.validation import choosing
from hmmreference.copying import stay_or_jump
from tests.transitions.forms import FORMS, case_of

SYMBOLS = [[0.8, 0.2], [0.3, 0.7], [0.5, 0.5]]


def answers(chains, log_emissions):
    pairs = list(zip(chains, log_emissions, strict=True))
    return {
        "log_likelihood": [reference.log_likelihood(*each) for each in pairs],
        "path": [reference.viterbi(*each)[0] for each in pairs],
        "posteriors": [reference.posteriors(*each) for each in pairs],
    }


@pytest.mark.parametrize("name", FORMS)
@settings(max_examples=8)
@given(seed=st.integers(0, 10**6), zeros=st.sampled_from([0.0, 0.5]), has_logit_start=st.booleans())
def test_right_answers_pass(name, seed, zeros, has_logit_start):
    case = case_of(name, seed, zeros=zeros, has_logit_start=has_logit_start)
    try:
        claims = answers(case.chains, case.log_emissions)
    except reference.ImpossibleSequence:
        return
    assert ha.validate(case.model, case.table, by="id", **claims).verdict == "pass"


@pytest.mark.parametrize("name", ["logit", "continuous time", "stay or jump"])
def test_a_wrong_form_does_not_vouch_for_itself(name, monkeypatch):
    model, table, chains, log_emissions = case_of(name, 3)
    form, right = type(model.transition_model), answers(chains, log_emissions)["log_likelihood"]
    matrices = form.matrices
    monkeypatch.setattr(form, "matrices", lambda self, rows: matrices(self, rows)[:, ::-1].copy())
    wrong = [reference.Chain(each.start, each.transitions[:, ::-1]) for each in chains]
    assert ha.validate(model, table, by="id", log_likelihood=right).ok
    assert not ha.validate(model, table, by="id", log_likelihood=answers(wrong, log_emissions)["log_likelihood"]).ok


@pytest.mark.parametrize("rate", [0.3, np.linspace(0, 2, 39)], ids=["one rate", "a rate a step"])
def test_stay_or_jump(rate):
    targets, x = np.array([0.5, 0.3, 0.2]), np.repeat([0, 1, 0, 0, 1, 1, 1, 0], 5)
    model, logs = ha.ModelSpec("stationary", ha.StayOrJump(targets, rate), SYMBOLS), np.log(SYMBOLS).T[x]

    def judged(steps):
        claims = {name: each[0] for name, each in answers([reference.Chain(targets, steps)], [logs]).items()}
        return ha.validate(model, x, **claims).findings

    steps = stay_or_jump(np.broadcast_to(rate, 39), targets)[0]
    assert all(each.verdict == "pass" for each in judged(steps))
    assert judged(steps.mT)[0].cause == "transposed transition matrix"
    score, _, posteriors = judged(stay_or_jump(1.01 * np.broadcast_to(rate, 39), targets)[0])
    assert score.verdict == posteriors.verdict == "fault"
    assert not ha.validate(model, x, path=1 - x).ok


@pytest.mark.parametrize(
    "form",
    [[[0.9, 0.1], [0.3, 0.7]], ha.Logit([[0.9, 0.1], [0.3, 0.7]], "~ 1"), ha.ContinuousTime([[0, 10], [30, 0]], "t")],
    ids=["fixed", "logit", "continuous time"],
)
def test_a_wrong_stationary_start_does_not_vouch_for_itself(form, monkeypatch):
    family, table = ha.PoissonEmissions([1, 2], feature_names=["y"]), case_of("fixed", 0).table[:1].assign(y=0)
    monkeypatch.setattr(
        type(ha.ModelSpec([1, 0], form, family).transition_model), "stationary", lambda _: np.full(2, 0.5)
    )
    model = ha.ModelSpec("stationary", form, family)
    assert model.start.tolist() == [0.5, 0.5]
    assert ha.validate(model, table, log_likelihood=np.log(np.exp([-1, -2]) @ [0.75, 0.25])).verdict == "pass"


@pytest.mark.parametrize("has_logit_start", [False, True])
def test_the_engine_stands_in_for_stay_or_jump_with_the_same_findings(has_logit_start, monkeypatch):
    model, table, chains, logs = case_of("stay or jump", 1, lengths=(40, 1, 30), has_logit_start=has_logit_start)
    right = answers(chains, logs)
    wrong = {name: [np.roll(each, 1, 0) if np.ndim(each) else each - 0.5 for each in right[name]] for name in right}
    first_wrong = {"path": [np.append((each[0] + 1) % 3, each[1:]) for each in right["path"]]}
    cases = right, wrong, first_wrong
    expected = [ha.validate(model, table, by="id", explain=False, **claims) for claims in cases]
    monkeypatch.setattr(choosing, "MOST_TABLE_CELLS", 0)
    for claims, by_reference in zip(cases, expected, strict=True):
        report = ha.validate(model, table, by="id", explain=False, **claims)
        assert (report.judge, by_reference.judge) == ("engine", "reference")
        assert list(map(str, report.findings)) == list(map(str, by_reference.findings))
        assert ha.validate(model, table, by="id", **claims).ok == (claims is right)
    for refused in ({"viterbi_table": logs}, {"model_decimals": 2, **right}):
        with pytest.raises(ha.UnsupportedModel, match="at this size"):
            ha.validate(model, table, by="id", **refused)


def test_haplotype_copying_is_judged_without_a_matrix():
    logs = np.random.default_rng(0).choice([-0.01, -4.6], (60, 20_000))
    model = ha.ModelSpec("stationary", ha.StayOrJump(20_000, 0.05))
    path, total = ha.viterbi(model, logs).path, ha.log_likelihood(model, logs)
    assert ha.validate(model, logs, path=path, log_likelihood=total).verdict == "pass"
    report = ha.validate(model, logs, path=np.roll(path, 5), log_likelihood=total / np.log(2))
    assert [(each.verdict, each.cause) for each in report.findings] == [("fault", None), ("convention", "log base 2")]


def test_unnamed_intervals_mark_the_rarer_state_of_any_form():
    model = ha.ModelSpec("stationary", ha.StayOrJump([0.9, 0.1], 0.5), [[0.99, 0.01], [0.01, 0.99]])
    assert ha.validate(model, [0, 1, 1, 0], path=[ha.Segment("", 1, 3)]).ok

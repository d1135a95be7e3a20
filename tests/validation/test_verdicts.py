"""Honest results pass or only lose precision; small faults are found, and located."""

import json

import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import hmmadapters as ha
import hmmreference as reference
from hmmadapters.models.cpg.model import BUILT_IN
from hmmadapters.validation import DECIDABLE, allowance, choosing, validator
from tests.strategies import long_problems, problems
from tests.validation import textbook as t
from tests.validation.textbook import MODEL, TWO_STATE, X

CPG = ha.ModelSpec([0.5, 0.5], [[0.999, 0.001], [0.005, 0.995]], [[0.3, 0.2, 0.2, 0.3], [0.15, 0.35, 0.35, 0.15]])


def honest_claims(problem, precision):
    claims = t.plain_log_space(t.spec_of(problem), problem.observations, precision)
    if claims["log_likelihood"] == -np.inf:
        return {name: claims[name] for name in claims if "path" not in name and name != "posteriors"}
    return claims


@given(problems(), st.sampled_from(["float64", "float32"]))
def test_honest_arithmetic_raises_no_alarm(problem, precision):
    spec = t.spec_of(problem)
    assume(allowance(spec, problem.observations, precision) < DECIDABLE)
    report = ha.validate(spec, problem.observations, precision=precision, **honest_claims(problem, precision))
    assert report.ok, report


@settings(max_examples=10)
@given(long_problems())
def test_honest_float64_on_long_runs_raises_no_alarm(problem):
    report = ha.validate(t.spec_of(problem), problem.observations, **honest_claims(problem, "float64"))
    assert report.ok, report


@given(problems(), st.data())
def test_a_path_passes_exactly_when_it_scores_as_the_best(problem, data):
    chain, logs = problem.chain, problem.log_emissions
    assume(reference.log_likelihood(chain, logs) > -np.inf)
    path, best = reference.viterbi(chain, logs)
    for position in data.draw(st.lists(st.integers(0, len(path) - 1), max_size=3)):
        path[position] = data.draw(st.integers(0, chain.n_states - 1))
    loss = best - reference.path_log_probability(chain, logs, path)
    assume(not 1e-11 < loss < 1e-8)
    assert ha.validate(t.spec_of(problem), problem.observations, path=path, explain=False).ok == (loss <= 1e-11)


@given(problems(), st.integers(1, 3), st.sampled_from([0.0, 0.5]))
def test_the_engine_s_training_passes(problem, n_steps, pseudocount):
    spec, x = t.spec_of(problem), problem.observations
    assume(ha.log_likelihood(spec, x) > -600)  # beyond that, counts of rare states run out of float64
    fit = ha.baum_welch(spec, [x, x], max_iter=n_steps, tol=0, pseudocount=pseudocount)
    report = ha.validate(spec, [x, x], trained=fit, n_steps=n_steps, pseudocount=pseudocount)
    assert report.ok, report


def test_a_row_never_used_may_be_any_distribution_but_must_be_one():
    model = ha.ModelSpec([1, 0], [[0.5, 0.5], [0, 1]], np.eye(2))
    for last_row, ok in (([0, 1], True), ([0.5, 0.5], True), ([0, 0], False), ([np.nan, np.nan], False)):
        trained = ([1, 0], [[0.5, 0.5], last_row], np.eye(2))
        assert ha.validate(model, [0, 0, 1], trained=trained).ok == ok


class TestLongFloat32:
    """At this length the log-likelihood honestly drifts by whole nats."""

    @pytest.fixture(scope="class")
    @staticmethod
    def x():
        return ha.sample(CPG, 40_000, seed=0).sequence

    @pytest.fixture(scope="class")
    @staticmethod
    def claims(x):
        return t.plain_log_space(CPG, x, np.float32)

    def test_drift_is_no_fault_and_over_a_nat_of_it_is_inconclusive(self, x, claims):
        assert abs(claims["log_likelihood"] - ha.log_likelihood(CPG, x)) > 1
        findings = {each.claim: each for each in ha.validate(CPG, x, **claims).findings}
        assert findings["log_likelihood"].verdict == "inconclusive"
        assert findings["path"].ok and findings["posteriors"].ok

    def test_one_wrong_state_is_still_found(self, x, claims):
        path = claims["path"].copy()
        path[30_000] ^= 1
        finding = ha.validate(CPG, x, path=path, precision="float32", explain=False).findings[0]
        assert (finding.verdict, finding.position) == ("fault", 30_000)

    def test_one_wrong_posterior_is_still_found(self, x, claims):
        posteriors = claims["posteriors"].copy()
        position = posteriors[:, 0].argmax()
        posteriors[position] += np.float32([-0.01, 0.01])
        finding = ha.validate(CPG, x, posteriors=posteriors, explain=False).findings[0]
        assert (finding.verdict, finding.position) == ("fault", position)

    def test_a_mistake_smaller_than_the_drift_is_still_found(self, x):
        claim = np.float32(ha.log_likelihood(CPG.replace(start=[1, 1]), x))
        finding = ha.validate(CPG, x, log_likelihood=claim).findings[0]
        assert (finding.verdict, finding.cause) == ("fault", "start left out")


def test_the_first_wrong_cell_is_named():
    table = np.log(t.forward())
    table[5:, 1] += 1e-6
    finding = ha.validate(MODEL, X, forward=table).findings[0]
    assert (finding.verdict, finding.position, finding.state) == ("fault", 5, "sheet")
    assert finding.found - finding.expected == pytest.approx(1e-6, rel=1e-6)


def test_a_forbidden_edge_is_named():
    model = ha.ModelSpec([1, 0], [[0.5, 0.5], [0, 1]], [[0.5, 0.5]] * 2, state_names=["early", "late"])
    finding = ha.validate(model, [0, 0, 0], path="early late early").findings[0]
    assert (finding.kind, finding.position) == ("forbidden", 2)
    assert "from 'late' to 'early'" in finding.message


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("-4.4179", "pass"),
        (-4.4179, "pass"),
        ("-4.4178", "precision loss"),
        ("-4.4177", "fault"),
        ("-4.41790", "fault"),
    ],
)
def test_printed_digits_set_the_tolerance(claim, verdict):
    """The answer is -4.417857."""
    assert ha.validate(TWO_STATE, "ACG", log_likelihood=claim).verdict == verdict


def test_the_textbook_s_rounded_table_passes_and_a_misprint_does_not():
    table = [[0.297, 0.002], [0.0594, 0.000599], [0.01188, 0.0001796]]
    assert ha.validate(TWO_STATE, "ACG", viterbi_table=table).verdict == "pass"
    table[1][1] = 0.000589
    assert ha.validate(TWO_STATE, "ACG", viterbi_table=table).findings[0].position == 1


@pytest.mark.parametrize(
    "path",
    [
        "".join("HSC"[state] for state in t.viterbi_path()),
        " -> ".join(t.NAMES[state].upper() for state in t.viterbi_path()),
        "".join(map(str, t.viterbi_path())),
        str(t.viterbi_path().tolist()),
        [t.NAMES[state] for state in t.viterbi_path()],
        t.viterbi_path().astype(float),
        t.viterbi_path().astype(np.uint8)[:, None],
        torch.tensor(t.viterbi_path())[None],
    ],
)
def test_paths_as_people_have_them(path):
    assert ha.validate(MODEL, X, path=path).verdict == "pass"


def test_columns_by_name():
    columns = dict(zip(t.NAMES[::-1], t.posteriors().T[::-1], strict=True))
    assert ha.validate(MODEL, X, posteriors=columns).verdict == "pass"


def test_float32_rows_in_a_list_set_the_precision():
    rounded = torch.tensor(t.posteriors(), dtype=torch.float32)
    assert ha.validate(MODEL, X, posteriors=list(rounded)).verdict == "pass"


def test_our_own_results_are_claims():
    parse = ha.viterbi(MODEL, X)
    assert ha.validate(MODEL, X, path=parse, posteriors=ha.posteriors(MODEL, X)).verdict == "pass"
    assert ha.validate(MODEL, X, path=parse.segments, posterior_path=ha.posterior_decode(MODEL, X)).verdict == "pass"


MALFORMED = [None, "nonsense", [], [[1, 2], [3]], {"a": 1}, np.nan, [np.nan] * len(X), [1e300] * len(X), 3j, object()]


@pytest.mark.parametrize("name", validator.CLAIMS)
def test_a_malformed_claim_is_a_fault_and_not_an_exception(name):
    for claim in [*MALFORMED, np.zeros((len(X), 3, 2)), np.full((len(X), 3), np.inf)]:
        report = ha.validate(MODEL, X, **{name: claim})
        assert report.verdict == "fault", report
        json.dumps(report.as_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({}, "at least one claim"), ({"pth": [0]}, "pth"), ({"path": [0], "precision": "half"}, "precision must be")],
)
def test_bad_usage(arguments, message):
    with pytest.raises(ha.InputError, match=message):
        ha.validate(MODEL, X, **arguments)


def test_the_engine_stands_in_on_long_input_and_says_so():
    x = ha.sample(CPG, 1_000_000, seed=1).sequence
    path = ha.viterbi(CPG, x).path
    report = ha.validate(CPG, x, path=path)
    assert report.ok and "engine stood in" in str(report)
    path[777_777] ^= 1
    assert ha.validate(CPG, x, path=path).findings[0].position == 777_777


@given(problems(), st.data())
@settings(max_examples=30)
def test_both_judges_give_the_same_findings(problem, data):
    spec, x = t.spec_of(problem), problem.observations
    claims = t.plain_log_space(spec, np.array(data.draw(st.permutations(x.tolist()))), "float64")
    claims["trained"] = spec

    def findings():
        report = ha.validate(spec, x, explain=False, **claims)
        return report.judge, [(each.claim, each.ok) for each in report.findings]

    by_reference = findings()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(choosing, "REFERENCE_UP_TO", 0)
        assert findings() == ("engine", by_reference[1])


@pytest.mark.parametrize("limit", [0, choosing.REFERENCE_UP_TO])
def test_a_path_of_labels_stands_for_its_best_states(limit, monkeypatch):
    monkeypatch.setattr(choosing, "REFERENCE_UP_TO", limit)
    model, sequence = BUILT_IN["eight-state"](), "AT" * 100 + "CG" * 100 + "TA" * 100
    segments = ha.viterbi(model, sequence).segments
    assert [segment.label for segment in segments] == ["genome", "island", "genome"]
    assert ha.validate(model, sequence, path=[segments[1]]).verdict == "pass"
    finding = ha.validate(model, sequence, path=[segments[1]._replace(end=300)]).findings[0]
    assert (finding.verdict, finding.position) == ("fault", 300)

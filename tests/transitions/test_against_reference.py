"""Each form of transitions through the verbs, beside the reference, and its gradient beside differences."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st

import hmmadapters as ha
import hmmreference as ref
from hmmadapters.api.reading import read
from hmmadapters.api.sampling import samples
from hmmadapters.training.direct import Likelihood
from hmmadapters.training.examples import Examples
from hmmreference import transitions as twin
from tests.engine.harness import small_blocks
from tests.transitions.forms import FORMS, case_of, cases

each_form = pytest.mark.parametrize("name", FORMS)


@each_form
@settings(max_examples=20)
@given(data=st.data())
def test_the_verbs_match_the_reference(name, data):
    model, table, chains, logs = data.draw(cases(name))
    scores, parses, tables = (verb(model, table, by="id") for verb in (ha.log_likelihood, ha.viterbi, ha.posteriors))
    for chain, emitted, score, parse, found in zip(chains, logs, scores, parses, tables, strict=True):
        assert score == pytest.approx(ref.log_likelihood(chain, emitted), rel=1e-10, abs=1e-10)
        best = ref.viterbi(chain, emitted).log_probability
        assert [parse.log_probability, ref.path_log_probability(chain, emitted, parse.path)] == pytest.approx(
            [best] * 2, rel=1e-10, abs=1e-10
        )
        np.testing.assert_allclose(found.probabilities, ref.posteriors(chain, emitted), rtol=0, atol=1e-10)


def assert_gradient_is_right(model, table, **options):
    spec, batch = read(model, table, **options)
    examples = Examples(spec, batch, weights=np.arange(len(batch)) % 3 + 0.5)
    likelihood = Likelihood(spec, examples, batch.covariates)
    vector = likelihood.free.vector
    value, gradient = likelihood.with_gradient(vector)
    assert value == pytest.approx(examples.log_likelihood(spec), rel=1e-10)
    values = [
        [examples.log_likelihood(likelihood.free.spec(vector + sign * step)) for sign in (1, -1)]
        for step in 1e-5 * np.eye(len(vector))
    ]
    np.testing.assert_allclose(gradient, np.subtract(*np.transpose(values)) / 2e-5, rtol=1e-5, atol=1e-6)


@each_form
@settings(max_examples=12)
@given(data=st.data(), block_length=st.sampled_from([3, 1000]))
def test_the_gradient_matches_differences(name, data, block_length):
    model, table, _, _ = data.draw(cases(name))
    with small_blocks(block_length):
        assert_gradient_is_right(model, table, by="id")


MATRIX = np.array([[0.7, 0.3, 0], [0.1, 0.6, 0.3], [0.5, 0.25, 0.25]])
COUNTS = ha.PoissonEmissions([1, 3, 6], feature_names=["y"])


@pytest.mark.parametrize(
    "form", [MATRIX, ha.ContinuousTime(MATRIX - np.eye(3), "t"), ha.StayOrJump([0.2, 0.3, 0.5], 0.4)]
)
def test_a_stationary_start_follows_the_transitions(form):
    model = ha.ModelSpec("stationary", form, COUNTS)
    np.testing.assert_allclose(model.start, twin.stationary(model.edges.as_matrix(3)), rtol=1e-12)
    assert_gradient_is_right(model, case_of("fixed", 0).table, by="id")


@pytest.mark.parametrize("frozen", [(), ("ends",), ("start", "emissions"), ("transitions",)])
def test_the_gradient_with_ends_and_frozen_parts(frozen):
    model = ha.ModelSpec([0.5, 0.5, 0], MATRIX * [[0.9], [1], [0.6]], COUNTS, [0.1, 0, 0.4], frozen=frozen)
    assert_gradient_is_right(model, case_of("fixed", 1).table, by="id")


@pytest.mark.parametrize("time", [1e-12, 0.3, 40, 1e9])
def test_a_chain_of_equal_rates_keeps_the_digits_of_tiny_probabilities(time):
    """It has no eigendecomposition. The number of steps taken is Poisson."""
    row = ha.ContinuousTime(np.eye(4, k=1), "t").matrices(np.array([[0, time]]))[0, 0]
    np.testing.assert_allclose(row[:3], np.exp(-time) * time ** np.arange(3) / [1, 1, 2], rtol=1e-12, atol=0)
    assert row.sum() == pytest.approx(1, abs=1e-14)


def test_the_twin_matches_scipy():
    generator = 3 * (MATRIX - np.eye(3))
    np.testing.assert_allclose(twin.interval_matrix(generator, 0.8), scipy.linalg.expm(0.8 * generator), rtol=1e-13)


@each_form
def test_files_pickles_streams_and_workers_give_the_same(name, tmp_path):
    model, table, _, _ = case_of(name, 3, has_logit_start=True)
    scores = list(ha.log_likelihood(model, table, by="id"))
    ha.save(model, tmp_path / "model.json")
    for copy in ha.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert list(ha.log_likelihood(copy, table, by="id")) == scores
    stream = ha.Filter(model)
    for rows in table[:1], table[1:3], table[3:5]:
        stream.update(rows)
    assert stream.log_likelihood == pytest.approx(scores[0], rel=1e-12)
    with ThreadPoolExecutor(2) as workers:
        assert list(ha.log_likelihood(model, table, by="id", executor=workers)) == pytest.approx(scores, rel=1e-12)
        spread = ha.baum_welch(model, table, by="id", max_iter=2, executor=workers)
    assert spread.log_likelihoods == pytest.approx(
        ha.baum_welch(model, table, by="id", max_iter=2).log_likelihoods, rel=1e-6
    )


@pytest.mark.parametrize("name", ["logit", "stay or jump"])
def test_the_other_verbs_take_the_form(name):
    model, table, chains, logs = case_of(name, 5)
    rows, (chain, emitted) = table[:5], (chains[0], logs[0])
    ranked = ha.best_paths(model, rows, 3)
    assert [each.log_probability for each in ranked] == pytest.approx(
        [ref.path_log_probability(chain, emitted, each.path) for each in ranked]
    )
    paths = np.array([each.path for each in ha.sample_paths(model, rows, 4000, seed=0)])
    np.testing.assert_allclose(np.eye(3)[paths].mean(0), ref.posteriors(chain, emitted), atol=0.03)


@pytest.mark.parametrize("name", FORMS)
def test_samples_and_forecasts_follow_the_steps(name):
    model, table, _, _ = case_of(name, 8)
    blind = table[:5].assign(y=np.nan)
    expected = ha.posteriors(model, blind).probabilities
    sampler = samples(model, None, 0, blind)
    np.testing.assert_allclose(np.eye(3)[[next(sampler).path for _ in range(1000)]].mean(0), expected, atol=0.06)
    ahead = ha.forecast(model, table[:2], covariates=table[2:5])
    expected = ha.posteriors(model, pd.concat([table[:2], blind[2:]])).probabilities[2:]
    np.testing.assert_allclose(ahead.probabilities, expected, atol=1e-12)
    np.testing.assert_allclose(ahead.density([0])[:, 0], expected @ np.exp(-model.emissions.rates[:, 0]), rtol=1e-12)


def test_a_rate_for_each_step_is_a_column_of_positions():
    table = pd.DataFrame({"y": [1, 5, 7, 0] * 2, "t": [0, 0.5, 0.5, 3] * 2, "id": [0] * 4 + [1] * 4})
    by_step, by_column = (
        ha.ModelSpec("stationary", form, COUNTS) for form in (ha.StayOrJump(3, [1, 0, 5]), ha.StayOrJump(3, 2, "t"))
    )
    assert list(ha.log_likelihood(by_step, table, by="id")) == pytest.approx(
        ha.log_likelihood(by_column, table, by="id")
    )
    for wrong in table[:3], table:
        with pytest.raises(ha.InvalidSequence, match="each sequence needs 4 positions"):
            ha.viterbi(by_step, wrong)


def test_stay_or_jump_never_makes_a_matrix():
    n_states = 20_000
    model = ha.ModelSpec("stationary", ha.StayOrJump(n_states, 0.01))
    logs = np.where(np.arange(n_states) == np.repeat([7, 19_000], 5)[:, None], 0.0, -9.0)
    assert ha.viterbi(model, logs).path.tolist() == [7] * 5 + [19_000] * 5
    assert ha.baum_welch(model, logs).model.transitions.rate == pytest.approx(np.log(9 / 8), rel=0.02)

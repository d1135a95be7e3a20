"""Each built-in family against its twin in the reference, and against the laws that any family obeys."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import hmmadapters as ha
import hmmreference as reference
from hmmadapters import emissions as e
from hmmadapters.emissions.entries import description_of, entries_of
from hmmadapters.inference.counting import expected_counts
from hmmadapters.spec.sequences import encode
from hmmreference import densities
from tests.emissions.examples import FAMILIES, model_of, simulated

each_family = pytest.mark.parametrize("family", FAMILIES.values(), ids=list(FAMILIES))


def twin_logs(family, values):
    names = [*(family.response_names or range(family.n_responses)), *family.covariates]
    columns = dict(zip(names, values.T, strict=True))
    return densities.log_emissions(description_of(family), entries_of(family), columns, family.n_responses)


@each_family
@settings(max_examples=5)
@given(seed=st.integers(0, 1000), spread=st.sampled_from([0, 0.3, 2]), length=st.sampled_from([1, 7, 150]))
def test_the_likelihood_is_that_of_the_reference(family, seed, spread, length):
    values, free = simulated(family, length, seed, missing=0.2)[0], family.free_parameters()
    family = free.emissions(free.vector + np.random.default_rng(seed).normal(0, spread, len(free.vector)))
    logs, model = twin_logs(family, values), model_of(family)
    assert family.log_probabilities(values) == pytest.approx(logs, rel=1e-9, abs=1e-9)
    expected = reference.log_likelihood(reference.Chain(model.start, model.transitions), logs)
    assert ha.log_likelihood(model, values) == pytest.approx(expected, rel=1e-9, abs=1e-9)


def test_the_twins_are_scipys_densities():
    for found, expected in [
        (densities.negative_binomial(7, 4, 2), stats.nbinom.logpmf(7, 2, 1 / 3)),
        (densities.binomial(3, 0.2, 9), stats.binom.logpmf(3, 9, 0.2)),
        (densities.beta_binomial(3, 0.25, 8, 9), stats.betabinom.logpmf(3, 9, 2, 6)),
        (densities.gamma(3, 6, 2), stats.gamma.logpdf(3, 9, scale=2 / 3)),
        (densities.exponential(3, 2), stats.expon.logpdf(3, scale=0.5)),
        (densities.log_normal(3, 1, 2), stats.lognorm.logpdf(3, 2, scale=np.e)),
        (densities.beta(0.3, 0.25, 8), stats.beta.logpdf(0.3, 2, 6)),
        (densities.student_t(3, 1, 2, 4), stats.t.logpdf(3, 4, 1, 2)),
        (densities.von_mises(3, 1, 50), stats.vonmises.logpdf(3, 50, 1)),
    ]:
        assert found == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("huge", [1e3, 1e9, 1e15, 1e80])
def test_a_family_keeps_its_digits_on_the_way_to_its_limit(huge):
    counts = np.arange(20.0)[:, None]
    for family, limit in [
        (e.NegativeBinomialEmissions(6, huge), stats.poisson.logpmf(counts, 6)),
        (e.BetaBinomialEmissions(0.3, huge, trials=19), stats.binom.logpmf(counts, 19, 0.3)),
        (e.StudentTEmissions(9, 3, huge), stats.norm.logpdf(counts, 9, 3)),
    ]:
        logs = family.log_probabilities(counts)
        assert logs == pytest.approx(twin_logs(family, counts), abs=1e-10)
        assert logs == pytest.approx(limit, abs=1e-12 + 500 / huge)
        scores = family.position_scores(counts)[list(family.parameters)[-1]]
        assert np.abs(scores).max() < 1e-12 + 500 / huge


@each_family
def test_the_gradient_is_that_of_the_likelihood(family):
    values, free = np.split(simulated(family, 120, missing=0.1)[0], 2), family.free_parameters()

    def score(vector):
        return sum(ha.log_likelihood(model_of(free.emissions(vector)), values))

    statistics = expected_counts(model_of(family), encode(values, family))[0].emissions
    slopes = [(score(free.vector + h) - score(free.vector - h)) / 2e-5 for h in 1e-5 * np.eye(len(free.vector))]
    assert free.gradient(family, statistics) == pytest.approx(slopes, abs=1e-5)
    assert len(free.vector) == family.n_parameters() and len(set(free.names("ab"))) == len(free.estimates(family))


@each_family
def test_the_m_step_reaches_the_maximum_which_is_near_the_truth(family):
    (values, path), free = simulated(family, 3000, missing=0.05), family.free_parameters()
    values, weights = family.extended(values), np.eye(2)[path]
    start = free.emissions(free.vector + 0.2)
    new = start.reestimated(start.density().statistics(values, weights), 0.0)
    assert np.abs(free.gradient(new, new.density().statistics(values, weights))).max() < 0.02
    gain = np.vdot(weights, np.nan_to_num(new.density().logs(values), neginf=0))
    gain -= np.vdot(weights, np.nan_to_num(family.density().logs(values), neginf=0))
    assert 0 < 2 * gain < stats.chi2.ppf(0.9999, family.n_parameters())  # Wilks: so the sampler is right too


@each_family
def test_it_survives_a_file_the_builder_and_pomegranate(family, tmp_path):
    model, values = model_of(family), np.split(simulated(family, 100)[0], 2)
    builder = ha.ModelBuilder().silent("hub", to={"0": 0.6, "1": 0.4})
    builder.state("0", family.taken([0]), start=0.5, to={"0": 0.75, "hub": 0.25})
    builder.state("1", family.taken([1]), start=0.5, to={"1": 0.75, "hub": 0.25})
    expected = ha.baum_welch(model, values, max_iter=1, frozen="transitions")
    for each in (model, builder.spec()):
        ha.save(each, tmp_path / "model.json")
        loaded = ha.load(tmp_path / "model.json")
        fit = ha.baum_welch(loaded, values, max_iter=1, frozen="transitions")
        assert fit.log_likelihoods == pytest.approx(expected.log_likelihoods, abs=1e-4)
        assert fit.n_parameters == expected.n_parameters and "Emissions" in loaded._repr_html_()
    loaded = ha.accelerate(model)
    loaded.summarize(np.array(values))
    loaded.from_summaries()
    assert sum(ha.log_likelihood(loaded, values)) == pytest.approx(
        ha.baum_welch(model, values, max_iter=1).log_likelihood
    )


@pytest.mark.short_route
def test_lags_restart_with_each_sequence_and_carry_on_in_a_stream():
    model = model_of(family := FAMILIES["autoregression"])
    parts = np.split(values := simulated(family, 40)[0], [2, 25])
    assert ha.log_likelihood(model, parts) == pytest.approx([ha.log_likelihood(model, part) for part in parts])
    stream = ha.Filter(model)
    for part in parts:
        stream.update(part)
    assert stream.log_likelihood == pytest.approx(ha.log_likelihood(model, values), rel=1e-12)


@pytest.mark.short_route
def test_a_frame_gives_symbols_factors_and_formulas_by_name(tmp_path):
    from hmmadapters.core.formulas import Formula

    frame = pd.DataFrame({"site": ["b", "a", "b"], "depth": [2, 4, 8], "k": [3, 0, 9], "cover": ["wood", None, "open"]})
    counts = e.RegressionEmissions(
        e.PoissonEmissions([1, 2]),
        {"rate": {"site[T.b]": np.log(3)}},
        {"rate": "log(depth)"},
        formulas=[Formula("~ site + log(depth)", frame)],
    )
    model = model_of(e.ProductEmissions({"cover": [[0.9, 0.1], [0.3, 0.7]], "k": counts}, {"cover": ["open", "wood"]}))
    logs = stats.poisson.logpmf([[3], [0], [9]], np.outer([6, 4, 24], [1, 2])) + np.log(
        [[0.1, 0.7], [1, 1], [0.9, 0.3]]
    )
    ha.save(model, tmp_path / "model.json")
    for each in (model, ha.load(tmp_path / "model.json", as_spec=True)):
        assert ha.log_likelihood(each, frame) == pytest.approx(ha.log_likelihood(model_of(None), logs), rel=1e-12)
    for column, value, message in [
        ("site", "c", "level 'c'"),
        ("cover", "bog", "column 'cover'"),
        ("depth", 0, r"log\(depth\) is -inf at position 0"),
        ("depth", np.nan, "'depth' at position 0 is nan"),
        ("k", -1, "'k' at position 0 is -1"),
    ]:
        with pytest.raises(ha.InvalidSequence, match=message):
            ha.viterbi(model, frame.assign(**{column: value}))


def test_a_state_that_only_emits_a_code_has_no_parameters():
    family = e.PointMassEmissions(e.GaussianEmissions([90, 0], [100, 1]), [0, 1], at=999)
    family = e.RegressionEmissions(family, {"mean": {"x": 0}}, shared="mean:x")
    assert family.free_parameters().names(["alive", "dead"]) == ["mean[alive]", "sd[alive]", "mean:x"]
    model = ha.ModelSpec([1, 0], [[0.9, 0.1], [0, 1]], family)
    fit = ha.baum_welch(model, np.array([[80, 1], [92, 0], [84, 1], [96, 0], [999, 0]]), tol=1e-9)
    assert fit.model.emissions.free_parameters().estimates(fit.model.emissions) == pytest.approx([94, 2, -12], rel=1e-5)


def test_a_parameter_comes_back_from_its_limit():
    counts = np.random.default_rng(0).negative_binomial(5, 0.2, (500, 1))
    statistics = (near := e.NegativeBinomialEmissions(20, 5)).density().statistics(counts, np.ones((500, 1)))
    far = e.NegativeBinomialEmissions(20, 1e15).reestimated(statistics, 0.0)
    assert far.size == pytest.approx(near.reestimated(statistics, 0.0).size, rel=1e-4)


def test_bounds_hold_in_training_and_in_files(tmp_path):
    family = e.StudentTEmissions([0, 6], 1, 30, bounds={"df": (20, None), "scale": (None, 1.5)})
    ha.save(model_of(family), tmp_path / "model.json")
    fit = ha.baum_welch(ha.load(tmp_path / "model.json", as_spec=True), simulated(FAMILIES["t"], 500)[0], max_iter=3)
    assert fit.model.emissions.df.min() == 20 and fit.model.emissions.scale.max() == 1.5


def test_free_variances_stay_above_their_floor():
    free = e.GaussianEmissions([0, 1], [1, 1], min_variance=0.5).free_parameters()
    low = free.emissions(free.vector - 9)
    assert (low.covariances == 0.5).all()
    assert not free.gradient(low, low.density().statistics(np.full((5, 1), -9.0), np.eye(2)[[0] * 5])).any()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: model_of(ha.NegativeBinomial(3, 10)), "are durations"),
        (lambda: model_of([ha.NegativeBinomial(3, 10)] * 2), "are durations"),
        (lambda: ha.ModelBuilder().state("a", ha.NegativeBinomial(3, 10)), "are durations"),
        (lambda: ha.learn([1, 2], 2, family=ha.NegativeBinomial), "are durations"),
        (lambda: ha.NegativeBinomial([3, 4], [10, 20]), "this is a duration"),
        (lambda: ha.viterbi(model_of(FAMILIES["gamma, shared"]), [1, 0]), "position 1 is 0, not a number above 0"),
        (lambda: ha.viterbi(model_of(FAMILIES["von Mises"]), [90]), "radians"),
        (lambda: ha.viterbi(model_of(FAMILIES["binomial"]), [13]), "at most the number of trials"),
        (lambda: e.GammaEmissions([1, 2], [1, 2], shared="sd"), "same in all states"),
        (lambda: e.RegressionEmissions(FAMILIES["t"], {"mean": {"x": 1}}), "no parameter 'mean'"),
        (lambda: e.PointMassEmissions(e.GaussianEmissions([[0, 0]], [np.eye(2)]), 0.1), "independent numbers"),
        (
            lambda: e.ProductEmissions({"a": e.BinomialEmissions(0.5, trials="b"), "b": e.PoissonEmissions([1])}),
            "before",
        ),
        (lambda: e.ProductEmissions({"a": [[0.5, 0.5]]}, {"a": "12"}), "are numbers"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ha.InputError, match=message):
        make()

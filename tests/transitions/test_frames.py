"""Forms of transitions on data frames, with whatever goes beside a frame: labels, weights and paths."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import hmmadapters as ha

MATRIX = [[0.8, 0.2], [0.3, 0.7]]
LEVELS = ha.GaussianEmissions([0, 2], [1, 1], feature_names=["y"])
PLAIN = ha.ModelSpec([0.5, 0.5], MATRIX, LEVELS, state_names=["a", "b"])
FRAME = pd.DataFrame(
    {"id": [7, 2] * 3, "x": [1, 0, 2, 5, 3, 1.0], "y": [0.1, 2.2, 1.4, -0.3, 2.5, 0.7], "state": list("abbbba")},
    index=[3.5, 1.0, 9.0, 2.0, 8.0, 0.0],
)
QUICK = {"restarts": 1, "max_iter": 1}


def test_residuals_count_a_start_by_covariates_once():
    start = ha.Logit([0.5, 0.5], "~ x", effects={"x": [0, np.log(3)]})
    expected = ha.pseudo_residuals(PLAIN.replace(start=[0.25, 0.75]), FRAME)
    assert_allclose(ha.pseudo_residuals(PLAIN.replace(start=start), FRAME), expected)


def test_a_labelled_death_is_exact_in_every_verb():
    model = ha.ModelSpec([1, 0], ha.ContinuousTime([[0, 0.3], [0, 0]], "t", exact=[1]), LEVELS)
    visits, labels = pd.DataFrame({"t": [0, 1, 4], "y": np.nan}), [0, 0, 1]
    expected = np.log(0.3) - 0.3 * 4
    assert ha.log_likelihood(model, visits, labels=labels) == pytest.approx(expected)
    assert ha.baum_welch(model, visits, labels=labels, max_iter=0).log_likelihood == pytest.approx(expected)
    assert ha.estimate(model, visits, labels, frozen="emissions").transitions.rates[0, 1] == pytest.approx(0.25, 1e-3)
    stream = ha.Filter(model)
    for at, label in enumerate(labels):
        stream.update(visits.iloc[[at]].to_dict("list"), labels=[label])
    assert stream.log_likelihood == pytest.approx(expected)


@pytest.mark.parametrize("weights", [{2: 0, 7: 3}, pd.Series({2: 0, 7: 3})])
def test_weights_go_by_name(weights):
    fit = ha.baum_welch(PLAIN, FRAME, by="id", weights=weights, max_iter=0)
    assert fit.log_likelihood == pytest.approx(3 * ha.log_likelihood(PLAIN, FRAME.iloc[::2]))


def test_labels_and_paths_go_by_name_or_by_index():
    column, parses = FRAME["state"].sort_index(), ha.viterbi(PLAIN, FRAME.groupby("id"))
    assert ha.log_likelihood(PLAIN, FRAME, labels=column) == ha.log_likelihood(PLAIN, FRAME, labels="abbbba")
    for given, expected in [
        (column, ["abb", "bba"]),
        (column.where(FRAME["x"] > 1), ["?bb", "?b?"]),
        (column.map({"b": 1}), ["?bb", "bb?"]),
        (parses, parses[::-1]),
    ]:
        found, right = (ha.log_likelihood(PLAIN, FRAME, by="id", labels=each) for each in (given, expected))
        assert found == right
    for paths in (column, {2: "bba", 7: "abb"}):
        assert_allclose(ha.estimate(PLAIN, FRAME, paths, by="id").transitions, [[0, 1], [1 / 3, 2 / 3]])
    repeated = FRAME.set_axis([0, 0, 1, 1, 2, 2])
    with pytest.raises(ha.InputError, match="no label may repeat"):
        ha.viterbi(PLAIN, repeated, by="id", labels=repeated["state"])


def test_learn_finds_the_features():
    frame = FRAME[["id", "x", "y"]]
    fit = ha.learn(frame.groupby(frame["id"]), 2, transitions="~ x", **QUICK)
    assert fit.model.emissions.feature_names == ("y",)
    fit = ha.learn(frame, 2, by="id", family="gaussian ~ x", transitions="~ x", **QUICK)
    assert fit.model.emissions.covariates == fit.model.chain_columns == ("x",)


def test_only_text_is_a_factor():
    assert ha.Logit(MATRIX, "~ x", FRAME.astype(object)).formula.terms == ("x",)
    with pytest.raises(ha.InputError, match="holds dates"):
        ha.Logit(MATRIX, "~ x", FRAME.assign(x=pd.date_range("2020", periods=6)))


def test_dates_as_text_count_in_days():
    model = PLAIN.replace(transitions=ha.ContinuousTime([[0, 1], [2, 0]], "t"))
    dated = FRAME.iloc[:3].assign(t=["2020-02-28", "2020-03-01", "2020-03-01 12:00"])
    assert ha.log_likelihood(model, dated) == pytest.approx(ha.log_likelihood(model, dated.assign(t=[0, 2, 2.5])))
    for times in (["01/02/2020"] * 3, ["2020", "2021", "2022"], ["2020-02-30"] * 3):
        with pytest.raises(ha.InputError, match="dates such as 2020-01-31"):
            ha.viterbi(model, dated.assign(t=times))


def test_a_forecast_reads_values_by_their_columns():
    both = ha.GaussianEmissions([[0, 5], [0, 5]], [[1, 1], [1, 1]], feature_names=["y", "z"])
    model = PLAIN.replace(emissions=ha.RegressionEmissions(both, effects={"mean": {"x": 1}}))
    ahead = ha.forecast(model, FRAME.assign(z=5), covariates={"x": [1]})
    assert_allclose(ahead.density(pd.DataFrame({"z": [6], "y": [2]})), [[norm.pdf(0) * norm.pdf(1)]])


def test_a_filter_takes_the_rows_of_a_frame():
    stream = ha.Filter(PLAIN)
    for _, row in FRAME[["x", "y"]].iterrows():
        stream.update(row)
    assert stream.log_likelihood == pytest.approx(ha.log_likelihood(PLAIN, FRAME))


def test_pictures_read_covariates():
    model = PLAIN.replace(transitions=ha.Logit(MATRIX, "~ x"))
    assert ha.plots.posteriors(model, FRAME).axes
    with pytest.raises(ha.InputError, match="in this model they vary"):
        ha.plots.trellis(model, FRAME)


def test_variational_bayes_does_not_drop_a_stationary_start():
    with pytest.raises(ha.InputError, match="not a stationary one"):
        ha.variational_bayes(PLAIN.replace(start="stationary"), FRAME)


def test_whole_times_keep_all_their_digits():
    model = PLAIN.replace(transitions=ha.ContinuousTime([[0, 0.01], [0.02, 0]], "t"))
    near, far = (FRAME.assign(t=origin + 100 * np.arange(6)) for origin in (0, 1_700_000_000_000_000_000))
    assert ha.log_likelihood(model, far) == ha.log_likelihood(model, near)


@pytest.mark.parametrize("pause", [1e12, 1e100])
def test_one_long_break_does_not_spoil_the_rates(pause):
    y = np.random.default_rng(0).normal(np.arange(300) // 15 % 2 * 4)
    frame = pd.DataFrame({"y": y, "t": np.append(np.arange(299), pause)})
    rates = ha.learn(frame, 2, time="t", restarts=2).model.transitions.rates
    assert_allclose(-rates.diagonal(), 1 / 15, rtol=0.2)

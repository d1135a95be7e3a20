"""Every form that `family=` takes."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

import hmmadapters as ha
from tests.emissions.examples import FAMILIES, model_of, simulated

D = torch.distributions
TEXTS = {
    "negative binomial": "negative_binomial",
    "beta-binomial": "beta_binomial(trials=n)",
    "log-normal": "lognormal",
    "zero-inflated": "zero_inflated_poisson",
    "zeros": "gamma",
    "depth": {"y": "negative_binomial ~ x + offset(z)"},
    "product": {"step": "gamma", "turn": "von_mises", "cover": "symbols"},
}


@pytest.mark.parametrize("name", [*TEXTS, "shared effect, death"])
def test_it_finds_the_optimum_that_lies_near_the_truth(name):
    truth = FAMILIES[name].with_feature_names(FAMILIES[name].response_names or ["y"])
    frame = pd.DataFrame(simulated(truth, 600, missing=0.03)[0], columns=truth.feature_names)
    fit, best = ha.learn(frame, 2, family=TEXTS.get(name, truth), restarts=2), ha.baum_welch(model_of(truth), frame)
    assert fit.log_likelihood > best.log_likelihood - 1  # which of two states starts is a toss
    assert fit.n_parameters == best.n_parameters and fit.model.emissions.feature_names == truth.feature_names


def test_a_formula_with_one_state_is_least_squares():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"year": rng.uniform(1990, 2020, 300), "site": rng.choice(["a", "b", "c"], 300)})
    frame["y"] = 1e-4 * (0.3 * frame.year + (frame.site == "b") + rng.normal(size=300))
    family = ha.learn(frame, 1, family="gaussian ~ year + shared(site) + lag(1)", tol=1e-8).model.emissions
    design = np.column_stack([np.ones(300), frame.year, frame.y.shift(), frame.site == "b", frame.site == "c"])
    found = [
        family.parameters[key].item()
        for key in ("means", "mean:year", "mean:lag(1)", "mean:site[T.b]", "mean:site[T.c]")
    ]
    assert found == pytest.approx(np.linalg.lstsq(design[1:], frame.y[1:])[0], rel=1e-3)
    assert family.shared == {"mean:site[T.b]", "mean:site[T.c]"}


class Logistic(ha.Emissions):
    constraints = {"centre": "real", "spread": "positive"}

    def log_density(self, x, centre, spread):
        distances = np.abs(x - centre) / spread
        return -distances - 2 * np.log1p(np.exp(-distances)) - np.log(spread)


ROUNDED = pd.DataFrame({"y": np.random.default_rng(0).gamma(9, 0.5, 150).round().clip(1), "x": np.arange(150) % 2.0})
ROUNDED.loc[50:90, "y"] = 4.0


@pytest.mark.parametrize(
    "family",
    [
        "gamma",
        "student_t",
        Logistic,
        D.Normal,
        "gaussian; variance ~ x",
        ha.GammaEmissions(4, 1),
        ha.GaussianEmissions([4], [1]),
        ha.PointMassEmissions(Logistic(4, 1), 0.1, at=2),
    ],
    ids=str,
)
def test_no_state_collapses_onto_a_value_that_rounding_repeats(family):
    fit = ha.learn(ROUNDED, 2, family={"y": family}, restarts=1, max_iter=10)
    peak = fit.model.emissions.log_probabilities(ROUNDED[list(fit.model.emissions.feature_names)].to_numpy()).max()
    assert 0 < peak < 1  # a state sits on the run of fours, about as widely as they were rounded
    assert np.diff(fit.objectives).min() > -1e-9


def test_a_collapse_that_no_m_step_holds_back_is_refused():
    with pytest.raises(ha.InvalidModel, match="collapsed onto the value 4"):
        ha.learn(ROUNDED, 2, family={"y": Logistic}, transitions="~ x", restarts=1)


def test_a_torch_class_is_a_family(tmp_path):
    truth = model_of(ha.TorchEmissions(D.Weibull, scale=[1, 6], concentration=[1.5, 4]))
    values = ha.sample(truth, 500, seed=0).sequence
    logs = stats.weibull_min.logpdf(values, [1.5, 4], scale=[1, 6])
    assert ha.log_likelihood(truth, values) == pytest.approx(ha.log_likelihood(model_of(None), logs), rel=1e-12)
    fit = ha.learn(values, 2, family=D.Weibull, restarts=1)
    assert np.sort(fit.model.emissions.scale.ravel()) == pytest.approx([1, 6], rel=0.1)
    ha.save(fit.model, tmp_path / "model.json")
    assert ha.log_likelihood(ha.load(tmp_path / "model.json"), values) == pytest.approx(fit.log_likelihood)
    own = ha.TorchEmissions(type("Own", (D.Weibull,), {}), scale=[1, 6], concentration=2)
    with pytest.raises(ha.UnsupportedModel, match="torch's own"):
        ha.save(model_of(own), tmp_path / "model.json")


def test_a_torch_class_of_vectors_is_one_too():
    rng, shares = np.random.default_rng(0), np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])
    path = ha.sample(model_of(np.eye(2)), 300, seed=1).path
    counts, proportions = (
        rng.multinomial(rng.integers(5, 20, 300), shares[path]),
        [rng.dirichlet(20 * shares[k]) for k in path],
    )
    family = ha.TorchEmissions(D.Multinomial, probs=shares)
    expected = stats.multinomial.logpmf(counts[:, None], counts.sum(1)[:, None], shares)
    assert family.log_probabilities(counts) == pytest.approx(expected, rel=1e-10)
    counted = ha.estimate(model_of(family), counts, path).emissions.probs
    assert counted[0] == pytest.approx(counts[path == 0].sum(0) / counts[path == 0].sum(), rel=1e-5)
    found = ha.learn(np.array(proportions), 2, family=D.Dirichlet, restarts=1).model.emissions.concentration
    assert found[np.argsort(-found[:, 0])] == pytest.approx(20 * shares, rel=0.25)


@pytest.mark.parametrize(
    ("family", "message"),
    [
        ("binomial", "number of trials"),
        ("poisson(trials=3)", "has no trials"),
        ("poisson ~ x", "say which of the columns"),
        ({"k": "poisson ~ nope"}, "no column 'nope'"),
        ({"k": "poisson; size ~ x"}, "no parameter 'size'"),
        ({"k": "poisson ~ open('f')"}, "may have columns"),
        ({"x": "gamma"}, "not a number above 0"),
        ({"k": D.Uniform}, "'high' of Uniform cannot be learned"),
        ({"k": D.MixtureSameFamily}, "a function that makes it"),
        ({"k": D.GeneralizedPareto}, "in float64"),
        ({"k": 3}, "family must be"),
        ({}, "empty"),
    ],
)
def test_mistakes_are_named(family, message):
    with pytest.raises(ha.InputError, match=message):
        ha.learn(pd.DataFrame({"k": [1, 2, 5], "m": [1, 1, 2], "x": [0.5, -1, 2]}), 2, family=family)


@pytest.mark.parametrize("case", ["regression", "trend", "scales", "outlier"])
def test_the_floor_on_a_spread_is_not_set_by_the_spread_between_values(case):
    rng, is_narrow = np.random.default_rng(0), np.arange(400) // 20 % 2 == 0
    x, noise = rng.normal(size=400), rng.normal(0, np.where(is_narrow, 0.1, 2))
    family, y = {
        "regression": ("gaussian ~ x", 1e4 * x + noise),
        "trend": ("gaussian ~ lag(1)", (50 + noise).cumsum()),
        "scales": ("gaussian", np.where(is_narrow, noise, 1e3 * noise)),
        "outlier": ("gaussian", np.append(noise[1:], 1e5)),
    }[case]
    fit = ha.learn(pd.DataFrame({"x": x, "y": y}), 2 + (case == "outlier"), family={"y": family}, restarts=3)
    assert np.abs(np.sqrt(fit.model.emissions.parameters["covariances"]) - 0.1).min() < 0.015


def test_constant_values_get_one_floor_whatever_their_sum_rounds_to():
    assert ha.learn(np.full(400, 3.0), 1, family="log_normal").model.emissions.sdlog[0, 0] == pytest.approx(1e-3)


def test_far_in_the_tail_of_a_weibull_the_density_is_zero():
    family = ha.TorchEmissions(D.Weibull, scale=[1, 9], concentration=[1000, 2])
    expected = np.log(0.5) + stats.weibull_min.logpdf(9, 2, scale=9)
    assert ha.log_likelihood(ha.ModelSpec([0.5, 0.5], np.eye(2), family), [9.0]) == pytest.approx(expected)


def test_a_state_that_alone_can_emit_some_value_is_not_dropped():
    family = ha.PointMassEmissions(ha.GaussianEmissions([5, 0], [4, 1]), mass=[0, 1], at=999)
    values = np.where(np.arange(200) // 20 % 2, 999, np.random.default_rng(0).normal(5, 2, 200))
    assert ha.learn(values, 2, family=family, restarts=2).model.transitions.diagonal().min() > 0.9


def test_a_pair_of_close_values_does_not_lower_the_floor():
    values = np.append(np.random.default_rng(0).normal(size=40), [5, 5 + 1e-9])
    assert ha.learn(values, 1).model.emissions.min_variance == pytest.approx(1e-6 * values.var())

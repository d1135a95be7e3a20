"""torch's families and the terms of formulas, against their twins in the reference."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import hmmadapters as ha
from hmmadapters.core.formulas import Formula
from hmmadapters.emissions.entries import description_of
from hmmreference import densities, formulas
from tests.emissions.examples import model_of
from tests.emissions.test_families import twin_logs

D = torch.distributions
DRAWS = {
    "real": lambda rng, shape: rng.normal(0, 1, shape),
    "positive": lambda rng, shape: rng.uniform(0.7, 4, shape),
    "probability": lambda rng, shape: rng.uniform(0.1, 0.9, shape),
    "simplex": lambda rng, shape: rng.dirichlet([3, 3], shape[0]),
}


def torch_family(name, rng):
    if name in ("Uniform", "Binomial"):
        given = {"low": rng.random(2), "high": 2} if name == "Uniform" else {"total_count": 9, "logits": rng.random(2)}
        return ha.TorchEmissions(getattr(D, name), **given)
    values = [[1.0, 0.0]] if name in ("Bernoulli", "OneHotCategorical") else [[0.5, 0.5]]
    values = np.multiply(values, 2 if name in ("Geometric", "NegativeBinomial", "Poisson", "Multinomial") else 1)
    constraints = ha.TorchEmissions.flat(values, 1, getattr(D, name)).constraints
    return ha.TorchEmissions(getattr(D, name), **{key: DRAWS[each](rng, (2, 2)) for key, each in constraints.items()})


@pytest.mark.parametrize("name", [*densities.TORCH, *densities.TORCH_VECTORS])
@settings(max_examples=4)
@given(seed=st.integers(0, 1000))
def test_a_torch_family_has_the_density_of_the_textbook(name, seed):
    family = torch_family(name, rng := np.random.default_rng(seed))
    path = rng.integers(2, size=12)
    values = rng.multinomial(7, [0.3, 0.7], 12) if name == "Multinomial" else family.sample(path, rng)
    values = np.vstack([values, np.full(family.n_features, np.nan)])
    assert densities.is_known(description_of(family))
    tolerance = 1e-6 if name == "VonMises" else 1e-9  # torch's Bessel function is a short polynomial
    assert family.log_probabilities(values) == pytest.approx(twin_logs(family, values), rel=tolerance, abs=tolerance)


def test_the_ends_of_a_support_are_kept_and_the_rest_is_learnt(tmp_path):
    truth = model_of(ha.TorchEmissions(D.Pareto, scale=2, alpha=[1, 12]))
    values = ha.sample(truth, 600, seed=0).sequence
    fit = ha.learn(values, 2, family=D.Pareto, restarts=1)
    assert (fit.model.emissions.scale == values.min()).all()
    assert np.sort(fit.model.emissions.alpha.ravel()) == pytest.approx([1, 12], rel=0.2)
    assert ha.log_likelihood(truth, [3.0, 1.9]) == -np.inf
    uniform = model_of(ha.TorchEmissions(D.Uniform, low=[0, 1], high=[2, 5]))
    assert ha.viterbi(uniform, [0.0, 0.5, 3.0, 5.0]).path.tolist() == [0, 0, 1, 1]
    trained = ha.baum_welch(uniform, ha.sample(uniform, 300, seed=0).sequence)
    assert trained.n_parameters == 3 and trained.model.transitions == pytest.approx(uniform.transitions, abs=0.07)
    assert np.isfinite(ha.pseudo_residuals(uniform, [0.5, 3.0])).all()
    ha.save(trained.model, tmp_path / "model.json")
    assert ha.load(tmp_path / "model.json", as_spec=True).emissions.high.tolist() == [[2], [5]]
    with pytest.raises(ha.InvalidModel, match="not above its low"):
        model_of(ha.TorchEmissions(D.Uniform, low=[0, 3], high=2))


def test_a_function_makes_a_family_of_a_wrapper(tmp_path):
    def two_rates(share, slow, fast):
        choice = D.Categorical(torch.stack([share, 1 - share], -1))
        return D.MixtureSameFamily(choice, D.Exponential(torch.stack([slow, fast], -1)))

    def log_laplace(centre, spread):
        return D.TransformedDistribution(D.Laplace(centre, spread), D.ExpTransform())

    x, constraints = np.array([[0.3], [4.0]]), {"share": "proportion", "slow": "positive", "fast": "positive"}
    mixed = ha.TorchEmissions(two_rates, constraints, share=[0.2, 0.6], slow=0.5, fast=3)
    expected = [0.2, 0.6] * stats.expon.pdf(x, scale=2) + [0.8, 0.4] * stats.expon.pdf(x, scale=1 / 3)
    assert mixed.log_probabilities(x) == pytest.approx(np.log(expected), rel=1e-12)
    family = ha.TorchEmissions(log_laplace, {"centre": "real", "spread": "positive"}, centre=[0, 3], spread=0.5)
    assert family.log_probabilities(x) == pytest.approx(stats.loglaplace.logpdf(x, 2, scale=np.exp([0, 3])), rel=1e-12)
    values = ha.sample(model_of(family), 300, seed=0).sequence
    fit = ha.learn(values, 2, family=family.taken([0]), restarts=1, max_iter=5)
    assert np.sort(fit.model.emissions.centre.ravel()) == pytest.approx([0, 3], abs=0.2)
    with pytest.raises(ha.UnsupportedModel, match="torch's own"):
        ha.save(fit.model, tmp_path / "model.json")


FACTORS = ["x", "k", "site", "C(g)", "log(x)", "np.sqrt(x + k)", "I(x**2 - 1 / k)", "I(x > 2)", "sin(2 * pi * x % 3)"]
FACTORS += ["scale(x)", "center(log1p(k))", "scale(-x, ddof=0)", "bs(x, df=5)", "bs(x, df=3, degree=1)"]
PRODUCTS = st.builds(str.join, st.sampled_from(":*"), st.lists(st.sampled_from(FACTORS), min_size=1, max_size=2))


def table_of(seed):
    rng = np.random.default_rng(seed)
    factors = {"g": rng.permutation(12) % 3, "site": list("abc") * 4}
    return pd.DataFrame({"x": rng.uniform(0.1, 4, 12), "k": rng.integers(1, 9, 12), **factors})


@settings(max_examples=40)
@given(st.lists(PRODUCTS, min_size=1, max_size=3), st.integers(0, 1000))
def test_the_terms_of_a_formula_are_those_of_the_reference(products, seed):
    formula, later = Formula("~ " + " + ".join(products), table := table_of(seed)), table[:7]
    assert formulas.is_known(formula.settings())
    expected = [list(formulas.terms(formula.settings(), row).values()) for row in later.to_dict("records")]
    assert formula.design(later) == pytest.approx(np.array(expected), rel=1e-10, abs=1e-12)


@pytest.mark.parametrize("text", ["~ 2:x", "~ x:0.5", "~ I(site)", "~ scale(`x`)"])
def test_the_reference_declines_terms_that_their_names_do_not_define(text):
    assert not formulas.is_known(Formula(text, table_of(0)).settings())


def test_a_regression_on_a_formula_has_a_twin():
    table = table_of(0).assign(y=np.arange(12.0))
    family = ha.learn(table, 1, family={"y": "poisson ~ scale(x) + site + offset(log(k))"}).model.emissions
    values = table.assign(site=np.arange(12) % 3)[list(family.feature_names)].to_numpy()
    assert densities.is_known(description_of(family))
    assert family.log_probabilities(values) == pytest.approx(twin_logs(family, values), rel=1e-10)

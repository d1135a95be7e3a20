"""The numeric families as pomegranate's and hmmlearn's models, and theirs on our kernels."""

import copy

import numpy as np
import pytest
import torch
from hmmlearn import hmm
from numpy.testing import assert_allclose
from pomegranate.distributions import Normal, Poisson
from pomegranate.gmm import GeneralMixtureModel
from scipy import stats

import hmmadapters as ha
from tests.adapters.hosts import default_float64
from tests.inference.families import KINDS, example, sticky

each_kind = pytest.mark.parametrize("kind", KINDS)


def assert_same(model, expected, rtol):
    found, wanted = (ha.to_spec(each).emissions.numeric.parameters for each in (model, expected))
    for name in wanted:
        assert_allclose(found[name], wanted[name], rtol=rtol, atol=1e-12)


@each_kind
def test_exports_score_alike_by_their_own_code(kind):
    spec, values = example(kind, ties=[0, 1, 0])
    expected = pytest.approx(ha.log_likelihood(spec, values), rel=1e-10)
    with default_float64():
        assert ha.to_pomegranate(spec).log_probability(values[None]).item() == expected
    if kind == "bernoulli":
        with pytest.raises(ha.UnsupportedModel):
            ha.to_hmmlearn(spec)
    else:
        assert ha.to_hmmlearn(spec).score(values) == expected
        assert_same(ha.accelerate(ha.to_hmmlearn(spec)), spec, rtol=0)


@each_kind
def test_an_accelerated_model_keeps_ties_gaps_and_training(kind):
    spec, values = example(kind, length=400, gaps=0.2, ties=[0, 1, 0])
    model, expected = ha.accelerate(spec), ha.baum_welch(spec, values, max_iter=2, tol=0).model
    model.max_iter, model.tol = 2, 0
    assert model.distributions[0] is model.distributions[2]
    assert model.log_probability(values[None]).item() == pytest.approx(ha.log_likelihood(spec, values), rel=1e-13)
    assert_same(ha.baum_welch(model, values, max_iter=2, tol=0).model, expected, rtol=1e-10)
    earlier = ha.to_spec(model)
    assert_same(model.fit(values[None]), expected, rtol=1e-8)
    assert_same(ha.accelerate(earlier), spec, rtol=0)


@pytest.mark.parametrize(
    "change", ["nothing", "inertia", "frozen component", "frozen weights", "mixed kinds", "shared"]
)
def test_mixtures_train_as_their_own_code_would(change):
    class Unknown(GeneralMixtureModel):
        """Which the kernels do not take over."""

    def model(mixture):
        normals = [Normal([mean, 1.0], [2.0, 3.0], "diag") for mean in (-1.0, 0.0, 1.0, 2.0)]
        if change == "inertia":
            normals[0] = Normal([-1.0, 1.0], [2.0, 3.0], "diag", inertia=0.5)
        elif change == "frozen component":
            normals[0].freeze()
        elif change == "mixed kinds":
            normals[0] = Normal([-1.0, 1.0], [[2.0, 1.0], [1.0, 3.0]])
        elif change == "shared":
            normals[3] = normals[0]
        first = mixture(normals[:2], [0.3, 0.7], frozen=change == "frozen weights")
        return ha.DenseHMM([first, mixture(normals[2:], [0.6, 0.4])])

    values = np.random.default_rng(0).normal(1, 2, (80, 2))
    with default_float64():
        found, expected = (ha.baum_welch(model(each), values, max_iter=2) for each in (GeneralMixtureModel, Unknown))
    assert ha.to_spec(found.model).emissions.numeric and not ha.to_spec(expected.model).emissions.numeric
    assert_allclose(found.log_likelihoods, expected.log_likelihoods, rtol=1e-7)  # its weights are rounded to float32


def test_a_collapsing_normal_keeps_its_parameters_in_the_verbs_too():
    model = ha.DenseHMM([Normal([1.0], [2.0], "diag")])
    assert ha.baum_welch(model, np.zeros(5)).model.distributions[0].covs.item() == 2


def test_a_fractional_count_is_left_to_its_library():
    spec = sticky(ha.PoissonEmissions([2.0]))
    expected = Poisson(torch.tensor([2.0]).double()).log_probability(np.array([[2.5]])).item()
    assert ha.log_likelihood(ha.accelerate(spec), [2.5]) == pytest.approx(expected, rel=1e-13)
    assert ha.baum_welch(ha.accelerate(spec), [2.5]).model.distributions[0].lambdas.item() == pytest.approx(2.5)
    assert ha.log_likelihood(ha.to_hmmlearn(spec), [2.5]) == -np.inf


def test_parameters_that_only_a_library_accepts_are_scored_by_it_and_not_saved(tmp_path):
    model = ha.to_hmmlearn(sticky(ha.GaussianEmissions([0, 1], [1, 1])))
    model._covars_[0] = 0
    assert ha.log_likelihood(model, [0.0, 1.0]) == pytest.approx(model.score([[0.0], [1.0]]), rel=1e-12)
    with pytest.raises(ha.InvalidModel, match="variance of feature 0"):
        ha.save(model, tmp_path / "model.json")


def test_a_subclass_keeps_its_own_formula():
    class Tempered(hmm.PoissonHMM):
        def _compute_log_likelihood(self, X):
            return super()._compute_log_likelihood(X) / 2

    model = ha.to_hmmlearn(sticky(ha.PoissonEmissions([2.0])))
    model.__class__ = Tempered
    assert ha.log_likelihood(model, [0]) == pytest.approx(-1, rel=1e-12)


@pytest.mark.parametrize("family", [ha.PoissonEmissions([[0, 1]]), ha.BernoulliEmissions([[0, 1]])])
def test_stock_pomegranate_can_score_an_exported_boundary(family):
    spec, values = sticky(family), np.array([[0.0, 1.0]])
    found = ha.to_pomegranate(spec).log_probability(values[None]).item()
    assert found == pytest.approx(ha.log_likelihood(spec, values), abs=1e-14)


def test_a_gap_adds_nothing_to_a_gradient():
    model = ha.accelerate(sticky(ha.GaussianEmissions([0.0], [2.0]))).requires_grad_(True)
    model.log_probability(torch.tensor([[[1.0], [torch.nan], [2.0]]])).backward()
    assert model.distributions[0].means.grad.item() == pytest.approx(1.5, rel=1e-12)


def test_an_accelerated_mixture_samples_with_its_variances():
    model = ha.accelerate(sticky(ha.GaussianMixtureEmissions([[0.3, 0.7]], [[0, 9]], [[4, 0.25]])))
    values = ha.sample(model, 4000, seed=0).sequence
    assert stats.kstest(stats.norm([0, 9], [2, 0.5]).cdf(values) @ [0.3, 0.7], "uniform").pvalue > 1e-3


@pytest.mark.parametrize("covariance_type", ["spherical", "diag", "full", "tied"])
@pytest.mark.parametrize("kind", [hmm.GaussianHMM, hmm.GMMHMM])
def test_hmmlearns_priors_and_covariance_types_are_honoured(kind, covariance_type):
    values, options = example("full", length=200)[1], {"n_mix": 2} if kind is hmm.GMMHMM else {}
    model = kind(
        2, covariance_type=covariance_type, means_prior=1.0, means_weight=2.0, n_iter=1, random_state=0, **options
    )
    model.fit(values).init_params = ""
    before = model.score(values)
    assert ha.to_spec(model).emissions.numeric is not None
    found = ha.baum_welch(model, values, max_iter=1).model
    assert found.score(values) == pytest.approx(copy.deepcopy(model).fit(values).score(values), rel=1e-10)
    assert model.score(values) == before

"""Faults of stock pomegranate, none of which the subclasses have."""

import copy

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from pomegranate.distributions import Bernoulli, Categorical, Exponential, IndependentComponents, Normal, Poisson
from pomegranate.gmm import GeneralMixtureModel
from scipy import stats
from torch.masked import MaskedTensor

import hmmadapters as ha
import hmmreference as reference
from hmmadapters.adapters.pomegranate.copies import parameters_of
from tests.adapters.hosts import FAMILIES, as_batch, both_classes, build, categoricals, example, of_problem
from tests.strategies import model_u

TWO_COINS = [[0.9, 0.1], [0.2, 0.8]]
SECOND_UNREACHABLE = {"starts": [1.0, 0.0], "edges": [[0.9, 0], [0.4, 0.5]], "ends": [0.1, 0.1]}


@both_classes
@pytest.mark.parametrize(("dtype", "n", "expected"), [(torch.float32, 50, -127.277), (torch.float64, 340, -864.880)])
def test_no_silent_underflow(kind, dtype, n, expected):
    model, X = of_problem(kind, model_u(n)).to(dtype), as_batch(model_u(n).observations)
    assert model.log_probability(X).item() == pytest.approx(expected, abs=5e-4)
    assert model.predict_proba(X)[0, n, 0] > 0.999


@both_classes
def test_float32_does_not_drift(kind):
    table = [[0.3, 0.2, 0.2, 0.3], [0.15, 0.35, 0.35, 0.15]]
    model = build(kind, categoricals(table), [[0.999, 0.001], [0.005, 0.995]], [0.5, 0.5], [1.0, 1.0]).float()
    X = as_batch(ha.sample(model, 100_000, seed=0).sequence)
    counts, *_, total = model.forward_backward(X)
    assert counts.dtype == torch.float32 and counts.sum().item() == pytest.approx(99_999, rel=1e-6)
    assert total.item() == pytest.approx(ha.log_likelihood(model, X[0]), rel=1e-7)
    assert_allclose(model.predict_proba(X)[0].numpy(), ha.posteriors(model, X[0]), rtol=0, atol=1e-7)


@both_classes
def test_unset_edges_are_zero_and_can_be_set_later(kind):
    torch.use_deterministic_algorithms(True)  # which fills fresh memory with NaN
    try:
        model = kind(categoricals(TWO_COINS))
        for edge in [(model.start, 0, 1.0), (0, 1, 1.0), (1, 1, 0.5)]:
            model.add_edge(*edge)
        assert model.probability(as_batch([0, 1])).item() == pytest.approx(0.9 * 0.8 / 2, rel=1e-6)
    finally:
        torch.use_deterministic_algorithms(False)
    model.add_edge(model.distributions[1], model.distributions[0], 0.5)
    model.add_edge(1, 1, 0.25)
    assert_allclose(ha.to_spec(model).transitions, [[0, 1], [0.5, 0.25]], rtol=1e-6)
    assert model.fit(as_batch([0, 1, 0, 1, 1])).edges.exp().isfinite().all()


@both_classes
def test_omitted_ends_are_uniform(kind):
    model = build(kind, categoricals(TWO_COINS), [[0.7, 0.3], [0.2, 0.8]], ends=None)
    assert model.viterbi(as_batch([1, 1, 1])).tolist() == [[1, 1, 1]]
    assert model.ends.exp().tolist() == pytest.approx([0.5, 0.5])


@both_classes
@pytest.mark.parametrize("family", [family for family in FAMILIES if family != "own class"])
def test_a_state_never_visited_keeps_its_parameters(kind, family):
    model, X = example(kind, family, max_iter=2, **SECOND_UNREACHABLE)
    before = copy.deepcopy(model.distributions[1])
    assert model.fit(X).log_probability(X).isfinite().all()
    torch.testing.assert_close(parameters_of(model.distributions[1]), parameters_of(before), rtol=0, atol=0)
    assert_allclose(ha.to_spec(model).transitions[1], [0.4, 0.5], rtol=1e-6)


@pytest.mark.parametrize(("family", "probs"), [(Categorical, [[0.9, 0.1]]), (ha.MarkovCategorical, TWO_COINS)])
def test_a_pseudocount_does_not_flatten_a_state_never_visited(family, probs):
    model = build(ha.DenseHMM, [family(probs, pseudocount=1.0) for _ in range(2)], **SECOND_UNREACHABLE)
    assert torch.equal(model.fit(as_batch([0, 1, 1])).distributions[1].probs, torch.tensor(probs))


@pytest.mark.parametrize(
    "make", [lambda p: Poisson([p]), lambda p: Bernoulli([p]), lambda p: Exponential([p]), lambda p: Normal([p], [[p]])]
)
def test_constant_data_do_not_train_to_nan(make):
    model, X = build(ha.DenseHMM, [make(0.2), make(0.7)], max_iter=4), torch.zeros(2, 5, 1)
    before = model.log_probability(X)
    assert (model.fit(X).log_probability(X) > before).all()


@both_classes
@pytest.mark.parametrize("blank", [Categorical, Poisson, Normal])
def test_blank_distributions_train_even_if_a_cluster_is_empty(kind, blank):
    X = as_batch([0] * 30 + [1, 2])
    model = build(kind, [blank(), blank()], init="first-k", max_iter=3, random_state=0)
    assert model.fit(X).log_probability(X).isfinite().all()


@pytest.mark.parametrize(
    "blank",
    [
        lambda: IndependentComponents([Exponential(), Normal(covariance_type="diag")]),
        lambda: GeneralMixtureModel([Exponential(), Exponential()], random_state=0, max_iter=2),
    ],
)
def test_blank_composites_train(blank):
    model, X = ha.DenseHMM([blank(), blank()], max_iter=2, random_state=0), example(ha.DenseHMM, "exponential")[1]
    assert model.fit(X.double()).log_probability(X).isfinite().all()


def test_bad_data_leave_blank_distributions_blank():
    model, X = ha.DenseHMM([Exponential(), Exponential()], random_state=0), example(ha.DenseHMM, "exponential")[1]
    with pytest.raises(ValueError, match="minimum value"):
        model.fit(-X)
    assert model.fit(X).log_probability(X).isfinite().all()


@both_classes
def test_an_impossible_sequence_is_reported(kind):
    model, X = build(kind, categoricals([[1, 0]]), [[1.0]], [1.0], [1.0]), torch.tensor([[[0], [0]], [[1], [0]]])
    assert model.log_probability(X).tolist() == [0, -np.inf]
    for method in (model.viterbi, model.fit):
        with pytest.raises(ha.ImpossibleSequence, match=r"sequence 1 .* position 0"):
            method(X)
    assert model.log_probability(X[:1]).item() == 0


@both_classes
def test_one_position_and_a_state_with_no_way_in(kind):
    model = build(kind, categoricals(TWO_COINS), [[0, 0.9], [0, 0.8]], [1.0, 0.0])
    assert model.viterbi(as_batch([1, 0])).tolist() == [[0, 1]]
    assert model.predict(as_batch([1])).tolist() == [[0]] and model.backward(as_batch([1])).shape == (1, 1, 2)
    assert model.fit(as_batch([1])).probability(as_batch([1])).item() == pytest.approx(1)


@both_classes
def test_float64_results_are_float64_throughout(kind):
    problem = model_u(5)
    found = of_problem(kind, problem).forward(as_batch(problem.observations))[0].numpy()
    assert_allclose(found, reference.forward(problem.chain, problem.log_emissions), rtol=1e-13)


def test_independent_components_are_summed_in_float64():
    component = IndependentComponents([Categorical([[0.25, 0.75]]), Exponential([2.0])])
    values = np.array([[1, 0.1], [0, 1234.5678]])
    expected = np.log([0.75, 0.25]).sum() + stats.expon(scale=2).logpdf(values[:, 1]).sum()
    assert ha.log_likelihood(ha.DenseHMM([component]), values) == pytest.approx(expected, rel=1e-13)


@both_classes
@pytest.mark.parametrize("family", ["categorical", "exponential"])
def test_a_shared_distribution_is_trained_once_on_all_its_data(kind, family):
    X, (shared, alone) = example(kind, family)[1], (FAMILIES[family][0](0.3) for _ in range(2))
    build(kind, [shared, shared], max_iter=2).fit(X)
    torch.testing.assert_close(parameters_of(shared), parameters_of(alone.fit(X.flatten(0, 1))))


def test_an_edge_cannot_name_a_shared_distribution():
    shared = Poisson([1.0])
    with pytest.raises(ha.InvalidModel, match="by index"):
        ha.SparseHMM([shared, shared], [(shared, shared, 1.0)])


@both_classes
def test_inertia_averages_probabilities(kind):
    (old, X), new, blended = example(kind), example(kind, max_iter=1)[0], example(kind, max_iter=1, inertia=0.25)[0]
    new.fit(X)
    blended.fit(X)
    for name in ("starts", "edges", "ends"):
        expected = 0.25 * getattr(old, name).exp() + 0.75 * getattr(new, name).exp()
        torch.testing.assert_close(getattr(blended, name).exp(), expected)
    assert len(blended.sample(2)) == 2


@both_classes
@pytest.mark.parametrize("family", ["categorical", "two categoricals", "poisson"])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.float32])
def test_whole_numbers_of_any_dtype(kind, family, dtype):
    model, X = example(kind, family)
    assert torch.equal(model.log_probability(X[:1, :3].to(dtype)), model.log_probability(X[:1, :3]))


@both_classes
def test_a_model_without_ends_samples_before_and_after_use(kind):
    model, X = example(kind, edges=[[0.7, 0.3], [0.2, 0.8]], ends=None, sample_length=9)
    before = model.sample(2)
    model.log_probability(X)
    assert [each.shape for each in before + model.sample(2)] == [(9, 1)] * 4
    model.sample_length = None
    with pytest.raises(ha.InputError, match="sample_length"):
        model.sample(1)


@both_classes
def test_a_model_widened_from_float32_samples(kind):
    assert len(example(kind)[0].double().sample(20)) == 20


def test_normal_samples_have_the_variance_given():
    model = ha.DenseHMM([Normal([0.0], [4.0], "diag"), Normal([5.0], [0.25], "diag")])
    drawn = ha.sample(model, 4000, seed=0)
    for state, (mean, deviation) in enumerate([(0, 2), (5, 0.5)]):
        assert stats.kstest(drawn.sequence[drawn.path == state, 0], stats.norm(mean, deviation).cdf).pvalue > 1e-3
    torch.manual_seed(0)
    single = ha.DenseHMM(model.distributions[:1], [[1.0]], [1.0], [0.0], sample_length=500).sample(1)[0]
    assert stats.kstest(single[:, 0].numpy(), stats.norm(0, 2).cdf).pvalue > 1e-3


@pytest.mark.parametrize("family", FAMILIES)
def test_a_wholly_masked_position_suits_any_distribution(family):
    model, X = example(ha.DenseHMM, family, max_iter=1)
    seen = torch.arange(12) % 4 > 0
    masked = MaskedTensor(torch.where(seen[:, None], X, -9), seen[:, None].expand(X.shape).clone())
    torch.testing.assert_close(
        model.forward(masked), model.forward(emissions=model._emission_matrix(X) * seen[:, None])
    )
    before = model.log_probability(masked).sum()
    assert model.fit(masked).log_probability(masked).sum() > before


def test_float32_keeps_a_variance_beside_a_large_mean():
    X = torch.tensor(np.random.default_rng(0).normal(1000, size=(1, 2000, 1)), dtype=torch.float32)
    covs = ha.DenseHMM([Normal([1000.0], [2.0], "diag")], max_iter=1).fit(X).distributions[0].covs
    assert covs.dtype == torch.float32 and covs.item() == pytest.approx(X.double().var(correction=0).item(), rel=1e-6)


def test_parameters_given_as_integers_do_not_truncate():
    model, values = ha.DenseHMM([Normal([0], [1], "diag")], max_iter=1), np.array([0.25, 0.5, 1.5])
    assert ha.log_likelihood(model, values) == pytest.approx(stats.norm.logpdf(values).sum(), rel=1e-10)
    for trained in (ha.baum_welch(model, values).model, model.fit(values.reshape(1, 3, 1))):
        assert trained.distributions[0].means.item() == pytest.approx(0.75, rel=1e-6)


def test_a_finished_fit_leaves_no_counts_in_a_mixture():
    model, X = example(ha.DenseHMM, "mixture", tol=1e6)
    assert not model.fit(X).distributions[0].distributions[0]._w_sum.any()


@both_classes
def test_a_frozen_parameter_stays_frozen_in_a_copy(kind):
    model, X = example(kind, "diagonal normal", max_iter=2)
    model.starts.frozen = model.distributions[0].means.frozen = True
    for trained in (copy.deepcopy(model).fit(X), ha.baum_welch(model, X, max_iter=2).model):
        assert torch.equal(trained.starts, model.starts)
        assert torch.equal(trained.distributions[0].means, model.distributions[0].means)
        assert not torch.equal(trained.distributions[1].means, model.distributions[1].means)

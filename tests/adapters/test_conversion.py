"""The verbs on stock pomegranate models, `accelerate`, and the export to stock."""

import copy

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from pomegranate import hmm as stock
from pomegranate.distributions import Normal

import hmmadapters as ha
from hmmadapters.adapters.pomegranate.copies import parameters_of
from tests.adapters.hosts import FAMILIES, STOCK, as_batch, both_classes, default_float64, example

COIN = ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5], [0.9, 0.1]], alphabet="HT", state_names="FL")


@pytest.mark.parametrize("family", FAMILIES)
def test_verbs_match_a_stock_models_own_methods(family):
    with default_float64():
        model, X = example(stock.DenseHMM, family, max_iter=2, tol=0.0)
        scores = model.log_probability(X)
        assert_allclose(ha.log_likelihood(model, X), scores.numpy(), rtol=1e-12)
        assert_allclose(ha.posteriors(model, X), model.predict_proba(X).numpy(), rtol=0, atol=1e-12)
        assert [each.path.tolist() for each in ha.viterbi(model, X)] == model.viterbi(X).tolist()
        trained = ha.baum_welch(model, X, max_iter=2, tol=0).model
        assert torch.equal(model.log_probability(X), scores)
        # Composite distributions round their weights to float32.
        assert_allclose(trained.log_probability(X).numpy(), model.fit(X).log_probability(X).numpy(), rtol=1e-6)


@both_classes
@pytest.mark.parametrize("family", ["categorical", "independent"])
def test_the_verbs_leave_a_model_untouched(kind, family):
    for model, X in (example(kind, family), example(STOCK[kind], family)):
        before = copy.deepcopy([parameters_of(model), list(model.buffers())])
        fit = ha.baum_welch(model, X, max_iter=2, pseudocount=1)
        ha.estimate(model, X, ha.viterbi(model, X))
        ha.sample(model, seed=0)
        torch.testing.assert_close([parameters_of(model), list(model.buffers())], before, rtol=0, atol=0)
        assert type(fit.model) is kind and fit.model.distributions[0].dtype == fit.model.dtype == torch.float32
        assert fit.model.log_probability(X).sum().item() == pytest.approx(fit.log_likelihoods[-1], rel=1e-6)


@pytest.mark.parametrize("family", ["categorical", "exponential"])
def test_a_spec_does_not_follow_its_model(family):
    model, X = example(ha.DenseHMM, family, max_iter=1)
    spec, expected = ha.to_spec(model), ha.log_likelihood(model, X)
    model.fit(X)
    assert ha.log_likelihood(spec, X) == expected != ha.log_likelihood(model, X)
    assert ha.log_likelihood(ha.accelerate(spec), X) == pytest.approx(expected, rel=1e-12)


@both_classes
@pytest.mark.parametrize("family", ["categorical", "full normal", "independent"])
def test_there_and_back(kind, family):
    original, X = example(STOCK[kind], family, max_iter=2)
    expected, ours = original.log_probability(X), ha.accelerate(original)
    assert type(ours) is kind and ours.max_iter == 2
    torch.testing.assert_close(ours.log_probability(X), expected)
    back = ha.to_pomegranate(ours)
    ours.fit(X)
    assert type(back) is STOCK[kind] and back.max_iter == 2 and torch.equal(original.log_probability(X), expected)
    torch.testing.assert_close(back.log_probability(X).float(), expected)


@both_classes
def test_stock_models_with_parts_left_out(kind):
    original, X = example(STOCK[kind], starts=None, ends=None)
    expected = example(kind, starts=[0.5, 0.5], ends=[0.5, 0.5])[0].log_probability(X)
    assert_allclose(ha.log_likelihood(original, X), expected.numpy(), rtol=1e-6)
    torch.testing.assert_close(ha.accelerate(original).log_probability(X), expected)


def test_a_stock_sparse_model_with_start_and_end_edges():
    dense, X = example(ha.DenseHMM)
    first, second = dense.distributions
    original = stock.SparseHMM([first, second], max_iter=1)
    for edge in [
        (original.start, first, 1.0),
        (first, second, 1.0),
        (second, second, 0.9),
        (second, original.end, 0.1),
    ]:
        original.add_edge(*edge)
    unused, expected = ha.accelerate(original), original.log_probability(X)
    for ours in (unused, ha.accelerate(original)):
        torch.testing.assert_close(ours.log_probability(X), expected)
        assert ours.fit(X).log_probability(X).sum() > expected.sum()


def test_a_spec_becomes_a_float64_model_that_reads_text_and_gains_no_end_state():
    model, text = ha.accelerate(COIN), "HTHHHHHHTT"
    assert model.log_probability(text).item() == pytest.approx(ha.log_likelihood(COIN, text), rel=1e-13)
    model.max_iter = 2
    trained, expected = ha.to_spec(model.fit([text, "HT"])), ha.baum_welch(COIN, [text, "HT"], max_iter=2).model
    assert (trained.ends, trained.state_names) == (None, ("F", "L"))
    assert_allclose(trained.transitions, expected.transitions, rtol=1e-12)
    assert model.sample(1)[0].shape == (model.sample_length, 1)


def test_no_end_state_is_exported_as_ends_of_one():
    exported = ha.to_pomegranate(COIN)
    assert exported.log_probability(as_batch([0, 1])).item() == pytest.approx(ha.log_likelihood(COIN, "HT"), rel=1e-13)
    assert ha.to_spec(exported).ends is None and ha.to_spec(ha.baum_welch(exported, [0, 1]).model).ends is None


def test_weights_above_one():
    spec = ha.ModelSpec([2], [[3]], [[5, 1]], check_sums=False)
    assert ha.accelerate(spec).probability(as_batch([0, 1])).item() == pytest.approx(30, rel=1e-13)


def test_letters_and_names_are_checked_as_they_are_given():
    model = example(stock.DenseHMM)[0]
    assert set(ha.viterbi(ha.accelerate(model, alphabet="abc", state_names=["x", "y"]), "ac").states) <= {"x", "y"}
    for options in ({"alphabet": ha.DNA}, {"state_names": ["x"]}):
        with pytest.raises(ha.InvalidModel):
            ha.accelerate(model, **options)


def test_refusals():
    with pytest.raises(ha.UnsupportedModel, match="order 1"):
        ha.to_pomegranate(COIN.replace(emissions=np.full((2, 2, 2), 0.5)))
    with pytest.raises(ha.UnsupportedModel, match="cannot become pomegranate"):
        ha.accelerate(COIN.replace(emissions=None))
    with pytest.raises(ha.InvalidModel, match="fit the model first"):
        ha.viterbi(stock.DenseHMM([Normal(), Normal()]), [0.5])


def test_a_markov_categorical_on_its_own():
    distribution, X = ha.MarkovCategorical([[0.9, 0.1], [0.5, 0.5]]), torch.tensor([[0], [0], [1], [0], [1]])
    assert distribution.probability(X).tolist() == pytest.approx([0.7, 0.9, 0.1, 0.5, 0.1])
    # The first symbol has no context, so the contexts share it in proportion.
    counts = np.array([[1 + 9 / 14, 2], [1 + 5 / 14, 0]])
    assert_allclose(distribution.fit(X).probs.numpy(), counts / counts.sum(1, keepdims=True), rtol=1e-6)
    assert "11" not in "".join(map(str, distribution.sample(200).flatten().tolist()))

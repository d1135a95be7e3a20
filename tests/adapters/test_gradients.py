"""Autograd through the plugin, against finite differences."""

import numpy as np
import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

import hmmadapters as ha
from hmmadapters.adapters.pomegranate.copies import parameters_of
from tests.adapters.hosts import both_classes, build, example

LEFT_TO_RIGHT = {"edges": [[0.7, 0.3], [0, 0.8]], "starts": [1.0, 0.0], "ends": [0.0, 0.2]}
RESULTS = {
    "log_probability": lambda model, X: model.log_probability(X),
    "forward": lambda model, X: model.forward(X).exp(),
    "backward": lambda model, X: model.backward(X).exp(),
    "predict_proba": lambda model, X: model.predict_proba(X),
    "counts": lambda model, X: model.forward_backward(X)[0],
}


def trainable(model):
    named = model.named_parameters()
    return [each.requires_grad_() for name, each in named if each.is_floating_point() and "_device" not in name]


def assert_differentiable(compute, inputs, check=gradcheck):
    with torch.no_grad():
        on_engine = compute()
    torch.testing.assert_close(compute(), on_engine, rtol=1e-10, atol=1e-12)
    # The check nudges its inputs in place, so `compute` sees them change without being passed them.
    assert check(lambda *_: compute(), inputs, atol=1e-7, rtol=1e-5)


@both_classes
@pytest.mark.parametrize("result", RESULTS)
@pytest.mark.parametrize("chain", [{}, LEFT_TO_RIGHT], ids=["full", "left-to-right"])
def test_chain_and_probs(kind, result, chain):
    model, X = example(kind, **chain)
    assert_differentiable(lambda: RESULTS[result](model, X[:2, :3]), trainable(model.double()))


@both_classes
@pytest.mark.parametrize("method", ["log_probability", "forward"])
def test_given_emissions(kind, method):
    model = example(kind)[0].double()
    logs = torch.tensor(np.random.default_rng(0).normal(size=(2, 3, 2)), requires_grad=True)
    assert_differentiable(lambda: getattr(model, method)(emissions=logs), [logs])


@pytest.mark.parametrize("family", ["two categoricals", "exponential", "diagonal normal", "independent", "mixture"])
def test_distributions_that_cache_their_logs(family):
    model, X = example(ha.DenseHMM, family)
    assert_differentiable(lambda: model.log_probability(X[:1, :3]), trainable(model.double()))


def test_data_and_priors():
    model, X = example(ha.DenseHMM, "diagonal normal", check_data=False)
    X, priors = X[:1, :3].double().requires_grad_(), torch.full((1, 3, 2), 0.5, dtype=torch.float64).requires_grad_()
    assert_differentiable(lambda: model.double().log_probability(X, priors), [X, priors])


def test_contexts_and_ambiguity_letters():
    tables = np.random.default_rng(0).dirichlet(np.ones(4), (2, 4))
    model = build(ha.DenseHMM, [ha.MarkovCategorical(each) for each in tables]).double()
    model.alphabet = ha.DNA
    assert_differentiable(lambda: model.log_probability(["ACRGT", "NGCAA"]), trainable(model))


@both_classes
def test_second_derivatives(kind):
    model, X = example(kind)
    assert_differentiable(lambda: model.log_probability(X[:1, :3]), trainable(model.double()), gradgradcheck)


def test_an_impossible_sequence_adds_no_gradient():
    model, logs = example(ha.DenseHMM)[0], torch.zeros(2, 3, 2)
    logs[1, 1] = -torch.inf
    model.log_probability(emissions=logs.requires_grad_()).sum().backward()
    assert logs.grad.sum(2).flatten().tolist() == pytest.approx([1, 1, 1, 0, 0, 0])


@both_classes
def test_a_model_with_gradients_still_fits_and_samples(kind):
    model, X = example(kind, "exponential", max_iter=2)
    held = trainable(model)
    model.fit(X).log_probability(X).sum().backward()
    assert all(any(each is parameter for parameter in parameters_of(model)) for each in held)
    assert all(each.grad.isfinite().all() for each in held)
    assert len(model.sample(2)) == 2 and ha.baum_welch(model, X, max_iter=1).n_iterations == 1

"""A built model is a pomegranate model, whose methods agree with the verbs."""

import copy
import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from pomegranate.distributions import Exponential, Gamma

import hmmadapters as ha


def drawn():
    builder = ha.ModelBuilder("xy").silent("fork", start=1, to={"pair": 0.3, "run": 0.7})
    builder.state("pair", {"xy": 0.6, "yx": 0.3, "yy": 0.1}, to={"fork": 0.8, "pair": 0.2})
    return builder.state("run", [0.8, 0.2], to={"fork": 1}, duration=ha.NegativeBinomial(2, 4))


TEXT = ha.sample(drawn().spec(), 60, seed=0).sequence
X = torch.tensor(["xy".index(letter) for letter in TEXT]).reshape(1, -1, 1)


def test_methods_agree_with_the_verbs():
    model, spec = drawn().build(), drawn().spec()
    assert model.log_probability(X).item() == pytest.approx(ha.log_likelihood(spec, TEXT), rel=1e-12)
    assert_allclose(spec.drawn_columns(model.predict_proba(X)[0].numpy()), ha.posteriors(spec, TEXT), atol=1e-12)
    assert ha.viterbi(model, TEXT).states == ha.viterbi(spec, TEXT).states
    assert model.predict(X).tolist() == model.predict_proba(X).argmax(-1).tolist()


def test_fit_keeps_the_drawing():
    model = drawn().build()
    model.max_iter, model.tol = 3, -np.inf
    expected = ha.baum_welch(drawn().spec(), TEXT, max_iter=3, tol=0).model
    assert_allclose(ha.to_spec(model.fit(X)).drawing.probabilities, expected.drawing.probabilities, rtol=1e-9)
    assert ha.log_likelihood(model, TEXT) == pytest.approx(ha.log_likelihood(expected, TEXT), rel=1e-9)


def test_copies_keep_the_best_path():
    trained, blank = ha.baum_welch(drawn().build(), TEXT, max_iter=2).model, drawn().build()
    blank.load_state_dict(trained.state_dict())
    expected = ha.viterbi(trained, TEXT).log_probability
    assert expected != pytest.approx(ha.viterbi(drawn().spec(), TEXT).log_probability)
    for twin in (blank, copy.deepcopy(trained), pickle.loads(pickle.dumps(trained))):
        assert ha.viterbi(twin, TEXT).log_probability == pytest.approx(expected, rel=1e-12)


def test_gradients_are_the_first_posteriors():
    model = drawn().build()
    expected = model.predict_proba(X)[0, 0]
    model.starts.requires_grad_()
    model.log_probability(X).sum().backward()
    assert_allclose(model.starts.grad, expected, atol=1e-12)


def test_any_distribution_can_emit():
    builder = ha.ModelBuilder().state("quick", Exponential([0.5]), start=1, to={"quick": 0.9, "slow": 0.1})
    model = builder.state("slow", Gamma([20.0], [2.0]), to={"quick": 1}, duration=ha.Minimum(2, 3)).build()
    assert ha.viterbi(model, [0.2, 0.4, 9.0, 11.0, 0.1]).segments[1] == ("slow", 2, 4)

"""The verbs on hmmlearn's models, and conversion both ways."""

import copy

import numpy as np
import pytest
from hmmlearn import hmm
from numpy.testing import assert_allclose, assert_array_equal

import hmmadapters as ha
from tests.adapters.hosts import example

MEANS, VARIANCES = np.array([[0.0, 1.0], [3.0, 2.0]]), np.array([[1.0, 2.0], [0.5, 1.5]])
FULL, TABLE = np.array([[[1, 0.3], [0.3, 2]], [[0.5, -0.2], [-0.2, 1.5]]]), np.array([[0.6, 0.3, 0.1], [0.1, 0.2, 0.7]])
MIXTURE = {"weights_": np.array([[0.4, 0.6], [0.5, 0.5]]), "means_": np.stack([MEANS, MEANS + 1], 1)}
KINDS = {
    "categorical": (hmm.CategoricalHMM, {}, {"emissionprob_": TABLE}),
    "diag": (hmm.GaussianHMM, {"covariance_type": "diag"}, {"means_": MEANS, "covars_": VARIANCES}),
    "spherical": (hmm.GaussianHMM, {"covariance_type": "spherical"}, {"means_": MEANS, "covars_": VARIANCES[0]}),
    "full": (hmm.GaussianHMM, {"covariance_type": "full"}, {"means_": MEANS, "covars_": FULL}),
    "tied": (hmm.GaussianHMM, {"covariance_type": "tied"}, {"means_": MEANS, "covars_": FULL[0]}),
    "poisson": (hmm.PoissonHMM, {}, {"lambdas_": 3 * VARIANCES}),
    "mixture": (hmm.GMMHMM, {"n_mix": 2}, {**MIXTURE, "covars_": np.stack([VARIANCES] * 2, 1)}),
    "tied mixture": (hmm.GMMHMM, {"n_mix": 2, "covariance_type": "tied"}, {**MIXTURE, "covars_": FULL}),
    "multinomial": (hmm.MultinomialHMM, {"n_trials": 5}, {"emissionprob_": TABLE}),
}
EXPORTABLE = list(KINDS)[:6]


def made(name, **changes):
    kind, options, emissions = KINDS[name]
    model = kind(2, init_params="", n_iter=2, tol=0, random_state=0, **options)
    chain = {"startprob_": np.array([0.6, 0.4]), "transmat_": np.array([[0.8, 0.2], [0.3, 0.7]])}
    for attribute, value in copy.deepcopy(chain | emissions | changes).items():
        setattr(model, attribute, value)
    return model


def data(name):
    return made(name).sample(80)[0]


@pytest.mark.parametrize("name", KINDS)
def test_verbs_match_its_own_methods(name):
    model, X = made(name), data(name)
    assert ha.viterbi(model, X).log_probability == pytest.approx(made(name).decode(X)[0], rel=1e-12)
    assert_allclose(ha.posteriors(model, X), made(name).predict_proba(X), rtol=0, atol=1e-10)
    fit, expected = ha.baum_welch(model, [X[:30], X[30:]], max_iter=2, tol=0), made(name).fit(X, [30, 50])
    assert type(fit.model) is type(model) and fit.model.params == model.params
    assert fit.model.score(X) == pytest.approx(expected.score(X), rel=1e-9)
    assert ha.log_likelihood(fit.model, X) == pytest.approx(expected.score(X), rel=1e-9)
    assert ha.log_likelihood(model, X) == pytest.approx(made(name).score(X), rel=1e-12)


@pytest.mark.parametrize("name", KINDS)
def test_samples_favour_their_own_paths(name):
    drawn = ha.sample(made(name), 400, seed=0)
    assert np.mean(ha.viterbi(made(name), drawn.sequence).path == drawn.path) > 0.72  # chance is at most 0.6
    assert_array_equal(ha.sample(made(name), 400, seed=0).sequence, drawn.sequence)


@pytest.mark.parametrize("name", KINDS)
def test_a_state_never_visited_keeps_its_parameters(name):
    model = made(name, startprob_=np.array([1.0, 0.0]), transmat_=np.array([[1, 0], [0.3, 0.7]]))
    trained = ha.baum_welch(model, data(name), max_iter=2).model
    for attribute in {"transmat_", *KINDS[name][2]} - {"covars_"}:
        assert_array_equal(getattr(trained, attribute)[1], getattr(model, attribute)[1])
    assert np.isfinite(trained.score(data(name)))


@pytest.mark.parametrize(("name", "params", "kept"), [("categorical", "t", "emissionprob_"), ("diag", "tc", "means_")])
def test_only_its_params_are_trained(name, params, kept):
    trained = ha.baum_welch(model := made(name, params=params), data(name), max_iter=1).model
    for attribute in ("startprob_", kept):
        assert_array_equal(getattr(trained, attribute), getattr(model, attribute))
    assert "s" not in ha.to_hmmlearn(ha.accelerate(model)).params


@pytest.mark.parametrize("name", EXPORTABLE)
@pytest.mark.parametrize("fitted", [False, True])
def test_to_pomegranate_and_back(name, fitted):
    X = data(name)
    model = made(name).fit(X) if fitted else made(name)
    for convert in (ha.accelerate, ha.to_pomegranate):
        converted = convert(model)
        # Stock Normal holds its constants to 12 digits, and stock Poisson scores integers in float32.
        assert converted.log_probability(X[None] if name == "categorical" else 1.0 * X[None]).item() == pytest.approx(
            model.score(X), rel=1e-10
        )
        assert ha.to_hmmlearn(converted).score(X) == pytest.approx(model.score(X), rel=1e-12)


def test_refusals():
    full_rows = {"edges": [[0.5, 0.5], [0.5, 0.5]]}
    for model, message in [
        (example(ha.DenseHMM)[0], "no end state"),
        (example(ha.DenseHMM, ends=None, **full_rows)[0], "ends of all ones"),
        (example(ha.DenseHMM, "gamma", ends=[1.0, 1.0], **full_rows)[0], "only categorical, normal or Poisson"),
        (ha.ModelSpec([1], [[1]], [np.eye(2)]), "order 1"),
    ]:
        with pytest.raises(ha.UnsupportedModel, match=message):
            ha.to_hmmlearn(model)
    with pytest.raises(ha.UnsupportedModel):
        ha.to_pomegranate(made("multinomial"))


def test_bad_models_and_data():
    with pytest.raises(ha.InvalidModel, match="not fully specified"):
        ha.viterbi(hmm.GaussianHMM(2), [0.0])
    with pytest.raises(ha.InvalidModel, match=r"sum to 0\.5"):
        ha.viterbi(made("categorical", transmat_=np.eye(2) / 2), [0])
    with pytest.raises(ha.InvalidSequence, match="symbol -1"):
        ha.viterbi(made("categorical"), [-1])
    for name in ("diag", "full", "mixture", "poisson"):
        for values in (np.array([[0, np.nan]]), np.ma.masked_all((1, 2)), np.zeros(3)):
            with pytest.raises(ha.InvalidSequence):
                ha.viterbi(made(name), values)


@pytest.mark.parametrize(
    ("name", "priors"),
    [
        ("categorical", {"transmat_prior": np.array([[500, 1], [1, 500]]), "startprob_prior": np.array([3, 9])}),
        ("categorical", {"emissionprob_prior": np.array([[1, 40, 2], [7, 1, 1]])}),
        ("categorical", {"emissionprob_prior": 0.2, "transmat_prior": 0.5, "startprob_prior": 0.6}),
        ("diag", {"transmat_prior": 30.0, "means_prior": 5.0, "means_weight": 10.0}),
    ],
)
def test_its_priors_are_honoured(name, priors):
    X = data(name)
    found, expected = ha.baum_welch(made(name, **priors), X, max_iter=2, tol=0).model, made(name, **priors).fit(X)
    for attribute in ("startprob_", "transmat_", *KINDS[name][2]):
        assert_allclose(getattr(found, attribute), getattr(expected, attribute), rtol=0, atol=1e-10)


@pytest.mark.parametrize("as_given", [np.array, list])
def test_a_model_that_is_changed_in_place_is_read_again(as_given):
    model, values = hmm.GaussianHMM(2), np.array([[0.0], [1.0], [3.0]])
    model.startprob_, model.transmat_ = as_given([0.5, 0.5]), np.array([[0.9, 0.1], [0.2, 0.8]])
    model.means_, model.covars_ = np.array([[0.0], [2.0]]), np.ones((2, 1))
    scores = [ha.log_likelihood(model, values)]
    model.startprob_[:] = 0.1, 0.9
    scores.append(ha.log_likelihood(model, values))
    model.means_[1] = 3.0
    scores.append(ha.log_likelihood(model, values))
    assert len(set(scores)) == 3
    assert scores[-1] == pytest.approx(model.score(values), rel=1e-12)

"""Learning a model from its number of states alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment

import hmmadapters as ha
from hmmadapters.training.learning import search
from hmmadapters.training.learning.families import alphabet_of

STICKY = 0.94 * np.eye(3) + 0.02
CYCLE = np.roll(STICKY, 1, axis=1)
LEANING = np.array([[0.7, 0.1, 0.1, 0.1], [0.1, 0.7, 0.1, 0.1], [0.05, 0.05, 0.45, 0.45]])
FOLLOWING = np.array([0.6 * np.roll(np.eye(4), shift, axis=1) + 0.1 for shift in range(3)])  # all of one composition
TILTED = [[[1, 0.8], [0.8, 1]], [[1, -0.8], [-0.8, 1]], [[1, 0], [0, 1]]]
CASES = {
    "symbols": (STICKY, LEANING, {}),
    "a cycle": (CYCLE, LEANING, {}),
    "order 1": (STICKY, FOLLOWING, {"order": 1}),
    "gaussian": (STICKY, ha.GaussianEmissions([1e6, 1e6 + 2, 1e6 + 2], [1, 0.25, 9]), {}),
    "full": (STICKY, ha.GaussianEmissions([[0, 0], [0, 0], [3, 3]], TILTED), {"covariance": "full"}),
    "mixture": (
        STICKY,
        ha.GaussianMixtureEmissions([[0.5, 0.5]] * 3, [[0, 12], [4, 16], [8, 20]], np.ones((3, 2))),
        {"family": "mixture"},
    ),
    "poisson": (STICKY, ha.PoissonEmissions([0.5, 4, 12]), {"family": "poisson"}),
    "bernoulli": (STICKY, ha.BernoulliEmissions([[0.1, 0.1, 0.1], [0.9, 0.8, 0.1], [0.1, 0.8, 0.9]]), {}),
}


def simulated(name, length=4000):
    transitions, emissions, options = CASES[name]
    alphabet = ha.DNA if isinstance(emissions, np.ndarray) else None
    truth = ha.ModelSpec(np.full(3, 1 / 3), transitions, emissions, alphabet=alphabet)
    return truth, ha.sample(truth, length, seed=0), options


@pytest.mark.parametrize("name", CASES)
def test_it_recovers_a_simulated_model(name):
    truth, drawn, options = simulated(name)
    fit = ha.learn(drawn.sequence, 3, restarts=7, **options)
    from_truth = ha.baum_welch(truth, drawn.sequence, pseudocount=0.01)
    assert fit.log_likelihood > from_truth.log_likelihood - 1 and fit.n_parameters == from_truth.n_parameters
    assert np.diff(fit.objectives).min() > -1e-7
    overlaps = np.eye(3)[drawn.path].T @ np.asarray(ha.posteriors(fit.model, drawn.sequence))
    states = linear_sum_assignment(overlaps, maximize=True)[1]
    assert_allclose(fit.model.transitions[np.ix_(states, states)], truth.transitions, rtol=0, atol=0.03)
    name = next(iter(truth.emissions.parameters))
    assert_allclose(
        getattr(fit.model.emissions, name)[states],
        getattr(truth.emissions, name),
        rtol=0,
        atol=0.25 if name in ("means", "rates") else 0.08,
    )


def test_a_seed_fixes_the_result_and_bic_finds_the_number_of_states():
    _, drawn, options = simulated("poisson", 1000)
    fits = [ha.learn(drawn.sequence, n_states, restarts=3, seed=1, **options) for n_states in (1, 2, 3, 4)]
    assert np.argmin([fit.bic for fit in fits]) == 2
    assert ha.learn(drawn.sequence, 3, restarts=3, seed=1, threads=1, **options).objectives == fits[2].objectives


@pytest.mark.parametrize("family", ["symbols", "poisson", "bernoulli"])
def test_what_the_sample_lacks_stays_possible(family, monkeypatch):
    monkeypatch.setattr(search, "SAMPLE_POSITIONS", 1000)
    values = np.append(np.zeros(5000, int), 1)
    assert np.isfinite(ha.learn(values, 2, family=family, restarts=2, pseudocount=0, max_iter=5).log_likelihood)


@pytest.mark.parametrize("options", [{}, {"covariance": "full"}, {"family": "mixture"}, {"family": "poisson"}])
@pytest.mark.parametrize(
    "values", [[[3, 3]], [[2, 7]] * 30, [[0, 0], [1, 1], [np.nan, 2], [np.nan, np.nan], [9, 9]] * 3], ids=range(3)
)
def test_degenerate_data_give_a_valid_model(values, options):
    fit = ha.learn(np.array(values), 4, restarts=2, max_iter=20, **{"family": "gaussian", **options})
    assert np.isfinite(fit.objectives).all() and fit.model.replace(check_sums=True)


def test_a_variance_does_not_collapse_onto_a_repeated_reading():
    readings = np.random.default_rng(0).normal(0, 1.5, 300).round()
    assert ha.learn(readings, 4, family="gaussian", restarts=3).model.emissions.covariances.min() >= 1 / 12


def test_weights_choose_what_is_learned():
    fit = ha.learn(["abab" * 10, "cccc" * 10], 2, weights=[1, 0], restarts=3)
    assert ha.log_likelihood(fit.model, "abab" * 10) > -1


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["acgtACGTNNacgtR"], ha.DNA),
        ([b"ACGU"], ha.RNA),
        (["MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQAPILSRVGDGTQDNLSGAEKAVQVKVKALPDAQFEVVHSLAKWKR"], ha.PROTEIN),
        (["HTTH"], ha.Alphabet("HT")),
        (["é1", "2"], ha.Alphabet("12é")),
        ([["sun", "rain"]], ha.Alphabet(["rain", "sun"])),
    ],
)
def test_the_alphabet_that_is_assumed(texts, expected):
    assert alphabet_of(texts) == expected == ha.learn(iter(texts), 1).model.alphabet


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([1, 2, 3], {}, "symbols, counts or measurements"),
        ([1.5], {"family": "poisson"}, "whole number"),
        ([1.5], {"family": "normal"}, "family is one of"),
        ([1.5], {"family": "gaussian", "order": 1}, "order goes with"),
        ([1.5, np.inf], {}, "position 1"),
        ([np.nan], {"family": "gaussian"}, "missing at every position"),
        ([10**9], {"family": "symbols"}, "too large"),
        ("ACGT", {"family": "gaussian"}, "numbers, not text"),
        ("ACGT", {"order": 20}, "limit"),
        ("ACGT", {"n_states": 0}, "n_states"),
        ("ACGT", {"n_states": 10**9}, "limit"),
        ("ACGT", {"restarts": 0}, "restarts"),
        ("ACGT", {"seed": -1}, "seed"),
        ("", {}, "empty"),
        ([], {}, "empty"),
    ],
)
def test_mistakes(data, options, message):
    with pytest.raises(ha.InputError, match=message):
        ha.learn(data, **{"n_states": 2, **options})

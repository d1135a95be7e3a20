import itertools

import numpy as np
import pytest
from hmmlearn import vhmm
from scipy.special import gammaln, logsumexp

import hmmadapters as ha
from tests.emissions.examples import model_of

NAMES = {"start": "startprob", "transitions": "transmat", "emissions": "emissionprob"}
MODELS = {
    "symbols": model_of([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]),
    "diag": model_of(ha.GaussianEmissions([[0, 1], [2, 3]], [[1, 2], [0.5, 1]])),
    "full": model_of(ha.GaussianEmissions([[0, 1], [2, 3]], [[[1, 0.5], [0.5, 2]], np.eye(2)])),
}


@pytest.mark.parametrize("kind", MODELS)
def test_each_iteration_has_hmmlearns_bound_and_posterior(kind):
    values = ha.sample(model := MODELS[kind], 300, seed=0).sequence.reshape(300, -1)
    prior = {"transitions": [[3, 1], [0.2, 2]]} | ({} if kind == "symbols" else {"beta": 0.3, "dof": 4})
    first, fit = (
        ha.variational_bayes(model, values, lengths=[100, 200], prior=prior, max_iter=n, tol=0) for n in (0, 5)
    )
    options = {"n_iter": 5, "tol": -np.inf, "init_params": ""}
    peer = (
        vhmm.VariationalCategoricalHMM(2, **options)
        if kind == "symbols"
        else vhmm.VariationalGaussianHMM(2, kind, **options)
    )
    peer._init = lambda *_: None
    peer.n_features = 3 if kind == "symbols" else 2
    for key in fit.prior:
        setattr(peer, f"{NAMES.get(key, key)}_prior_", fit.prior[key])
        setattr(peer, f"{NAMES.get(key, key)}_posterior_", first.posterior[key])
    peer.fit(values, [100, 200])
    constant = 0 if kind == "symbols" else values.size * np.log(2 * np.pi) / 2  # which hmmlearn leaves out
    assert fit.lower_bounds[:5] == pytest.approx(np.array(peer.monitor_.history) - constant, rel=1e-10)
    for key, found in fit.posterior.items():
        assert found == pytest.approx(getattr(peer, f"{NAMES.get(key, key)}_posterior_"), rel=1e-8)
    assert np.diff(fit.lower_bounds).min() > 0 and fit.occupancy.sum() == pytest.approx(300)


def test_the_bound_is_below_the_evidence_and_exact_when_the_path_is_known():
    """The evidence of each path is a product of Dirichlet-multinomials."""
    symbols, joints = np.array([0, 0, 2, 2, 1, 2, 0]), {}
    for path in itertools.product(range(2), repeat=len(symbols)):
        start, steps, emitted = np.eye(2)[[path[0]]], np.zeros((2, 2)), np.zeros((2, 3))
        np.add.at(steps, (path[:-1], path[1:]), 1)
        np.add.at(emitted, (path, symbols), 1)
        joints[path] = sum(
            (gammaln(counts + 1 / counts.shape[1]) - gammaln(1 / counts.shape[1])).sum()
            - gammaln(counts.sum(1) + 1).sum()
            for counts in (start, steps, emitted)
        )
    assert ha.variational_bayes(MODELS["symbols"], symbols).lower_bound < logsumexp(list(joints.values()))
    known = (0, 0, 1, 1, 1, 1, 0)
    fit = ha.variational_bayes(MODELS["symbols"], symbols, labels=np.array(known))
    assert fit.lower_bound == pytest.approx(joints[known], rel=1e-12)


def test_the_bound_prefers_the_true_number_of_states_in_any_units():
    values, gaps = ha.sample(model_of(ha.GaussianEmissions([0, 4], [1, 1])), 600, seed=0).sequence, []
    for unit in (1e-6, 1e6):
        bounds = []
        for size in (1, 2, 4):
            family = ha.GaussianEmissions(unit * np.linspace(-1, 5, size), [unit**2] * size)
            model = ha.ModelSpec(np.full(size, 1 / size), np.full((size, size), 1 / size), family)
            bounds.append(ha.variational_bayes(model, unit * values, max_iter=40).lower_bound)
        gaps.append(np.subtract(bounds, bounds[1]))
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-3) and np.argmax(gaps[0]) == 1


def test_refusals():
    for model, values, options, message in [
        (model_of(ha.PoissonEmissions([1, 2])), [1], {}, "symbols or Gaussians"),
        (MODELS["diag"], np.array([[1, np.nan]]), {}, "missing"),
        (MODELS["symbols"], [1], {"prior": {"means": 1}}, "no part 'means'"),
        (MODELS["symbols"], [1], {"prior": {"start": 0}}, "above 0"),
    ]:
        with pytest.raises(ha.InputError, match=message):
            ha.variational_bayes(model, values, **options)

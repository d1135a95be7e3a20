"""Second-order transitions, mixtures of HMMs, and a matrix for each step in training and in torch."""

import itertools

import numpy as np
import pytest
import torch

import hmmadapters as ha
import hmmreference as ref

RNG = np.random.default_rng(0)
COIN = ha.ModelSpec(
    [0.6, 0.4], [[0.9, 0.1], [0.2, 0.8]], [[0.9, 0.1], [0.2, 0.8]], alphabet="HT", state_names=["a", "b"]
)
SECOND = np.array([[[0.1, 0.9], [0.0, 1.0]], [[0.8, 0.2], [0.9, 0.1]]])


def test_second_order_matches_the_sum_over_paths():
    symbols, weights = [0, 1, 1, 0, 1], {}
    for path in itertools.product(range(2), repeat=5):
        steps = np.prod([SECOND[path[at : at + 3]] for at in range(3)])
        weights[path] = (
            COIN.start[path[0]]
            * COIN.transitions[path[:2]]
            * steps
            * COIN.emissions.probabilities[path, symbols].prod()
        )
    model = ha.second_order(COIN, SECOND)
    assert ha.log_likelihood(model, symbols) == pytest.approx(np.log(sum(weights.values())), rel=1e-12)
    assert tuple(ha.viterbi(model, symbols).path) == max(weights, key=weights.get)
    assert ha.posteriors(model, symbols)["b"][2] == pytest.approx(
        sum(w for path, w in weights.items() if path[2]) / sum(weights.values())
    )


def test_second_order_is_learnt_with_the_emissions_tied():
    sequence = ha.sample(ha.second_order(COIN, SECOND), 20_000, seed=0).sequence
    fit = ha.baum_welch(ha.second_order(COIN.replace(transitions=np.full((2, 2), 0.5))), sequence, max_iter=300)
    names = fit.model.state_names
    assert fit.model.transitions[names.index("a after a"), names.index("b after a")] == pytest.approx(0.9, abs=0.04)
    assert fit.n_parameters == 1 + 2 + 4 + 2


@pytest.mark.parametrize(
    "others",
    [{"transitions": [[0.2, 0.8], [0.8, 0.2]]}, {"emissions": ha.GaussianEmissions([10, 13], [1, 1])}],
    ids=["transitions differ", "emissions differ"],
)
def test_a_mixture_finds_the_clusters(others):
    first = COIN.replace(emissions=ha.GaussianEmissions([0, 3], [1, 1]))
    models, truth = [first, first.replace(**others)], np.arange(30) % 3 == 0
    sequences = [ha.sample(models[int(each)], 100, seed=seed).sequence for seed, each in enumerate(truth)]
    fit = ha.learn_mixture(sequences, 2, 2, restarts=3)
    assert np.array_equal(fit.clusters == fit.clusters[0], truth)
    assert sorted(fit.weights) == pytest.approx([1 / 3, 2 / 3], abs=0.01)
    assert (
        fit.log_likelihood
        > sum(ha.log_likelihood(models[int(each)], values) for each, values in zip(truth, sequences, strict=True)) - 20
    )


def test_training_and_sampling_take_a_matrix_for_each_step():
    steps = RNG.dirichlet([0.3, 0.3], (39, 2))
    symbols = COIN.alphabet.encode(ha.sample(COIN, transitions=steps, seed=0).sequence)
    logs = np.log(COIN.emissions.probabilities.T[symbols])
    counts = ref.posteriors(ref.Chain(COIN.start, steps), logs).T @ np.eye(2)[symbols]
    model = ha.baum_welch(COIN, symbols, transitions=steps, max_iter=1).model
    np.testing.assert_allclose(model.emissions.probabilities, counts / counts.sum(1, keepdims=True), rtol=1e-10)
    assert np.array_equal(model.transitions, COIN.transitions)
    flips = np.tile([[0.0, 1], [1, 0]], (9, 1, 1))
    assert set(np.abs(np.diff(ha.sample(COIN, transitions=flips, seed=0).path))) == {1}


@pytest.mark.parametrize("lowest", [-3.0, -800.0])
def test_torch_takes_a_matrix_for_each_step(lowest):
    start, steps, emitted = (
        torch.tensor(RNG.normal(size=shape), requires_grad=True) for shape in (2, (2, 3, 2, 2), (2, 4, 2))
    )
    with torch.no_grad():
        steps[0, 1] += lowest
    scores = ha.torch_log_likelihood(start, steps, emitted, [4, 2])
    for score, own, logs, length in zip(
        scores.tolist(), steps.detach().numpy(), emitted.detach().numpy(), [4, 2], strict=True
    ):
        tops = own[: length - 1].max((1, 2), keepdims=True)
        chain = ref.Chain(start.detach().exp().numpy(), np.exp(own[: length - 1] - tops))
        assert score == pytest.approx(ref.log_likelihood(chain, logs[:length]) + tops.sum(), rel=1e-12)
    assert ha.torch_log_likelihood(start, steps[0], emitted[0]) == scores[0]
    assert torch.autograd.gradcheck(lambda *each: ha.torch_log_likelihood(*each, [4, 2]), (start, steps, emitted))
    assert torch.autograd.gradgradcheck(lambda each: ha.torch_log_likelihood(start, each, emitted[0]), (steps[0],))
    with pytest.raises(ha.InvalidModel, match="one fewer than the positions"):
        ha.torch_log_likelihood(start, steps[0], emitted[0, :3])

"""The drop-in classes hold logs, which may be far below the log of any float64."""

import pytest
import torch
from pomegranate.distributions import Categorical

import hmmadapters as ha

X = torch.tensor([0] * 3 + [1] * 4)[None, :, None]


def model_with(kind, place, tiny):
    """Only the path 0001111 can emit X, and it uses the tiny weight once."""
    states = [Categorical(torch.eye(2, dtype=torch.float64)[[state]]) for state in (0, 1)]
    edges = [[0.5, 0.5]] * 2 if kind is ha.DenseHMM else [(a, b, 0.5) for a in states for b in states]
    model = kind(states, edges, starts=[0.5, 0.5], ends=[1.0, 1.0]).double()
    getattr(model, place).view(-1)[0 if place == "starts" else 1] = tiny
    return model


@pytest.mark.parametrize("tiny", [-740.0, -800.0, -1e9])
@pytest.mark.parametrize("place", ["starts", "edges", "ends"])
@pytest.mark.parametrize("kind", [ha.DenseHMM, ha.SparseHMM])
def test_a_tiny_log_weight_is_possible_and_exact(kind, place, tiny):
    model = model_with(kind, place, tiny)
    half = model.starts[1].item()
    expected = pytest.approx(tiny + half * (7 if place == "ends" else 6), rel=1e-14)
    assert model.log_probability(X).item() == expected
    assert (model.forward(X)[0, -1, 1] + model.ends[1]).item() == expected
    assert (model.backward(X)[0, 0, 0] + model.starts[0]).item() == expected
    assert model.log_probability(emissions=model._emission_matrix(X)).item() == expected
    assert model.log_probability(X, priors=torch.eye(2)[X[..., 0]]).item() == expected
    assert ha.viterbi(model, X[0]).log_probability == expected
    assert ha.log_likelihood(ha.to_pomegranate(model), X[0]) == expected
    assert model.viterbi(X).tolist() == model.predict(X).tolist() == X[..., 0].tolist()
    assert ha.validate(model, X[0], path=X[0, :, 0], log_likelihood=expected.expected).verdict == "pass"
    assert model.fit(X).log_probability(X).item() > -10


def test_a_tiny_log_emission_is_exact():
    model, emissions = model_with(ha.DenseHMM, "ends", 0.0), torch.tensor([[[-800.0, -torch.inf]]]).double()
    assert model.log_probability(emissions=emissions).item() == pytest.approx(-800 + model.starts[0].item(), rel=1e-14)


def test_a_frozen_tiny_weight_survives_training():
    model = model_with(ha.DenseHMM, "edges", -800.0)
    fit = ha.baum_welch(model, X[0], frozen="transitions", max_iter=2)
    assert fit.model.edges[0, 1] == -800
    assert fit.log_likelihood == pytest.approx(fit.model.log_probability(X).item(), rel=1e-14)


def test_what_holds_probabilities_refuses_a_tiny_weight(tmp_path):
    model = model_with(ha.DenseHMM, "edges", -800.0)
    with pytest.raises(ha.UnsupportedModel, match="-800"):
        ha.save(model, tmp_path / "model.json")


def test_probabilities_given_as_log_emissions_get_a_warning():
    model, shares = model_with(ha.DenseHMM, "ends", 0.0), torch.tensor([[[0.2, 0.8], [0.6, 0.1]]]).double()
    for score in (
        lambda table: model.log_probability(emissions=table),
        lambda table: ha.log_likelihood(ha.ModelSpec([0.5, 0.5], [[0.5, 0.5]] * 2), table[0]),
        lambda table: ha.torch_log_likelihood(model.starts, model.edges, table),
    ):
        with pytest.warns(UserWarning, match="take their log"):
            score(shares)
        score(shares.log())  # a warning would be an error
        score(0 * shares)

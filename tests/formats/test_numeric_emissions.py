"""Numeric emissions in model files."""

import json

import pytest
from numpy.testing import assert_array_equal

import hmmadapters as ha
from tests.inference.families import KINDS, example


def load(folder, *emissions, **header):
    states = [
        {"name": name, "start": float(name == "a"), "transitions": {"a": 1}, "emissions": each}
        for name, each in zip("ab", emissions, strict=False)
    ]
    (folder / "m.json").write_text(
        json.dumps({"format": "hmmadapters-model", "version": 1, **header, "states": states})
    )
    return ha.load(folder / "m.json", as_spec=True).emissions


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_features", [1, 2])
def test_a_trained_model_survives_exactly(kind, n_features, tmp_path):
    spec, values = example(kind, n_features=n_features, gaps=0.2, ties=[0, 1, 0])
    spec = ha.baum_welch(spec, values, max_iter=1).model
    ha.save(spec, tmp_path / "m.json")
    loaded = ha.load(tmp_path / "m.json", as_spec=True)
    assert loaded.emissions.ties == (0, 1, 0) and ha.log_likelihood(loaded, values) == ha.log_likelihood(spec, values)
    for name in {*spec.emissions.parameters, "min_variance"} & vars(spec.emissions).keys():
        assert_array_equal(getattr(loaded.emissions, name), getattr(spec.emissions, name))


def test_one_feature_needs_no_lists(tmp_path):
    family = load(tmp_path, {"mean": 2, "variance": 3}, "a", family="gaussian", min_variance=0.5)
    assert (family.means.tolist(), family.covariances[1, 0], family.min_variance[0]) == ([[2], [2]], 3, 0.5)
    mixture = {"weights": [0.5, 0.5], "means": [0, 4], "variances": [1, 2]}
    assert load(tmp_path, mixture, family="gaussian mixture").means.shape == (1, 2, 1)


@pytest.mark.parametrize(
    ("emissions", "header", "message"),
    [
        ([{"rate": 1}], {}, 'give the model a "family"'),
        ([{"rate": 1}], {"family": "weibull"}, "the family is one of"),
        ([{"rate": 1}], {"family": "poisson", "alphabet": "DNA"}, "no alphabet"),
        ([{"rate": 1}], {"family": "poisson", "min_variance": 1}, "goes with a Gaussian"),
        ([{"rate": 1}, {"rate": [1, 2]}], {"family": "poisson"}, r"shape \(2,\) in 'b'"),
        ([{"rate": [1, [2]]}], {"family": "poisson"}, "'rate' of 'a' must be numbers"),
        ([{"rate": 1}, [1.0]], {"family": "poisson"}, "'b' must be the parameters"),
        ([{"mean": 1, "sd": 1}], {"family": "gaussian"}, "'a': the gaussian emissions need the key 'variance'"),
        ([{"mean": 1, "variance": -1}], {"family": "gaussian"}, "variance of feature 0 in 'a' is -1"),
        ([{"mean": [1, 1], "covariance": [1, 1]}], {"family": "gaussian"}, "must hold matrices"),
    ],
)
def test_mistakes_are_named(emissions, header, message, tmp_path):
    with pytest.raises(ha.InputError, match=message):
        load(tmp_path, *emissions, **header)

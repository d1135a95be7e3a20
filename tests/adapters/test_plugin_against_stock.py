"""On input that stock pomegranate handles well, the subclasses are indistinguishable from it."""

import copy
import inspect
import pickle

import numpy as np
import pytest
import torch
from pomegranate.distributions import Categorical, Exponential, Normal
from torch.masked import MaskedTensor

import hmmadapters as ha
from hmmadapters.adapters.pomegranate.copies import parameters_of
from tests.adapters.hosts import FAMILIES, STOCK, both_classes, build, example

METHODS = [
    "log_probability",
    "probability",
    "forward",
    "backward",
    "forward_backward",
    "viterbi",
    "predict",
    "predict_proba",
]
METHODS += ["predict_log_proba", "_emission_matrix", "summarize"]
PRIORS = torch.tensor(np.random.default_rng(1).dirichlet([3, 3], (3, 12)), dtype=torch.float32)
WEIGHTS = [0.5, 2.0, 1.0]


def assert_same(found, expected):
    """Shapes and dtypes exactly; values to stock's float32 rounding over a dozen positions."""
    torch.testing.assert_close(found, expected, rtol=2e-4, atol=2e-5)


def assert_same_model(ours, theirs):
    for name in ("starts", "edges", "ends"):
        assert_same(getattr(ours, name).exp(), getattr(theirs, name).exp())
    for found, expected in zip(ours.distributions, theirs.distributions, strict=True):
        assert_same(parameters_of(found), parameters_of(expected))
        assert getattr(found, "centre", 0) == pytest.approx(getattr(expected, "centre", 0), rel=2e-4)


def pair(kind, family="categorical", **options):
    return example(kind, family, **options)[0], *example(STOCK[kind], family, **options)


@both_classes
@pytest.mark.parametrize("name", ["__init__", "fit", "sample", "add_edge", "from_summaries", *METHODS])
def test_signatures(kind, name):
    ours, theirs = (list(inspect.signature(getattr(each, name)).parameters.values()) for each in (kind, STOCK[kind]))
    for found, expected in zip(ours, theirs, strict=False):
        assert found.name == expected.name and expected.default in (found.default, inspect.Parameter.empty)
    assert len(ours) >= len(theirs) and all(extra.kind is extra.KEYWORD_ONLY for extra in ours[len(theirs) :])


@both_classes
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("priors", [None, PRIORS], ids=["plain", "priors"])
def test_every_method(kind, family, priors):
    ours, theirs, X = pair(kind, family)
    for name in METHODS:
        assert_same(getattr(ours, name)(X, priors=priors), getattr(theirs, name)(X, priors=priors))
    for name in ("_xw_sum", "_xw_starts_sum", "_xw_ends_sum"):
        assert_same(getattr(ours, name), getattr(theirs, name))
    ours.from_summaries()
    theirs.from_summaries()
    assert_same_model(ours, theirs)
    assert not ours._xw_sum.any()


@both_classes
@pytest.mark.parametrize("family", FAMILIES)
def test_weighted_fit(kind, family):
    ours, theirs, X = pair(kind, family, max_iter=3)
    assert ours.fit(X, sample_weight=WEIGHTS) is ours
    assert_same_model(ours, theirs.fit(X, sample_weight=WEIGHTS))


@both_classes
def test_given_emissions(kind):
    ours, theirs, X = pair(kind)
    for name in ("forward", "backward", "forward_backward", "viterbi"):
        assert_same(getattr(ours, name)(emissions=PRIORS.log()), getattr(theirs, name)(emissions=PRIORS.log()))
    for model in (ours, theirs):
        model.summarize(X, WEIGHTS, emissions=PRIORS.log())
        model.from_summaries()
    assert_same_model(ours, theirs)


@both_classes
@pytest.mark.parametrize("family", ["categorical", "two categoricals", "exponential", "diagonal normal", "independent"])
def test_masked_values(kind, family):
    ours, theirs, X = pair(kind, family, max_iter=2)
    X = MaskedTensor(X, torch.tensor(np.random.default_rng(2).random(X.shape) < 0.7))
    for name in ("log_probability", "forward_backward", "viterbi"):
        assert_same(getattr(ours, name)(X), getattr(theirs, name)(X))
    assert_same_model(ours.fit(X), theirs.fit(X))


@both_classes
@pytest.mark.parametrize("layout", ["sequences", "blocks"])
def test_ragged_fit(kind, layout):
    ours, theirs, X = pair(kind, "exponential", max_iter=2)
    cuts = [np.s_[0, :7], np.s_[1], np.s_[2, :7]] if layout == "sequences" else [np.s_[:2, :7], np.s_[2:]]
    data = [X[cut] for cut in cuts], WEIGHTS if layout == "sequences" else [WEIGHTS[:2], WEIGHTS[2:]]
    priors = [PRIORS[cut] for cut in cuts]
    assert_same_model(ours.fit(*data, priors), theirs.fit(*data, priors))


@both_classes
@pytest.mark.parametrize("options", [{"frozen": True}, {"inertia": 1.0}, {"tol": 2.0, "max_iter": 50}])
def test_training_settings(kind, options):
    ours, theirs, X = pair(kind, "exponential", **{"max_iter": 2, **options})
    assert_same_model(ours.fit(X.tolist()), theirs.fit(X.tolist()))


@both_classes
def test_a_model_drawn_edge_by_edge(kind):
    expected, X = example(STOCK[kind], edges=[[0.7, 0.3], [0, 0.8]], starts=[1.0, 0], ends=[0, 0.2])
    model, (first, second) = kind(), copy.deepcopy(expected.distributions)
    model.add_distributions([first, second])
    for edge in [(model.start, first, 1.0), (first, first, 0.7), (first, second, 0.3), (second, second, 0.8)]:
        model.add_edge(*edge)
    model.add_edge(second, model.end, 0.2)
    assert_same(model.log_probability(X), expected.log_probability(X))


@both_classes
@pytest.mark.parametrize("blank", [Exponential, Normal])
def test_blank_distributions(kind, blank):
    X = example(kind, "exponential")[1]
    ours, theirs = (build(each, [blank(), blank()], random_state=0, max_iter=2) for each in (kind, STOCK[kind]))
    assert_same_model(ours.fit(X), theirs.fit(X))


@both_classes
@pytest.mark.parametrize("family", ["categorical", "exponential"])
@pytest.mark.parametrize("length", [None, 4])
@pytest.mark.filterwarnings("ignore:__array_wrap__:DeprecationWarning")  # from stock SparseHMM.sample
def test_seeded_samples(kind, family, length):
    drawn = []
    for model in pair(kind, family, random_state=0, return_sample_paths=True, sample_length=length)[:2]:
        torch.manual_seed(0)
        drawn.append(model.sample(6))
    assert drawn[0][1] == drawn[1][1]
    assert_same(drawn[0][0], drawn[1][0])


@both_classes
@pytest.mark.parametrize("family", ["categorical", "independent"])
@pytest.mark.parametrize("ends", [None, (0.1, 0.2)])
def test_copies_and_conversions(kind, family, ends):
    model, X = example(kind, family, ends=ends, max_iter=1)
    expected, restored = model.fit(X).log_probability(X), example(kind, family, ends=ends)[0]
    restored.load_state_dict(model.state_dict())
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model), restored):
        assert type(twin) is kind and torch.equal(twin.log_probability(X), expected)
        assert twin.fit(X).log_probability(X).sum() > expected.sum()
    assert_same(model.double().log_probability(X), expected.double())
    assert {each.dtype for each in parameters_of(model) if each.is_floating_point()} == {torch.float64}
    assert torch.equal(model.float().log_probability(X), expected)


@both_classes
def test_bad_data(kind):
    model, X = example(kind, "exponential")
    for data in ([X.tolist()], X[0], X[0, 0], -X, X[..., :1]):
        for name in METHODS:
            with pytest.raises(ValueError):
                getattr(model, name)(data)
    for data in ([[X.tolist()]], X[0], X[0].tolist(), -X):
        with pytest.raises(ValueError):
            model.fit(data)
    for method in (model.summarize, model.fit):
        for weights in ([WEIGHTS], WEIGHTS[:2], [1, -1, 1], [1, np.nan, 1], 1.0):
            with pytest.raises(ha.InputError):
                method(X.tolist(), weights)
        for priors in (PRIORS[:2], PRIORS[0], 2 * PRIORS, -PRIORS):
            with pytest.raises(ha.InputError, match="priors"):
                method(X, priors=priors)
    with pytest.raises(ValueError, match="one of `X` or `emissions`"):
        model.forward()
    assert not model._xw_sum.any() and not model.distributions[0]._w_sum.any()


@both_classes
def test_unchecked_priors_need_not_sum_to_one(kind):
    ours, theirs, X = pair(kind, check_data=False)
    assert_same(ours.log_probability(X, PRIORS.sqrt()), theirs.log_probability(X, PRIORS.sqrt()))


@both_classes
@pytest.mark.parametrize(
    "options",
    [
        *[{"starts": [0.1, 0.3]}, {"starts": [1.0]}, {"ends": [0.1, -0.1]}, {"ends": [[0.1, 0.1]]}],
        *[{"edges": [[0.3, 1.1], [0.2, 0.8]]}, {"edges": [[-0.2, 0.9], [0.2, 0.8]]}],
        *[{"max_iter": 0}, {"tol": -1}, {"inertia": 1.2}, {"frozen": "true"}],
    ],
    ids=str,
)
def test_bad_constructor_arguments(kind, options):
    with pytest.raises(ValueError):
        example(kind, **options)


@both_classes
def test_bad_edges(kind):
    first = Categorical([[1.0]])
    for edge in [(first, first, 1.5), (first, "end", 0.5), (first, first, "0.5")]:
        with pytest.raises(ha.InvalidModel, match="an edge"):
            kind([first]).add_edge(*edge)
    with pytest.raises(ha.InvalidModel, match="no distributions"):
        kind().forward(emissions=PRIORS)

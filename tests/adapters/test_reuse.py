"""What is kept between calls never outlives a change to the model."""

import gc
import weakref

import pytest
import torch
from pomegranate.distributions import Categorical

import hmmadapters as ha
from hmmadapters.adapters.pomegranate.copies import detached_copy


def described(model):
    spec = ha.to_spec(model)
    trained = ha.baum_welch(model, [0, 1, 1, 0, 1], max_iter=1)
    return spec.state_names, spec.labels, spec.alphabet, spec.frozen, trained.log_likelihoods


CHANGES = {
    "an edge": lambda model: model.edges.data[0].sub_(1.0),
    "the start": lambda model: model.starts.numpy().fill(-3.0),
    "the ends": lambda model: model.ends.sub_(1.0),
    "a probability": lambda model: model.distributions[0].probs.mul_(0.5),
    "a distribution": lambda model: model.distributions.__setitem__(0, Categorical(torch.tensor([[0.3, 0.7]]))),
    "a pseudocount": lambda model: setattr(model.distributions[0], "pseudocount", 5.0),
    "a name": lambda model: model.state_names.__setitem__(0, "other"),
    "the alphabet": lambda model: setattr(model, "alphabet", "HT"),
    "frozen edges": lambda model: setattr(model.edges, "frozen", True),
    "freezing": lambda model: model.freeze(),
    "training": lambda model: model.fit(torch.tensor([[[0], [0], [1]]])),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_change_in_place_is_seen(change):
    model = ha.accelerate(ha.ModelSpec([0.6, 0.4], [[0.7, 0.3], [0.2, 0.8]], [[0.9, 0.1], [0.2, 0.8]]))
    model.state_names = ["first", "second"]
    before = described(model)
    change(model)
    assert before != described(model) == described(detached_copy(model))


def test_a_spec_cannot_be_changed():
    spec = ha.ModelSpec([1.0], [[1.0]], [[1.0]])
    with pytest.raises(AttributeError, match="replace"):
        spec.start = [0.5]
    with pytest.raises(ValueError, match="read-only"):
        spec.edges.probabilities[0] = 0.5


def test_nothing_keeps_a_used_model_alive():
    model = ha.accelerate(ha.ModelSpec([1.0], [[1.0]], [[0.5, 0.5]]))
    ha.posteriors(model, [0, 1] * 40_000)
    references = [weakref.ref(each) for each in (model, ha.to_spec(model), ha.to_spec(model).emissions)]
    del model
    gc.collect()
    assert [reference() for reference in references] == [None] * 3

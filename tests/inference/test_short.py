"""The kernels for very short sequences, which the other tests turn off so as to reach the vector kernels."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

import hmmadapters as ha
from hmmadapters.api.reading import read
from hmmadapters.inference import short
from tests.inference.oracle import assert_step_agrees, assert_verbs_agree, impossible_at, spec_of
from tests.strategies import problems

pytestmark = pytest.mark.short_route
CHAIN = [0.6, 0.4], [[0.9, 0.1], [0.2, 0.8]]
NORMAL = ha.ModelSpec(*CHAIN, ha.GaussianEmissions([0, 3], [1, 2]))


@given(problems(max_length=8))
def test_against_the_reference(problem):
    assert_verbs_agree(spec_of(problem), problem.observations, problem.chain, problem.log_emissions)
    if impossible_at(problem.chain, problem.log_emissions) is None:
        trained = ha.baum_welch(spec_of(problem), problem.observations, max_iter=1, weights=[3]).model
        assert_step_agrees(trained, problem.chain, problem.emissions, [problem.observations])


def test_a_weighted_step_for_numbers_is_that_of_a_batch():
    values = np.array([0.1, np.nan, 3.5, 2.0])
    found = ha.baum_welch(NORMAL, values, weights=[2], pseudocount=1, max_iter=1).model
    expected = ha.baum_welch(NORMAL, [values] * 2, pseudocount=1, max_iter=1).model
    assert_allclose(found.transitions, expected.transitions, rtol=1e-12)
    assert_allclose(found.emissions.covariances, expected.emissions.covariances, rtol=1e-12)


@pytest.mark.parametrize(
    ("values", "is_taken"), [([0.1, np.nan, 3.5], True), ([0.1, 1e6], False), ([0.1] * 100, False)]
)
def test_it_agrees_with_a_batch_and_leaves_extremes_to_it(values, is_taken):
    assert (short.posteriors(*read(NORMAL, values), named=True) is not None) == is_taken
    assert_allclose(ha.posteriors(NORMAL, values), ha.posteriors(NORMAL, [values] * 2)[0], rtol=1e-12)
    assert_allclose(ha.log_likelihood(NORMAL, values), ha.log_likelihood(NORMAL, [values] * 2)[0], rtol=1e-12)
    for verb in (ha.viterbi, ha.posterior_decode):
        assert_array_equal(verb(NORMAL, values).path, verb(NORMAL, [values] * 2)[0].path, strict=True)


def test_ties_go_to_the_lowest_state_whatever_the_order_of_the_edges():
    edges = ha.Edges(np.array([1, 1, 0, 0]), np.array([1, 0, 1, 0]), np.full(4, 0.5))
    assert ha.viterbi(ha.ModelSpec([0.5, 0.5], edges, [[1], [1]]), [0, 0, 0]).path.tolist() == [0, 0, 0]


def test_the_class_follows_each_edit_of_its_parameters():
    model, values = ha.accelerate(NORMAL), torch.tensor([[[0.1], [3.5]]], dtype=torch.float64)
    assert model.log_probability(values).item() == pytest.approx(ha.log_likelihood(NORMAL, [0.1, 3.5]), rel=1e-12)
    model.distributions[1].means.data[0] = 4
    moved = NORMAL.replace(emissions=ha.GaussianEmissions([0, 4], [1, 2]))
    assert model.log_probability(values).item() == pytest.approx(ha.log_likelihood(moved, [0.1, 3.5]), rel=1e-12)
    model.distributions[0].means.requires_grad_()
    assert model.log_probability(values).requires_grad


def test_a_start_that_depends_on_covariates_is_not_taken_for_a_fixed_one():
    frame = pd.DataFrame({"x": [0.1, 3.5], "age": [2.0, 2.0]})
    spec = NORMAL.replace(start=ha.Logit([0.6, 0.4], "~ age", effects={"age": [0, 1]}))
    assert ha.log_likelihood(spec, frame) == pytest.approx(ha.log_likelihood(spec, [frame] * 2)[0], rel=1e-12)

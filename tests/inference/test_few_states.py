"""The one-kernel E step, which the other tests turn off so as to reach the general route."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hmmadapters as ha
import hmmreference as ref
from hmmadapters.api.reading import read
from hmmadapters.inference import few_states
from hmmadapters.inference.inputs import numeric_inputs
from tests.transitions.forms import cases
from tests.transitions.test_against_reference import assert_gradient_is_right

pytestmark = pytest.mark.short_route


def totals_of(model, sequences, weights=None, **options):
    spec, batch = read(model, sequences, **options)
    return few_states.expected_counts(spec, batch, weights, numeric_inputs(spec, batch))


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.sampled_from([1, 2, 3, 8]), st.sampled_from([1, 6, 14, 40]), st.booleans())
def test_it_gives_the_counts_of_the_reference_or_declines(seed, size, spacing, has_ends):
    """With means far apart, states fall below any float and may come back."""
    rng = np.random.default_rng(seed)
    matrix = (np.triu if seed % 2 else np.asarray)(rng.random((size, size)) * (rng.random((size, size)) < 0.7))
    matrix += 0.1 * np.eye(size)
    ends = rng.random(size) if has_ends else None
    totals = matrix.sum(1) + (ends if has_ends else 0)
    chain = rng.dirichlet(np.ones(size)), matrix / totals[:, None], ends / totals if has_ends else None
    means, weights = spacing * np.arange(size), np.array([1.0, 0.5, 3.0])
    model = ha.ModelSpec(*chain[:2], ha.GaussianEmissions(means, np.ones(size)), chain[2])
    sequences = [rng.normal(rng.choice(means, 3).repeat(length)) for length in (1, 7, 30)]
    if (found := totals_of(model, sequences, weights)) is None:
        assert spacing * (size - 1) > 2
        return
    logs = [-0.5 * (each[:, None] - means) ** 2 - 0.5 * np.log(2 * np.pi) for each in sequences]
    expected = [ref.expected_counts(ref.Chain(*chain), each) for each in logs]
    assert_allclose(found.scores, [each.log_likelihood for each in expected], rtol=1e-12)
    steps = model.edges.as_matrix(size, found.edges)
    for name, counts in ("start", found.start), ("ends", found.ends), ("transitions", steps):
        total = sum(weight * getattr(each, name) for weight, each in zip(weights, expected, strict=True))
        assert_allclose(counts, total, rtol=1e-9, atol=1e-99)
    posteriors = np.vstack([weight * each.posteriors for weight, each in zip(weights, expected, strict=True)])
    assert_allclose(found.emissions.visits, posteriors.sum(0), rtol=1e-9)
    assert_allclose(found.emissions.means[:, 0] * posteriors.sum(0), np.hstack(sequences) @ posteriors, rtol=1e-8)


def test_a_state_that_falls_far_behind_is_dropped_only_if_it_never_comes_back():
    model = ha.ModelSpec([1, 0], [[0.9, 0.1], [0, 1]], ha.GaussianEmissions([0, 10], [1, 1]))
    assert totals_of(model, np.repeat([0.0, 10.0], 40)) is not None
    assert totals_of(model, np.repeat([0.0, 10.0, 0.0], [5, 40, 60])) is None


@pytest.mark.parametrize("name", ["logit", "continuous time"])
@settings(max_examples=10)
@given(data=st.data())
def test_a_matrix_for_each_step(name, data):
    model, table, chains, logs = data.draw(cases(name))
    expected = list(map(ref.log_likelihood, chains, logs))
    assert_allclose(totals_of(model, table, by="id").scores, expected, rtol=1e-10, atol=1e-10)
    assert_gradient_is_right(model, table, by="id")


def test_labels_contexts_and_ambiguity_codes_count_as_in_the_general_route(monkeypatch):
    tables = np.random.default_rng(0).dirichlet(np.ones(4), (2, 4))
    model = ha.ModelSpec([0.6, 0.4], [[0.9, 0.1], [0.2, 0.8]], tables, alphabet=ha.DNA)
    sequences, labels = ["ACGNTTRA", "GGC"], [None, [0, 1, 1]]
    found = totals_of(model, sequences, labels=labels)
    trained = ha.baum_welch(model, sequences, labels=labels, max_iter=2).model
    monkeypatch.setattr(few_states, "MAX_CELLS", 0)
    expected = ha.baum_welch(model, sequences, labels=labels, max_iter=2)
    assert found.scores.sum() == pytest.approx(expected.log_likelihoods[0], rel=1e-12)
    assert_allclose(trained.emissions.probabilities, expected.model.emissions.probabilities, rtol=1e-12)

"""The slopes of log P(labels | sequence), against the reference, and the reference against finite differences."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hmmadapters as ha
from hmmadapters.api.reading import read
from hmmadapters.training.labelled import label_gradients
from hmmreference import Chain, discriminative
from tests.inference.oracle import impossible_at
from tests.strategies import problems


@settings(max_examples=60)
@given(st.data(), problems())
def test_slopes_agree_with_the_reference(data, problem):
    chain, logs = problem.chain, problem.log_emissions
    choices = st.sampled_from([None, None, data.draw(st.sets(st.integers(0, chain.n_states - 1), min_size=1))])
    labels = data.draw(st.lists(choices, min_size=len(logs), max_size=len(logs)))
    allowed = [[each is None or state in each for state in range(chain.n_states)] for each in labels]
    spec, batch = read(ha.ModelSpec(chain.start, chain.transitions, None, chain.ends), [logs, logs], [labels, None])
    if impossible_at(chain, np.where(allowed, logs, -np.inf)) is not None:
        with pytest.raises(ha.ImpossibleSequence):
            label_gradients(spec, batch)
        return
    (slopes, scores), expected = label_gradients(spec, batch), discriminative.label_gradients(chain, logs, allowed)
    assert_allclose(scores, [expected.log_probability, 0], rtol=1e-9, atol=1e-8)
    found = slopes.start, spec.edges.as_matrix(chain.n_states, slopes.edges), slopes.ends, slopes.emissions[: len(logs)]
    for ours, theirs in zip(found, expected, strict=False):
        assert_allclose(ours, theirs, rtol=0, atol=1e-8)
    assert_allclose(slopes.emissions[len(logs) :], 0, rtol=0, atol=1e-8)


def test_the_reference_gives_the_slopes_of_its_own_score():
    rng = np.random.default_rng(0)
    logs, allowed = [rng.normal(size=shape) for shape in (3, (3, 3), 3, (6, 3))], rng.random((6, 3)) < 0.5
    allowed[:, 0] |= ~allowed.any(1)

    def at(start, transitions, ends, emissions):
        return discriminative.label_gradients(Chain(*map(np.exp, (start, transitions, ends))), emissions, allowed)

    for part, slopes in enumerate(at(*logs)[:4]):
        step = 1e-6 * rng.normal(size=slopes.shape)
        high, low = (at(*logs[:part], logs[part] + each, *logs[part + 1 :]).log_probability for each in (step, -step))
        assert (high - low) / 2 == pytest.approx((slopes * step).sum(), rel=1e-6)

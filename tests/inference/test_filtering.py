"""A filter, fed in parts of any size, against the reference's forward table."""

import math
import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp

import hmmadapters as ha
import hmmreference as reference
from hmmreference import drawn
from tests.engine.harness import small_blocks
from tests.graph.drawings import drawn_problems
from tests.inference.oracle import close_to, spec_of
from tests.strategies import long_problems, problems


def assert_filters(data, problem, block_length):
    sequence, stream, emitted = problem.observations, ha.Filter(spec_of(problem)), problem.log_emissions.copy()
    labels = [None] * len(sequence)
    for position in data.draw(st.lists(st.integers(0, len(sequence) - 1), max_size=1)):
        labels[position], emitted[position, 1:] = 0, -np.inf
    forward = reference.forward(problem.chain, emitted)
    totals, cuts = logsumexp(forward, 1), sorted(data.draw(st.lists(st.integers(1, len(sequence)), max_size=6)))
    for start, stop in pairwise([0, *cuts, len(sequence)]):
        with small_blocks(block_length):
            if totals[stop - 1] == -math.inf:
                with pytest.raises(ha.ImpossibleSequence, match=rf"position {totals.argmin()}$"):
                    stream.update(sequence[start:stop], labels=labels[start:stop])
                assert stream.n_positions == start
                return
            found = stream.update(sequence[start:stop], labels=labels[start:stop])
        assert_allclose(found, np.exp(forward[start:stop] - totals[start:stop, None]), rtol=1e-7, atol=1e-250)
        assert_allclose(stream.probabilities, np.exp(forward[stop - 1] - totals[stop - 1]), rtol=1e-7, atol=1e-250)
        assert (stream.n_positions, stream.log_likelihood) == (stop, close_to(totals[stop - 1]))


@given(st.data(), problems(order=st.integers(0, 3)), st.sampled_from([3, 1000]))
def test_parts_of_any_size(data, problem, block_length):
    assert_filters(data, problem, block_length)


@settings(max_examples=6)
@given(st.data(), long_problems())
def test_a_state_that_falls_beyond_underflow_and_then_wins(data, problem):
    assert_filters(data, problem, 300)


@settings(max_examples=40)
@given(drawn_problems(has_end=False))
def test_drawn_models(problem):
    spec, graph, sequence = problem
    stream = ha.Filter(spec)
    for length, symbol in enumerate(sequence, 1):
        if not (tours := drawn.all_tours(graph, sequence[:length])):
            return
        assert_allclose(stream.update(symbol)[0], drawn.state_posteriors(graph, tours)[-1], rtol=0, atol=1e-10)
        assert stream.log_likelihood == close_to(math.log(sum(tour.probability for tour in tours)))


def test_a_filter_survives_errors_and_pickling_and_does_not_grow():
    spec = ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], ha.GaussianEmissions([0, 3], [1, 1]))
    stream, values = ha.Filter(spec), ha.sample(spec, 3000, seed=0).sequence.ravel()
    stream.update(values[0])
    size = len(pickle.dumps(stream))
    for bad in ("text", [[1.0], [2.0, 3.0]]):
        with pytest.raises(ha.InvalidSequence, match="starts at position 1"):
            stream.update(bad)
    stream = pickle.loads(pickle.dumps(stream))
    stream.update(values[1:])
    assert stream.log_likelihood == close_to(ha.log_likelihood(spec, values))
    assert_allclose(stream.probabilities, ha.posteriors(spec, values)[-1], rtol=0, atol=1e-12)
    assert len(pickle.dumps(stream)) < size + 200

"""Enumeration vouches for the reference's generalized decoder, and that for the engine's."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hmmadapters.core.errors import InputError, InvalidModel
from hmmadapters.engine.segments.decoder import EDGE, Gap, Gaps, Lattice
from hmmreference import segments as reference

LOGS = st.sampled_from([0.0, 1.0, -1.0, -math.inf, -800.0, 800.0]) | st.floats(-5, 5)


@st.composite
def problems(draw, max_segments):
    length, overlap, n_ports = draw(st.integers(4, 40)), draw(st.integers(0, 3)), draw(st.integers(1, 3))
    ports = st.integers(0, n_ports - 1)
    candidates = []
    for _ in range(draw(st.integers(0, max_segments))):
        start = draw(st.integers(0, length - overlap - 1))
        end = draw(st.integers(start + overlap + 1, min(length, start + 8)))
        candidates.append(reference.Candidate(start, end, draw(ports), draw(ports), draw(LOGS)))
    gaps = [
        reference.Gap(
            source,
            target,
            draw(st.lists(LOGS, min_size=1, max_size=6)),
            draw(st.integers(-overlap, 2)),
            draw(st.sampled_from([0.0, -0.3, 0.1, -math.inf])),
        )
        for source in range(EDGE, n_ports)
        for target in range(EDGE, n_ports)
        for _ in range(draw(st.sampled_from([1, 1, 1, 0, 2])))
    ]
    return length, candidates, gaps


@given(problems(6))
def test_the_reference_agrees_with_enumeration(problem):
    length, candidates, gaps = problem
    parses = list(reference.all_parses(candidates))

    def weights(combine):
        return [reference.parse_log_weight(length, [candidates[i] for i in parse], gaps, combine) for parse in parses]

    assert reference.best_log_weight(*problem) == pytest.approx(max(weights(reference.greatest)), abs=1e-9)
    summed = weights(reference.log_sum)
    if (total := reference.log_sum(summed)) > -math.inf:
        expected = np.zeros(len(candidates))
        for parse, weight in zip(parses, summed, strict=True):
            expected[list(parse)] += math.exp(weight - total)
        probabilities, log_weight = reference.posteriors(*problem)
        assert log_weight == pytest.approx(total, abs=1e-9)
        np.testing.assert_allclose(probabilities, expected, rtol=0, atol=1e-9)


@settings(max_examples=max(200, settings().max_examples))
@given(problems(20))
def test_the_engine_agrees_with_the_reference(problem):
    length, candidates, gaps = problem
    *columns, scores = np.array(candidates).reshape(-1, 5).T
    lattice, ours = Lattice(length, *columns), Gaps(Gap(*gap) for gap in gaps)
    if (best := reference.best_log_weight(*problem)) == -math.inf:
        for decode in lattice.best_parse, lattice.posteriors:
            with pytest.raises(InputError, match="no chain"):
                decode(scores, ours)
        return
    parse = lattice.best_parse(scores, ours)
    rescored = reference.parse_log_weight(length, [candidates[i] for i in parse.segments], gaps, reference.greatest)
    assert (parse.log_weight, rescored) == pytest.approx((best, best), abs=1e-9)
    found, (probabilities, log_weight) = lattice.posteriors(scores, ours), reference.posteriors(*problem)
    assert found.log_weight == pytest.approx(log_weight, abs=1e-9)
    np.testing.assert_allclose(found.probabilities, probabilities, rtol=0, atol=1e-9)


@given(problems(7), st.integers(0, 2))
def test_the_posterior_of_a_chain(problem, skipped):
    length, candidates, gaps = problem
    *columns, scores = np.array(candidates).reshape(-1, 5).T
    lattice, ours = Lattice(length, *columns), Gaps(Gap(*gap) for gap in gaps)
    if reference.best_log_weight(*problem) > -math.inf:
        summed, chain = lattice.posteriors(scores, ours), lattice.best_parse(scores + 900, ours).segments[skipped:]
        if len(chain):
            found = lattice.precedes(scores, ours, summed, chain).prod() * summed.probabilities[chain[-1]]
            assert found == pytest.approx(reference.chain_posterior(*problem, chain.tolist()), abs=1e-9)


def test_what_the_recursion_cannot_handle_is_refused():
    with pytest.raises(InputError, match="within the sequence"):
        Lattice(10, [5], [11], [0], [0])
    lattice = Lattice(10, [2], [5], [0], [0])
    with pytest.raises(InvalidModel, match="overlap of 3"):
        lattice.best_parse([0.0], Gaps([Gap(0, 0, shortest=-3)]))
    with pytest.raises(InvalidModel, match="one score"):
        lattice.posteriors([math.nan], Gaps([Gap(EDGE, EDGE)]))
    with pytest.raises(InvalidModel, match="needs log weights"):
        lattice.posteriors([0.0], Gaps([Gap(EDGE, EDGE, [])]))

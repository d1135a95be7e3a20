"""Partial labels against the reference, which is given emissions of zero for the states that they rule out."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hmmadapters as ha
import hmmreference as reference
from hmmadapters.inference import counting, inference
from hmmadapters.spec.labels import constrain
from hmmadapters.spec.sequences import encode
from tests.engine.harness import small_blocks
from tests.inference.oracle import close_to, impossible_at, spec_of
from tests.strategies import problems

THIRDS = np.full((3, 3), 1 / 3)
MODEL = ha.ModelSpec(THIRDS[0], THIRDS, THIRDS, alphabet="abc", state_names=["h1", "h2", "c"], labels="HHC")


def allowed(labels, sequence="abca"):
    members, numbers = constrain(encode(sequence, MODEL.emissions), MODEL, labels).allowed
    return ["".join(map(str, np.flatnonzero(row))) for row in members[numbers]]


@settings(max_examples=60)
@given(st.data(), problems(order=st.integers(0, 1), max_length=40), st.sampled_from([3, 1000]))
def test_likelihoods_paths_and_counts_obey_labels(data, problem, block_length):
    spec, chain, sequence = spec_of(problem), problem.chain, problem.observations
    choices = st.sampled_from([None, None, data.draw(st.sets(st.integers(0, chain.n_states - 1), min_size=1))])
    labels = data.draw(st.lists(choices, min_size=len(sequence), max_size=len(sequence)))
    members = [[each is None or state in each for state in range(chain.n_states)] for each in labels]
    logs = np.where(members, problem.log_emissions, -np.inf)
    batch = constrain(encode(sequence, spec.emissions), spec, labels)
    with small_blocks(block_length):
        assert inference.log_likelihoods(spec, batch)[0] == close_to(reference.log_likelihood(chain, logs))
        if (position := impossible_at(chain, logs)) is not None:
            with pytest.raises(ha.ImpossibleSequence, match=rf"position {position}\b"):
                inference.best_paths(spec, batch)
            return
        path, counts = inference.best_paths(spec, batch)[0], counting.expected_counts(spec, batch)[0]
    expected, best = reference.expected_counts(chain, logs), reference.viterbi(chain, logs)
    assert reference.path_log_probability(chain, logs, path) == close_to(best.log_probability)
    assert_allclose(spec.edges.as_matrix(chain.n_states, counts.edges), expected.transitions, rtol=0, atol=1e-8)
    emitted = reference.symbol_counts(problem.emissions, sequence, expected.posteriors)
    assert_allclose(spec.emissions.counts(counts.emissions), emitted, rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    "labels",
    [
        "H?C.",
        b"H?c.\n",
        "H ? c ?",
        ["H", None, 2, -1],
        [{"h1", 1}, "?", frozenset("C"), {None}],
        np.array(["H", None, "C", None], object),
        np.array(list("H?C?")),
        [("C", 2, 3), ("H", 0, 1)],
    ],
)
def test_ways_to_write_labels(labels):
    assert allowed(labels) == ["01", "012", "2", "012"]


def test_paths_and_lists_as_labels():
    assert allowed(np.array([1, -1, 2, 0], np.int8)) == ["1", "012", "2", "0"]
    assert allowed(np.ma.masked_equal(np.array([1, 9, 2, 0], np.uint8), 9)) == ["1", "012", "2", "0"]
    assert allowed(ha.viterbi(MODEL, "abca")) == ["0"] * 4
    assert allowed([None, "C", [], "h2"], [b"a", b"b", b"c", b"a"]) == ["012", "2", "012", "1"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("HH", "there are 2, but the sequence has 4"),
        ("HHXC", "no state or label 'X'; its labels are 'H', 'C'"),
        ([0, 1, 2, 3], "3 is not a state"),
        (np.array([0, 1, 2, -2]), "-2 is not a state"),
        (np.zeros(4), "float64"),
        ([0, 1, 2, 0.5], "0.5 is not a label"),
        ([("H", 0, 5)], "outside the sequence"),
        ([("H", 0, 2), ("C", 1, 3)], "overlaps"),
        ([("H", 0, 2), "C"], "is not a .label, start, end. segment"),
        (7, "one entry a position"),
    ],
)
def test_bad_labels_are_explained(labels, message):
    with pytest.raises(ha.InvalidSequence, match=message):
        allowed(labels)


def test_many_sequences_need_as_many_labels():
    with pytest.raises(ha.InvalidSequence, match="must be a list too"):
        allowed("HC", [b"a", b"b"])
    with pytest.raises(ha.InvalidSequence, match="2 sequences, but labels for 1"):
        allowed(["H"], [b"a", b"b"])
    with pytest.raises(ha.InvalidSequence, match="labels of sequence 1"):
        allowed(["H", "X"], [b"a", b"b"])

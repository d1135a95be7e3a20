"""The public surface: its names, its results, and what it loads."""

import subprocess
import sys

import numpy as np
import pytest

import hmmadapters as ha

MODEL = ha.ModelSpec(
    np.full(3, 1 / 3), np.full((3, 3), 1 / 3), np.eye(3), alphabet="xyz", state_names="cba", labels=["in", "in", "out"]
)


def test_every_public_name_resolves():
    assert all(getattr(ha, name) is not None for name in ha.__all__)
    assert not hasattr(ha, "decode")


def test_a_spec_needs_no_torch(tmp_path):
    script = """
import sys
import hmmadapters as ha
assert not {"numba", "torch"} & set(sys.modules)
ha.save(ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5], [0.9, 0.1]], alphabet="HT"), "coin.json")
coin = ha.load("coin.json", as_spec=True)
drawn = ha.sample(coin, 20, seed=0)
for verb in (ha.viterbi, ha.log_likelihood, ha.posteriors, ha.posterior_decode, ha.baum_welch):
    verb(coin, drawn.sequence)
ha.estimate(coin, drawn.sequence, drawn)
assert not {"torch", "pomegranate", "hmmlearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_segments_join_states_with_one_label():
    parse = ha.viterbi(MODEL, "xyyzzx")
    assert parse.states == list("cbbaac")
    assert parse.segments == [("in", 0, 3), ("out", 3, 5), ("in", 5, 6)]
    unlabelled = ha.viterbi(MODEL.replace(labels=None), "xyyz").segments
    assert [(each.label, each.length) for each in unlabelled] == [("c", 1), ("b", 2), ("a", 1)]


def test_posteriors_index_by_position_name_or_label():
    found = ha.posteriors(MODEL, "xyz")
    assert np.asarray(found).shape == found.shape == (3, 3) and len(found) == 3
    assert found["in"] == pytest.approx([1, 1, 0]) and found["b"] == pytest.approx(found[:, 1])
    assert found.log_likelihood == pytest.approx(3 * np.log(1 / 3), rel=1e-12)
    with pytest.raises(KeyError, match="no state or label 'q'"):
        found["q"]


def test_one_sequence_gives_a_float_and_many_a_list():
    assert type(ha.log_likelihood(MODEL, "x")) is float
    assert type(ha.log_likelihood(MODEL, ["x"])) is list


def test_swapped_arguments():
    with pytest.raises(ha.InvalidModel, match="a str is not a model"):
        ha.viterbi("xyz", MODEL)

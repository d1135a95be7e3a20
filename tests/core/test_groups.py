"""Many sequences in one container go in, and results that act as lists and make data frames come out."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import hmmadapters as ha
from hmmadapters.api.reading import read

CHAIN = [0.6, 0.4], [[0.9, 0.1], [0.2, 0.8]]
MODEL = ha.ModelSpec(*CHAIN, ha.GaussianEmissions([0, 3], [1, 1]), state_names=["low", "high"])
PARTS = {name: ha.sample(MODEL, length, seed=length).sequence for name, length in [("b", 5), ("a", 1), ("c", 9)]}
VALUES = np.concatenate(list(PARTS.values()))
FRAME = pd.DataFrame({"id": np.repeat(list(PARTS), [5, 1, 9]), "x": VALUES[:, 0]}, index=range(100, 115))
INTERLEAVED = FRAME.iloc[[0, 5, 6, 1, 7, 2, 8, 9, 3, 4, 10, 11, 12, 13, 14]]
EXPECTED = [ha.log_likelihood(MODEL, each) for each in PARTS.values()]


@pytest.mark.parametrize(
    ("given", "options"),
    [
        (PARTS, {}),
        (FRAME, {"by": "id"}),
        (INTERLEAVED, {"by": "id"}),
        (FRAME.set_index("id"), {"by": "id"}),
        (FRAME.astype({"id": pd.CategoricalDtype(list("zabc"))}), {"by": "id"}),
        (FRAME.to_dict("list"), {"by": "id"}),
        (INTERLEAVED.groupby("id", sort=False), {}),
        (FRAME.assign(other=1.0).groupby("id", sort=False)["x"], {}),
        (FRAME.assign(other=1.0).groupby("id", sort=False, as_index=False)[["x"]], {}),
        ({name: rows[["x"]] for name, rows in FRAME.groupby("id", sort=False)}, {}),
        (VALUES, {"by": list(FRAME["id"])}),
    ],
)
def test_named_sequences(given, options):
    scores = ha.log_likelihood(MODEL, given, **options)
    assert scores == pytest.approx(EXPECTED, rel=1e-12)
    assert (scores.names, scores["c"]) == (list(PARTS), scores[2])
    assert_array_equal(ha.viterbi(MODEL, given, **options)["c"].path, ha.viterbi(MODEL, PARTS["c"]).path)


def test_a_sorted_groupby_keeps_its_own_order():
    found = dict(ha.log_likelihood(MODEL, INTERLEAVED.groupby("id")).items())
    assert list(found) == ["a", "b", "c"]
    assert found == pytest.approx(dict(zip(PARTS, EXPECTED, strict=True)), rel=1e-12)


def test_values_with_lengths_and_rectangles_are_not_copied():
    assert ha.log_likelihood(MODEL, VALUES, lengths=[5, 1, 9]) == pytest.approx(EXPECTED, rel=1e-12)
    assert np.shares_memory(read(MODEL, VALUES, lengths=[5, 1, 9])[1].values, VALUES)
    assert np.shares_memory(read(MODEL, VALUES.reshape(3, 5, 1))[1].values, VALUES)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (VALUES, {"lengths": [5, 1]}, "add up to 6 positions, but there are 15"),
        (VALUES, {"lengths": [15, 0]}, "at least 1"),
        (VALUES, {"lengths": [7.5, 7.5]}, "whole numbers"),
        (VALUES, {"by": "id"}, "not a pandas data frame"),
        (FRAME, {"by": "ID"}, r"one of the columns \['id', 'x'\]"),
        (FRAME.replace({"id": {"a": None}}), {"by": "id"}, "row 5 has no sequence name"),
        (FRAME.replace({"id": {"a": None}}).groupby("id"), {}, "row 5 has no sequence name"),
        (FRAME.assign(x=FRAME["x"].where(FRAME.index != 108, np.inf)), {"by": "id"}, "sequence 'c': .* position 2"),
        (FRAME, {}, "column 'id' holds"),
    ],
)
def test_mistakes(given, options, message):
    with pytest.raises(ha.InvalidSequence, match=message):
        ha.log_likelihood(MODEL, given, **options)


def test_learning_from_groups():
    found, expected = ha.learn(INTERLEAVED.groupby("id", sort=False), 2), ha.learn(list(PARTS.values()), 2)
    assert found.log_likelihood == pytest.approx(expected.log_likelihood, rel=1e-12)
    assert found.model.emissions.feature_names == ("x",)


def test_labels_go_by_name():
    known = {"c": [("high", 0, 9)], "a": None, "b": [("low", 0, 5)]}
    found = ha.viterbi(MODEL, PARTS, labels=known)
    assert (set(found["b"].states), set(found["c"].states)) == ({"low"}, {"high"})


@pytest.mark.parametrize("verb", [ha.viterbi, ha.posteriors, ha.posterior_decode, ha.most_accurate_path])
def test_results_act_as_a_list(verb):
    results = verb(MODEL, list(PARTS.values()))
    first, second, third = results
    assert results == [first, second, third] != results[::-1]
    assert [first, second, third] == results and results[-1] is third and results.index(second) == 1
    assert [first] + results + [third] == [first, first, second, third, third]  # noqa: RUF005
    assert len(pickle.loads(pickle.dumps(results))) == 3
    with pytest.raises(IndexError):
        results[3]
    frames = [verb(MODEL, each).to_frame() for each in PARTS.values()]
    pd.testing.assert_frame_equal(results.to_frame().drop(columns="sequence"), pd.concat(frames, ignore_index=True))


def test_the_flat_arrays():
    parses, tables = ha.viterbi(MODEL, PARTS), ha.posteriors(MODEL, PARTS)
    assert_array_equal(parses.bounds, [0, 5, 6, 15])
    assert_array_equal(parses.paths, np.concatenate([each.path for each in parses]))
    assert_array_equal(parses.log_probabilities, [each.log_probability for each in parses])
    assert_array_equal(tables.probabilities, np.concatenate(list(tables)))
    assert_allclose(tables.log_likelihoods, EXPECTED, rtol=1e-12)


def test_frames_line_up_with_the_rows_that_went_in():
    decoded = INTERLEAVED.join(ha.viterbi(MODEL, INTERLEAVED, by="id").to_frame())
    assert list(decoded["sequence"]) == list(decoded["id"])
    alone = ha.viterbi(MODEL, FRAME["x"].iloc[6:])
    pd.testing.assert_frame_equal(decoded.loc[106:, ["position", "state"]].query("index >= 106"), alone.to_frame())
    assert alone.segments.to_frame().to_numpy().tolist() == list(map(list, alone.segments))
    assert list(ha.posteriors(MODEL, VALUES).to_frame()) == ["position", "low", "high"]
    assert list(ha.sample(MODEL, 3).to_frame()) == ["position", "feature_0", "state"]


def test_sparse_matrices():
    marks = ha.ModelSpec(*CHAIN, ha.BernoulliEmissions([[0.1, 0.2], [0.9, 0.7]]))
    tracks = ha.sample(marks, 30, seed=0).sequence
    sparse = marks.replace(transitions=scipy.sparse.csc_matrix(CHAIN[1]))
    assert ha.log_likelihood(sparse, scipy.sparse.csr_array(tracks)) == ha.log_likelihood(marks, tracks)
    ring = scipy.sparse.eye_array(50_000, k=1) + scipy.sparse.eye_array(50_000, k=-49_999)
    assert len(ha.ModelSpec(np.full(50_000, 1 / 50_000), ring).edges.sources) == 50_000

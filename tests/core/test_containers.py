"""Lists, data frames and series mean what the arrays that they hold mean, and their labels are honoured."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hmmadapters as ha

CHAIN = [0.6, 0.4], [[0.9, 0.1], [0.2, 0.8]]
STATES = ["fair", "bent"]
COIN = ha.ModelSpec(*CHAIN, [[0.5, 0.5], [0.9, 0.1]], alphabet="HT", state_names=STATES)
WEATHER = COIN.replace(alphabet=["sun", "rain"])
MEANS, VARIANCES = [[0.0, 100.0], [5.0, 90.0]], [[1.0, 4.0], [2.0, 9.0]]
NORMAL = ha.ModelSpec(*CHAIN, ha.GaussianEmissions(MEANS, VARIANCES, feature_names=["level", "depth"]))
X = ha.sample(NORMAL, 200, seed=0).sequence
FRAME = pd.DataFrame(X, columns=["level", "depth"])


@pytest.mark.parametrize(
    "tosses",
    [list("HTTH"), tuple("HTTH"), [[0], [1], [1], [0]], pd.Series(list("HTTH")), pd.DataFrame({"toss": list("HTTH")})],
)
def test_the_positions_of_one_sequence(tosses):
    assert ha.log_likelihood(COIN, tosses) == ha.log_likelihood(COIN, "HTTH")
    assert ha.log_likelihood(COIN, [tosses, "H"])[0] == pytest.approx(ha.log_likelihood(COIN, "HTTH"), rel=1e-12)


def test_rows_as_lists_are_the_array():
    assert ha.log_likelihood(NORMAL, X.tolist()) == ha.log_likelihood(NORMAL, X)
    assert_array_equal(ha.learn(X[:, :1].tolist(), 2).model.transitions, ha.learn(X[:, :1], 2).model.transitions)


@pytest.mark.parametrize("rows", [X.tolist(), list(X[:, :1])])
def test_learning_refuses_rows_that_could_be_sequences(rows):
    with pytest.raises(ha.InvalidSequence, match=r"np.array\(rows\) for the first"):
        ha.learn(rows, 2)


def test_columns_are_matched_by_name(tmp_path):
    expected = ha.log_likelihood(NORMAL, X)
    shuffled = FRAME.assign(note="x", seq=1)[["note", "depth", "seq", "level"]]
    assert ha.log_likelihood(NORMAL, shuffled) == ha.log_likelihood(NORMAL, pd.DataFrame(X)) == expected
    with pytest.raises(ha.InvalidSequence, match="sequence 1: the model reads one column 'level'"):
        ha.log_likelihood(NORMAL, [FRAME, FRAME.rename(columns={"level": "Level"})])
    ha.save(NORMAL, tmp_path / "model.json")
    assert ha.log_likelihood(ha.load(tmp_path / "model.json"), shuffled) == pytest.approx(expected, rel=1e-12)


def test_learning_keeps_the_names_and_aligns_the_frames():
    found = ha.learn([FRAME[:100], FRAME[100:][["depth", "level"]]], 2).model
    assert found.emissions.feature_names == ("level", "depth")
    assert_allclose(found.emissions.means, ha.learn([X[:100], X[100:]], 2).model.emissions.means, rtol=1e-9)


def test_frames_name_the_features_of_a_model_that_had_no_names():
    unnamed, swapped = NORMAL.replace(emissions=NORMAL.emissions.with_feature_names(None)), FRAME[["depth", "level"]]
    expected = ha.log_likelihood(NORMAL, X)
    assert ha.log_likelihood(unnamed, [FRAME, swapped]) == pytest.approx([expected] * 2, rel=1e-12)
    for model in (unnamed, ha.accelerate(unnamed)):
        trained = ha.baum_welch(model, FRAME, max_iter=1).model
        assert ha.log_likelihood(trained, swapped) == ha.log_likelihood(trained, X)


def test_gaps_are_missing_values():
    expected = ha.log_likelihood(WEATHER, np.ma.masked_array([0, 0, 1], [False, True, False]))
    assert ha.log_likelihood(WEATHER, pd.Series(["sun", None, "rain"])) == expected
    assert ha.log_likelihood(WEATHER, pd.DataFrame({"sky": pd.array([0, None, 1], "Int64")})) == expected
    dna = ha.ModelSpec(*CHAIN, [[0.1, 0.2, 0.3, 0.4], [0.4, 0.3, 0.2, 0.1]], alphabet=ha.DNA)
    assert ha.log_likelihood(dna, pd.Series(["a", None, "R"])) == ha.log_likelihood(dna, "ANR")


def test_log_emissions_are_matched_by_state():
    given, logs = ha.ModelSpec(*CHAIN, state_names=STATES), -np.abs(X / 50)
    assert ha.log_likelihood(given, pd.DataFrame(logs, columns=STATES)[STATES[::-1]]) == ha.log_likelihood(given, logs)


def test_words_are_learnt_as_words_or_refused():
    days = pd.Series(["rain", "rain", "sun", "sun", "sun"] * 4)
    with pytest.raises(ha.InvalidSequence, match=r"alphabet=\['rain', 'sun'\] .* alphabet='ainrsu'"):
        ha.learn(days, 2)
    expected = ha.learn(days, 1, alphabet=["rain", "sun"], pseudocount=0).model
    assert_allclose(expected.emissions.probabilities, [[0.4, 0.6]], rtol=1e-9)
    for given in (days.astype("category"), days.to_frame("sky"), [days, days]):
        found = ha.learn(given, 1, pseudocount=0).model
        assert found.alphabet == expected.alphabet
        assert_allclose(found.emissions.probabilities, [[0.4, 0.6]], rtol=1e-9)


@pytest.mark.parametrize("names", [{}, {"state_names": STATES, "alphabet": "HT"}])
def test_a_model_from_frames_in_any_order(names):
    found = ha.ModelSpec(
        pd.Series(COIN.start, STATES),
        pd.DataFrame(COIN.transitions, STATES, STATES).iloc[::-1],
        pd.DataFrame(COIN.emissions.probabilities, STATES, ["H", "T"]).iloc[::-1, ::-1],
        **names,
    )
    assert found.state_names == COIN.state_names
    assert ha.log_likelihood(found, "HHHTH") == ha.log_likelihood(COIN, "HHHTH")
    assert found.replace(state_names=["a", "b"]).state_names == ("a", "b")


def test_a_family_from_frames_in_any_order():
    means, variances = (pd.DataFrame(each, STATES, ["level", "depth"]) for each in (MEANS, VARIANCES))
    found = ha.ModelSpec(*CHAIN, ha.GaussianEmissions(means.iloc[::-1, ::-1], variances), state_names=STATES)
    assert ha.log_likelihood(found, FRAME) == pytest.approx(ha.log_likelihood(NORMAL, X), rel=1e-12)


def test_other_labels_are_refused():
    with pytest.raises(ha.InvalidModel, match=r"labelled \['tails', 'heads'\], not \['H', 'T'\]"):
        ha.ModelSpec(*CHAIN, pd.DataFrame(COIN.emissions.probabilities, columns=["tails", "heads"]), alphabet="HT")


def test_the_drop_in_classes_match_columns_by_name():
    model, swapped = ha.accelerate(NORMAL), FRAME[["depth", "level"]]
    assert model.log_probability([swapped]).item() == pytest.approx(ha.log_likelihood(NORMAL, X), rel=1e-12)
    assert model.fit([swapped]).distributions[0].means[1] > 50


def test_chains_forms_and_drawn_states_honour_labels():
    matrix = pd.DataFrame(CHAIN[1], STATES, STATES).iloc[:, ::-1]
    assert_array_equal(ha.MarkovChain(matrix, alphabet=STATES).transitions, CHAIN[1])
    spec = ha.ModelSpec(pd.Series(CHAIN[0], STATES)[::-1], ha.Logit(matrix, "~ 1"), [[0.5, 0.5], [0.9, 0.1]])
    assert ha.log_likelihood(spec, [0, 0, 1]) == pytest.approx(ha.log_likelihood(COIN, "HHT"), rel=1e-12)
    with pytest.raises(ha.InvalidModel, match="in the order"):
        spec.replace(state_names=STATES[::-1])
    builder = ha.ModelBuilder("HT").state("a", pd.Series({"T": 0.1, "H": 0.9}), start=1, to={"a": 1})
    assert_array_equal(builder.spec().emissions.probabilities, [[0.9, 0.1]])

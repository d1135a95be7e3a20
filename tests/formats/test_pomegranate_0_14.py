"""Each line of the data holds a small model as pomegranate 0.14.8 wrote it, and the scores that it gave a sequence."""

import json
from pathlib import Path

import numpy as np
import pytest

import hmmadapters as ha

LINES = Path(__file__).with_name("pomegranate_0_14.jsonl").read_text().splitlines()
CASES = {case["case"]: case for case in map(json.loads, LINES)}


def load(tmp_path, name, old="", new=""):
    (tmp_path / "old.json").write_text(json.dumps(CASES[name]["model"]).replace(old, new, 1))
    return ha.load(tmp_path / "old.json", as_spec=True)


@pytest.mark.parametrize("name", CASES)
def test_scores_are_those_of_the_old_release(tmp_path, name):
    model, case = load(tmp_path, name), CASES[name]
    sequence = case["sequence"] if model.alphabet is None else " ".join(case["sequence"])
    if model.alphabet is None:
        sequence = np.array(sequence)
    elif not model.alphabet.has_words:
        sequence = sequence.replace(" ", "")
    # Its Gaussian's square root of 2 pi has 12 digits.
    assert ha.log_likelihood(model, sequence) == pytest.approx(case["log_likelihood"], abs=1e-10)
    assert ha.viterbi(model, sequence).log_probability == pytest.approx(case["viterbi"], abs=1e-10)


def test_names_and_ties_are_kept(tmp_path):
    model = load(tmp_path, "tied")
    assert model.drawn_names == ("b", "end (1)") and list(model.emissions.ties) == [0, 0]
    assert {edge[:2] for edge in model.drawing.edges if edge.tie is not None} == {("s", "b"), ("b", "end (1)")}
    assert load(tmp_path, "dna").alphabet == ha.DNA


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"NormalDistribution"', '"BetaDistribution"', "'a'.*BetaDistribution"),
        ("[1.0, 2.0]", '[1.0, "x"]', "'a'.*NormalDistribution"),
        ('"name": "a", "weight": 1.0', '"name": "a", "weight": 2.0', "'a' has a weight"),
        ('"start_index": 2', '"start_index": 20', "no state number 20"),
        ('"edges"', '"arcs"', "edges"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, old, new, message):
    with pytest.raises(ha.InputError, match=f"old.json: .*{message}"):
        load(tmp_path, "normal", old, new)


def with_distributions(tmp_path, distributions):
    """A model of two states and a silent one between them."""
    states = [{"name": f"s{index}", "distribution": each} for index, each in enumerate([*distributions, *[None] * 3])]
    edges = [(3, 0, 0.5), (3, 1, 0.5), (0, 0, 0.9), (0, 2, 0.1), (2, 1, 1.0), (1, 0, 0.2), (1, 1, 0.8)]
    model = {"class": "HiddenMarkovModel", "states": states, "start_index": 3, "end_index": 4}
    (tmp_path / "old.json").write_text(json.dumps(model | {"edges": [[*edge, 0, None] for edge in edges]}))
    return ha.load(tmp_path / "old.json", as_spec=True)


def score_of_two(first, second):
    return np.log(0.5 * np.array(first) @ [[0.9, 0.1], [0.2, 0.8]] @ second)


def test_a_rounded_table_scores_as_it_stands_and_after_saving(tmp_path):
    tables = [{"A": 0.33, "C": 0.33, "G": 0.33}, {"A": 0.1, "C": 0.8, "G": 0.1}]
    model = with_distributions(
        tmp_path, [{"class": "Distribution", "name": "DiscreteDistribution", "parameters": [each]} for each in tables]
    )
    ha.save(model, tmp_path / "new.json")
    for each in (model, ha.load(tmp_path / "new.json", as_spec=True)):
        assert ha.log_likelihood(each, "AC") == pytest.approx(score_of_two([0.33, 0.1], [0.33, 0.8]), abs=1e-12)
        assert ha.viterbi(each, "AC").log_probability == pytest.approx(np.log(0.5 * 0.33 * 0.9 * 0.33), abs=1e-12)


def test_mixtures_may_differ_in_size(tmp_path):
    means = [0.0, 1.0], [2.0, 3.0, 4.0]
    normal = {"class": "Distribution", "name": "NormalDistribution"}
    mixtures = [
        {
            "class": "GeneralMixtureModel",
            "distributions": [normal | {"parameters": [mean, 1.0]} for mean in each],
            "weights": [1 / len(each)] * len(each),
        }
        for each in means
    ]
    densities = [
        [np.exp(-((x - np.array(each)) ** 2) / 2).mean() / np.sqrt(2 * np.pi) for each in means] for x in (0, 3)
    ]
    found = ha.log_likelihood(with_distributions(tmp_path, mixtures), np.array([0.0, 3.0]))
    assert found == pytest.approx(score_of_two(*densities), abs=1e-12)

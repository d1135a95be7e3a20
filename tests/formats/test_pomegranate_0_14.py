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

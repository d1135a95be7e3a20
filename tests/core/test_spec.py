"""What a ModelSpec accepts, and how it words a refusal."""

import pickle

import numpy as np
import pytest

import hmmadapters as ha
from hmmadapters.emissions.symbols import SymbolEmissions

VALID = {"start": [1, 0], "transitions": [[0.9, 0.1], [0.2, 0.8]], "emissions": np.eye(2), "state_names": ["a", "b"]}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"start": []}, "one probability for each state"),
        ({"start": [0.5, 0.6]}, "start probabilities sum to 1.1"),
        ({"start": [-0.7, -0.7]}, "not logs"),
        ({"transitions": [[0.9, 0.2], [0.1, 0.8]]}, "out of 'a' sum to 1.1.*transposed"),
        ({"transitions": [[1, np.nan], [0, 1]]}, "from 'a' to 'b' is nan"),
        ({"transitions": [[1], [0, 1]]}, "rows of equal length"),
        ({"transitions": np.eye(3)}, "shape"),
        ({"transitions": ha.Edges([0, 0, 1], [1, 1, 1], [0.5, 0.5, 1])}, "from 'a' to 'b' is given twice"),
        ({"transitions": ha.Edges([0, 1], [0, 2], [1, 1])}, "states 0 to 1"),
        ({"ends": [0.1, 0]}, "its end included"),
        ({"emissions": [[1, 0], [0.5, 0.4]]}, "emissions of 'b' sum to 0.9"),
        ({"emissions": [np.eye(2), [[1, 0], [1, 1]]], "alphabet": "HT"}, "of 'b' after 'T' sum to 2"),
        ({"emissions": np.eye(3)}, "emissions for 3 states"),
        ({"alphabet": ha.DNA}, "2 symbols, but DNA has 4"),
        ({"alphabet": "HH"}, "'H' twice"),
        ({"state_names": ["a", "a"]}, "two states are named 'a'"),
        ({"labels": ["a", ""]}, "non-empty"),
        ({"frozen": "edges"}, "cannot freeze \\['edges'\\]"),
    ],
)
def test_bad_models(changes, message):
    with pytest.raises(ha.InvalidModel, match=message):
        ha.ModelSpec(**VALID | changes)


@pytest.mark.parametrize("ties", [[0], [1, 1], [0, 0]])
def test_bad_ties(ties):
    with pytest.raises(ha.InvalidModel, match="tie"):
        SymbolEmissions(np.eye(2), ties=ties)


def test_a_spec_copies_its_arrays():
    start = np.array([1.0, 0.0])
    spec = ha.ModelSpec(**VALID | {"start": start})
    start[:] = 0.5
    assert spec.start.tolist() == [1, 0] and not spec.start.flags.writeable


def test_new_emissions_keep_the_alphabet():
    assert ha.ModelSpec(**VALID, alphabet="HT").replace(emissions=np.eye(2)[::-1]).alphabet == ha.Alphabet("HT")


def test_an_error_keeps_its_details_across_processes():
    with pytest.raises(ha.ImpossibleSequence) as caught:
        ha.viterbi(ha.ModelSpec(**VALID), [1])
    assert pickle.loads(pickle.dumps(caught.value)).position == 0

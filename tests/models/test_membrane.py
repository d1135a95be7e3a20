"""Membrane topology: predictions, the decoder, training, scoring and model files."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hmmadapters as ha
import hmmreference as reference
from hmmadapters.api.reading import read
from hmmadapters.formats.three_line import LabelledProtein, read_three_line
from hmmadapters.models import membrane
from hmmadapters.models.membrane.model import _PROPERTIES, OFFSETS, features
from hmmadapters.models.membrane.network_training import Trainable
from hmmadapters.models.membrane.prediction import Decoder
from hmmadapters.models.membrane.proteins import example
from hmmadapters.spec.sequences import Batch
from hmmadapters.training.labelled import label_gradients
from hmmreference.bands import band_sums
from tests.data import data_file
from tests.models.proteins import SIGNAL_PEPTIDE, TWO_HELICES, labelled, protein

CHANNEL = protein(TWO_HELICES)
QUICK = membrane.Training(epochs=2, units=2, networks=2)


@pytest.fixture(scope="module")
def trained():
    return membrane.train(labelled(18), QUICK)


def test_helices_sides_and_signal_peptides_are_found():
    channel, secreted, soluble = membrane.predict([CHANNEL, SIGNAL_PEPTIDE + protein("o" * 90), protein("i" * 200)])
    assert_allclose([helix[1:3] for helix in channel.helices], [(30, 51), (76, 97)], rtol=0, atol=3)
    assert re.fullmatch("i+H+o+H+i+", channel.labels) and re.fullmatch(r"i\d+-\d+o\d+-\d+i", channel.outline)
    assert (secreted.kind, secreted.outline, secreted.n_terminus) == ("signal", "S1-20o", "outside")
    assert (soluble.kind, soluble.labels) == ("globular", "i" * 200)


def test_posteriors_are_the_references():
    model, found = membrane.default(), membrane.predict(CHANNEL)
    spec, (logs,) = model.spec, model.log_emissions([CHANNEL])
    expected = reference.posteriors(reference.Chain(spec.start, spec.transitions, spec.ends), logs)
    for label, start, end, posterior in found.segments:
        assert posterior == pytest.approx(expected[start:end, np.array(spec.labels) == label].sum(1).mean(), abs=1e-9)
    helix, begins, ends = Decoder(model).posteriors([ha.PROTEIN.encode(CHANNEL)]).values[:, [2, 4, 5]].T
    assert_allclose(np.diff(helix), begins[1:] - ends[:-1], rtol=0, atol=1e-9)


@settings(max_examples=10)
@given(st.lists(st.text("ALKDWX", min_size=1, max_size=70), min_size=1, max_size=2))
def test_features_match_the_reference(texts):
    proteins, is_presence = [ha.PROTEIN.encode(text) for text in texts], np.arange(8) == 7
    sums = np.vstack([band_sums(_PROPERTIES[codes] - is_presence, OFFSETS, -1.0 * is_presence) for codes in proteins])
    expected = sums / np.where(is_presence, np.diff(OFFSETS), np.diff(OFFSETS) ** 0.5)
    assert_allclose(features(proteins)[:, 24:], expected.reshape(len(sums), -1), rtol=1e-6, atol=1e-9)


def test_a_protein_does_not_depend_on_its_neighbours_or_on_threads():
    codes = [ha.PROTEIN.encode(each) for each in ("W", CHANNEL, "KR")]
    assert_allclose(features(codes), np.vstack([features([each]) for each in codes]), rtol=0, atol=1e-5)
    assert {each.labels for each in membrane.predict([CHANNEL] * 150, threads=2)} == {membrane.predict(CHANNEL).labels}


@pytest.mark.parametrize(
    "given", [CHANNEL.lower(), CHANNEL + "*", CHANNEL + ".\n", CHANNEL.encode(), Seq(CHANNEL), SeqRecord(Seq(CHANNEL))]
)
def test_a_protein_as_people_hold_it(given):
    assert membrane.predict(given)[1:] == membrane.predict(CHANNEL)[1:]


@pytest.mark.parametrize("sequence", ["M", "MK", "X" * 300, "GATTACA", "A" * 50, "L" * 500, "MBZJUOX*K" * 9])
def test_every_residue_of_an_odd_protein_gets_a_label(sequence):
    assert re.fullmatch(r"(S+o)?[io]*(H+[io]+)*", labels := membrane.predict(sequence).labels)
    assert len(labels) == len(sequence)


def test_unknown_residues_make_no_helix_and_break_none():
    assert not membrane.predict(protein("i" * 40) + "X" * 500 + protein("i" * 40)).helices
    assert len(membrane.predict(CHANNEL[:40] + "X" + CHANNEL[41:]).helices) == 2


@pytest.mark.parametrize(
    ("sequence", "message"),
    [
        ("acgtn" * 20, "DNA or RNA"),
        ("ACGU" * 20, "DNA or RNA"),
        ("*", "no residues"),
        ("MK--L", "unaligned"),
        ("MK1L", "'1' at position 2"),
        ("proteins.faa", "pathlib.Path"),
        pytest.param("MK" * 100_001, "limit is 200,000", id="long"),
        (7, "not int"),
    ],
)
def test_what_is_no_protein_is_refused(sequence, message):
    with pytest.raises(ha.InputError, match=f"record 'x'.*{message}"):
        membrane.predict({"x": sequence})


def test_slack_loosens_only_the_ends_of_helices():
    labels = "SSoooo" + "H" * 12 + "i" + "H" * 12 + "UU"
    out, into = frozenset(["outside", "helix"]), frozenset(["inside", "helix"])
    assert example(LabelledProtein("p", "L" * 33, labels), slack=2).labels == [
        *[("signal", 0, 2), ("outside", 2, 5), (out, 5, 6), (out, 6, 8), ("helix", 8, 16), (into, 16, 18)],
        *[("inside", 18, 19), (into, 19, 21), ("helix", 21, 31), (None, 31, 33)],
    ]


def test_gradients_match_finite_differences(trained):
    each = example(LabelledProtein("p", CHANNEL, "i" * len(CHANNEL)), 0)
    trainable = Trainable(trained, 2, np.random.default_rng(0))
    trainable.outputs.data += torch.linspace(-0.1, 0.1, trainable.outputs.shape[1])
    trainable.accumulate_gradients([each], np.ones((1, 2)))

    def loss(parameter, step):
        parameter.data += step
        model = trainable.model()
        loss = -label_gradients(*read(model.spec, model.log_emissions([CHANNEL]), [each.labels]))[1][0]
        parameter.data -= step
        return loss

    for parameter in trainable.parameters():
        step = 1e-3 * parameter.grad / parameter.grad.norm()
        expected = (parameter.grad * step).sum().item()
        assert (loss(parameter, step) - loss(parameter, -step)) / 2 == pytest.approx(expected, rel=0.05)


def test_training_learns_repeats_itself_and_names_what_it_leaves_out(trained):
    skipped = []
    again = membrane.train([*labelled(18), ("bad", "MKKL", "iioo")], QUICK, on_skip=skipped.append, threads=1)
    assert skipped == ["bad"] and np.array_equal(again.network.outputs, trained.network.outputs)
    found = membrane.predict(protein(TWO_HELICES, 99), trained)
    assert membrane.accuracy([(TWO_HELICES, found.labels)])["topology right"] == 1
    with pytest.raises(ha.InputError, match="no protein has a membrane helix"):
        membrane.train([("p", "MKKL", "iiii")])


def test_accuracy_by_hand():
    truth = "i" * 10 + "H" * 20 + "o" * 10 + "H" * 20 + "i" * 10 + "U" * 30
    called = "i" * 15 + "H" * 20 + "o" * 11 + "H" * 14 + "i" * 15 + "H" * 20 + "o" * 5  # 5 off, 6 off, and ignored
    found = membrane.accuracy([(truth, called), ("SSoo", "SSSo"), ("iiii", "iHHo"), ("iiii", "SSoo")])
    assert [found[name] for name in ("helix F1", "all helices right", "globular with a helix")] == [0.5, 0, 1 / 3]
    assert [found[name] for name in ("signal precision", "signal recall", "exact cleavage")] == [0.5, 1, 0]


def test_a_saved_model_scores_as_before(trained, tmp_path):
    membrane.save(trained, path := tmp_path / "model.json.gz")
    assert_allclose(membrane.load(path).log_emissions([CHANNEL]), trained.log_emissions([CHANNEL]), rtol=0, atol=0.01)


SAVED = Path(__file__).with_name("membrane_v1.json")


def test_a_version_1_file_keeps_its_meaning():
    model = membrane.load(SAVED)
    assert ha.log_likelihood(model.spec, model.log_emissions(["MKKRLLIVFAALIMLLIVFAALDESGNTPQW"])[0]) == pytest.approx(
        59.5534, abs=1e-3
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "not a membrane model"),
        ({"version": 2}, "version 2"),
        ({"biases": [0.0]}, "'inputs' must have"),
        ({"biases": [float("nan")] * 4}, "damaged"),
        ({"edges": [[0, 999, 1.0]]}, "edges must join"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, change, message):
    (path := tmp_path / "bad.json").write_text(json.dumps(json.loads(SAVED.read_text()) | change))
    with pytest.raises(ha.InputError, match=f"bad.json.*{message}"):
        membrane.load(path)


def test_the_shipped_model_fits_its_training_proteins():
    proteins = read_three_line(data_file("membrane/train.3line.gz"))[::2]
    found = membrane.predict([each.sequence for each in proteins])
    scores = membrane.accuracy((each.labels, ours.labels) for each, ours in zip(proteins, found, strict=True))
    assert scores["helix F1"] > 0.8 and scores["globular with a helix"] < 0.03 and scores["signal recall"] > 0.85


@pytest.mark.parametrize(("posterior", "n_helices"), [(0.65, 0), (0.75, 1)])
def test_a_doubtful_helix_alone_makes_no_membrane_protein(posterior, n_helices):
    decoder, table = Decoder(membrane.default()), np.zeros((60, 6))
    table[:20, 0] = 1
    table[20:, 0] = 1 - posterior
    table[40:, 1] = table[20:40, 2] = table[20, 4] = table[39, 5] = posterior
    decoder.posteriors = lambda _: Batch(table, np.array([0, 60]))
    assert [each[1:3] for each in decoder.regions([])[0] if each.label == "helix"] == [(20, 40)] * n_helices


def test_accuracy_reads_every_spelling_and_refuses_unequal_lengths():
    scores = membrane.accuracy([("111" + "h" * 20 + "222", "iii" + "M" * 20 + "ooo")])
    assert scores["helix F1"] == scores["residues on the right side"] == 1
    with pytest.raises(ha.InputError, match="3 annotated labels but 2"):
        membrane.accuracy([("iii", "ii")])

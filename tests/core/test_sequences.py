"""Every kind of sequence that the verbs read, and those that they refuse."""

import numpy as np
import pytest
import torch
from Bio.Seq import MutableSeq, Seq
from Bio.SeqRecord import SeqRecord

import hmmadapters as ha
from hmmadapters.spec.sequences import encode

CHAIN = [0.6, 0.4], [[0.9, 0.1], [0.2, 0.8]]
MODEL = ha.ModelSpec(*CHAIN, [[0.1, 0.2, 0.3, 0.4], [0.4, 0.3, 0.2, 0.1]], alphabet=ha.DNA)
CODES = [0, 1, 2, 3, 3]


def score(sequence, model=MODEL):
    return ha.log_likelihood(model, sequence)


@pytest.mark.parametrize(
    "sequence",
    [
        *["acgtt", "ACGUu", b"ACGTT", bytearray(b"ACGTT"), Seq("ACGTT"), MutableSeq("ACGTT"), SeqRecord(Seq("acgtt"))],
        *[CODES, tuple(CODES), list(np.array(CODES)), list(torch.tensor(CODES)), np.array(CODES[::-1])[::-1]],
        *[np.array(CODES, dtype) for dtype in ("int8", "uint8", "uint64", ">i4", "float32", "object")],
        *[np.array(CODES)[:, None], np.array(list("ACGTT")), np.frombuffer(b"ACGTT", "S1")],
        *[torch.tensor(CODES, dtype=dtype) for dtype in (torch.int64, torch.uint8, torch.bfloat16)],
    ],
    ids=lambda sequence: type(sequence).__name__,
)
def test_one_sequence(sequence):
    assert score(sequence) == score("ACGTT")
    assert score([sequence, "A", sequence]) == pytest.approx([score("ACGTT"), score("A"), score("ACGTT")], rel=1e-12)


@pytest.mark.parametrize(
    "sequences",
    [
        ("AC", "GT"),
        np.array(["AC", "GT"]),
        list(np.array(["AC", "GT"])),
        [[0, 1], [2, 3]],
        [[[0], [1]], [[2], [3]]],
        np.arange(4).reshape(2, 2, 1),
        torch.arange(4).reshape(2, 2, 1),
        iter([SeqRecord(Seq("AC")), b"GT"]),
    ],
    ids=lambda sequences: type(sequences).__name__,
)
def test_many_sequences(sequences):
    assert score(sequences) == pytest.approx([score("AC"), score("GT")], rel=1e-12)


def test_a_masked_value_is_unknown_whatever_lies_under_it():
    values, seen = np.array([0, 9, 2]), np.array([True, False, True])
    assert score(np.ma.masked_array(values, ~seen)) == score("ANG")
    assert score(torch.masked.MaskedTensor(torch.tensor(values), torch.tensor(seen))) == score("ANG")


def test_an_ambiguity_letter_sums_over_its_symbols():
    protein = ha.ModelSpec(*CHAIN, np.random.default_rng(0).dirichlet(np.ones(20), 2), alphabet=ha.PROTEIN)
    assert score("mbk", protein) == pytest.approx(np.logaddexp(*score(["MDK", "MNK"], protein)), rel=1e-12)
    rna = MODEL.replace(alphabet=ha.RNA)
    assert score("TYx", rna) == score("UYN")


def test_words():
    weather = ha.ModelSpec(*CHAIN, [[0.8, 0.2], [0.3, 0.7]], alphabet=["sun", "rain"])
    expected = score([0, 1], weather)
    assert score("sun rain", weather) == score(["sun", "rain"], weather) == expected
    assert score([["sun", "rain"], "sun rain"], weather) == pytest.approx([expected] * 2, rel=1e-12)
    assert set(ha.sample(weather, 50, seed=0).sequence) == {"sun", "rain"}


def test_a_users_alphabet_is_literal():
    with pytest.raises(ha.InvalidSequence, match="'a' at position 1"):
        score("Aa", MODEL.replace(alphabet="ACGT"))
    assert score("éA", MODEL.replace(alphabet="AéGT")) == score("CA")


@pytest.mark.parametrize(
    ("sequence", "message"),
    [
        ("", "empty"),
        ([], "empty"),
        (["A", ""], "sequence 1: .*empty"),
        (np.zeros((0, 3, 1)), "no sequences"),
        ("MEL", "'E' at position 1.*protein"),
        ("ACé", "position 2"),
        (b"AC\xff", "position 2"),
        (["AC", "A-"], "sequence 1: '-' at position 1"),
        ([0, 4], "symbol 4 at position 1"),
        (np.array([0, -1], np.int8), "symbol -1 at position 1"),
        ([0.5], "symbol 0.5"),
        ([np.nan], "symbol nan"),
        ([0, "A"], "only numbers"),
        ([0, 2**70], "only numbers"),
        (np.zeros((2, 3), int), "list\\(array\\)"),
        (np.zeros((1, 1, 1, 1)), "not a sequence"),
        (None, "not a sequence"),
        (3, "not a sequence"),
        ({"A": 1}, "sequence 0: this int is not a sequence"),
        ({"A"}, "not a sequence"),
    ],
)
def test_bad_sequences(sequence, message):
    with pytest.raises(ha.InvalidSequence, match=message):
        score(sequence)


def test_text_needs_an_alphabet():
    with pytest.raises(ha.InvalidSequence, match="no alphabet"):
        score("ACG", MODEL.replace(alphabet=None))


@pytest.mark.parametrize(("logs", "message"), [([[0, np.nan]], "is nan"), ([[np.inf, 0]], "is inf"), ([[0]], "2 feat")])
def test_bad_log_emissions(logs, message):
    with pytest.raises(ha.InvalidSequence, match=message):
        score(np.array(logs), ha.ModelSpec(*CHAIN))


@pytest.mark.parametrize(
    "second",
    [np.array([2, 0, 1, 0])[::2], np.array([2, 1], np.uint8), np.array([[2], [1]]), np.array([2, 1], ">i8")],
    ids=["strided", "another type", "a column", "big-endian"],
)
def test_arrays_that_differ_in_layout_are_joined_by_value(second):
    batch = encode([np.array([0, 1, 1]), second], MODEL.emissions)
    assert (batch.values.tolist(), batch.bounds.tolist()) == ([0, 1, 1, 2, 1], [0, 3, 5])


@pytest.mark.parametrize("second", [np.zeros((2, 2), int), np.zeros((0, 1), int)], ids=["wider", "empty"])
def test_an_array_that_does_not_fit_its_batch_is_named(second):
    with pytest.raises(ha.InvalidSequence, match="sequence 1"):
        encode([np.zeros((2, 1), int), second], MODEL.emissions)

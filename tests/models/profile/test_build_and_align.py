from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hmmadapters as ha
from hmmadapters.models.profile import Alignment, align, build, learn, read, write
from tests.models.profile.cases import FOUR_ROWS, family, member, noise


def test_the_four_rows_counted_by_hand():
    profile = build(FOUR_ROWS, pseudocount=1)
    assert profile.node_notes["MAP"] == ("1", "2", "3", "6", "7", "8", "9", "10")
    assert profile.matches[0, ha.PROTEIN.encode("VIA")] == pytest.approx([4 / 24, 2 / 24, 1 / 24])
    assert profile.transitions[1, :3] == pytest.approx([4 / 7, 1 / 7, 2 / 7])
    assert profile.transitions[3] == pytest.approx([3 / 6, 2 / 6, 1 / 6, 2 / 4, 2 / 4, 2 / 3, 1 / 3])


def test_an_insert_beside_a_delete_takes_its_place():
    rows = {"a": "A-C-G", "b": "AT--G", "c": "A--TG"}
    profile = build(Alignment(rows, column_notes={"RF": "x.x.x"}), reference=True, pseudocount=0)
    assert profile.matches[1] == pytest.approx([0, 1 / 3, 0, 2 / 3])
    assert profile.transitions[:, 0] == pytest.approx(1)


@pytest.mark.parametrize(
    "text", [">a\nACDEFG\n>b\nACDwwEFG\n", ">a\nACDEFGww\n>b\nwwACDEFG\n", ">a\nACD..EFG\n>b\nACDwwEFG"]
)
def test_the_nodes_of_a2m_are_its_upper_case_columns(tmp_path, text):
    (path := tmp_path / "x.a2m").write_text(text)
    assert build(path).consensus.upper() == "ACDEFG"
    assert len(build(path, min_residues=0.5)) > 6


def test_copies_of_a_row_share_its_weight():
    profile = build(["AAAAAAAA"] * 9 + ["TTTTTTTT"])
    assert profile.matches[:, 0] == pytest.approx(profile.matches[:, 3], abs=0.03)


def test_a_fragment_deletes_nothing():
    row = noise(30)
    assert build([row, "-" * 25 + row[25:]]).transitions[:, 2].max() < 0.02


@pytest.mark.parametrize(
    ("row", "alphabet"), [("ACGTRACGTYACGTKACGTS", ha.DNA), ("GAGAGS" * 9, ha.PROTEIN), ("CATGKH", ha.PROTEIN)]
)
def test_ambiguous_bases_are_not_taken_for_amino_acids(row, alphabet):
    assert build([row]).alphabet == alphabet


def test_limits_are_met_before_any_work():
    with pytest.raises(ha.InputError, match="100,001 nodes is past the limit"):
        build(["A" * 100_001])
    genomes = {"a": "ACGT" * 7500, "b": "ACGT" * 7501}
    for work in (lambda: learn(genomes), lambda: align(family(5000, 0, ha.DNA), genomes)):
        with pytest.raises(ha.InputError, match=r"record 'b': aligning 30,004 residues .* limit"):
            work()


def test_alignment_rows_show_matches_inserts_and_deletes():
    profile = family(30)
    text = profile.consensus
    sequences = {"whole": text, "ragged": "WW" + text[:10] + "WWW" + text[10:20] + text[23:], "tail": "W" + text + "W"}
    aligned = align(profile, sequences)
    assert aligned.rows == {
        "whole": f"..{text[:10]}...{text[10:]}.",
        "ragged": f"ww{text[:10]}www{text[10:20]}---{text[23:]}.",
        "tail": f".w{text[:10]}...{text[10:]}w",
    }
    assert aligned.column_notes["RF"] == ".." + "x" * 10 + "..." + "x" * 20 + "."
    assert aligned.confidence["whole"][5:18] == "*******...***"
    assert align(profile, sequences, trim=True).rows["tail"] == f"{text[:10]}...{text[10:]}"


def test_aligning_keeps_letters_that_share_a_code():
    assert align(build(["ACDKEF"]), ["AUDoEF*"], mode="glocal").rows == {"0": "AUDOEF"}


def test_a_saved_file_still_opens():
    (profile,) = read(Path(__file__).with_name("saved.hmm"))
    assert (profile.name, profile.alphabet, profile.consensus, profile.notes["NSEQ"]) == ("saved", ha.DNA, "acg", "2")


def test_a_family_is_learnt_from_unaligned_members():
    truth = family(40)
    sequences = [noise(seed % 7, seed) + member(truth, seed)[: 40 - seed % 3] for seed in range(24)]
    learnt = learn(sequences)
    assert truth.consensus[:38] in learnt.consensus.upper()
    assert len(learnt) <= 44


@pytest.mark.parametrize("alphabet", [ha.PROTEIN, ha.RNA])
def test_files_keep_everything(tmp_path, alphabet):
    profile = replace(family(9, 0, alphabet), notes={"DESC": "two\nlines", "GA": "8 7"})
    write([profile, replace(profile, name="other")], path := tmp_path / "two.hmm.gz")
    first, second = read(path)
    assert (first.name, second.name, first.alphabet) == ("family0", "other", alphabet)
    assert (first.notes["DESC"], first.notes["GA"]) == ("two lines", "8 7")
    for name in ("matches", "inserts", "transitions", "calibration"):
        assert np.array(getattr(first, name)) == pytest.approx(np.array(getattr(profile, name)), rel=2e-5, abs=0)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: text[:40], "truncated"),
        (lambda text: text.replace("LENG  9", "LENG  999999999"), "LENG is 999999999"),
        (lambda text: text.replace("0.04082", "x", 1), "damaged"),
        (lambda text: text.replace("0.04082", "", 1), "node 0 is damaged"),
        (lambda text: text.replace("0.04082", "1.5", 1), "match state 0 sum to"),
        (lambda text: text.replace("HMMER3/f", "HMMER2.0"), "hmmconvert"),
        (lambda text: text.replace("STATS LOCAL MSV", "X"), "STATS"),
    ],
)
def test_a_spoilt_file_is_named_with_its_cause(tmp_path, spoil, cause):
    write(family(9), path := tmp_path / "p.hmm")
    path.write_text(spoil(path.read_text()))
    with pytest.raises(ha.InputError, match=f"p.hmm: .*{cause}"):
        read(path)

"""Motif files and files of sites."""

from pathlib import Path

import numpy as np
import pytest
from Bio import motifs as biopython

import hmmadapters as ha
from hmmadapters.models.motifs import Background, Motif, read, write
from tests.data import data_file
from tests.models.motifs.strategies import random_motif

COUNTS = [[8, 1, 1, 0], [0, 2, 3, 5]]
MEME = "MEME version 4\n\nMOTIF m\nletter-probability matrix: alength= 4 w= 2 nsites= 10\n.8 .1 .1 0\n0 .2 .3 .5\n"
POSITIONS = '<pos i="1" A=".8" C=".1" G=".1" T="0"/><pos A="0" C=".2" G=".3" U=".5"/>'
AAGA = "0.9 0.05 0.03 0.02\n0.8 0.1 0.05 0.05\n0.1 0.1 0.7 0.1\n0.7 0.1 0.1 0.1\n"
TRANSFAC = "VV release\nXX\n//\nID m\nPO A C G T\n01 8 1 1 0 A\n02 0 2 3 5 N\nXX\n//\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (path := tmp_path / "m.txt").write_bytes(text.encode())
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        ">m name\nA [8 0]\nC [1 2]\nG [1 3]\nT [0 5]\n",
        "\ufeff# note\r\n>m\r\n\r\nu: 0 5\r\ng: 1 3\r\nc: 1 2\r\na: 8 0",
        "8\t0\n1\t2\n1\t3\n0\t5\n",
        MEME,
        MEME.replace(" ", "\xa0"),
        TRANSFAC,
        TRANSFAC.replace("01", "00").replace("02", "01"),
        "> m\n8\t1\t1\t0\n0\t2\t3\t5\n",
        "Pos\tT\tG\tC\tA\n1\t0\t1\t1\t8\n2\t5\t3\t2\t0\n",
        f'<STREME><motifs><motif id="m" train_pos_count="9" test_pos_count="1">{POSITIONS}</motif></motifs></STREME>',
        f'<dreme><motifs><motif id="m01" seq="m" nsites="10">{POSITIONS}<match seq="AT"/></motif></motifs></dreme>',
    ],
)
def test_the_same_counts_in_each_format(saved, text):
    (motif,) = read(saved(text), pseudocount=1)
    assert motif.name == "m"
    np.testing.assert_allclose(motif.probabilities, (np.array(COUNTS) + 1) / 14, rtol=1e-12)


def test_probabilities_in_a_format_for_counts_stand_for_20_sites(saved):
    np.testing.assert_allclose(read(saved(".8 0\n.1 .2\n.1 .3\n0 .5"))[0].counts, 2 * np.array(COUNTS), rtol=1e-12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no motif"),
        (">chr1\nACGT\n", "line 2 should hold a row of numbers"),
        (">m\n1 2\n1 2\n1 2\n1\n", r"four rows of one length.*\[2, 2, 2, 1\]"),
        ("7 1 1 1\n1 1 7 1\n1 1 1 7\n1 7 1 1\n", "rows could be bases or positions"),
        (">a\n" + "1 2\n" * 4 + ">b\n" + "1 2 3 4\n" * 3, "line 6 needs four rows"),
        ("Pos A C G T\n1 1 1 1 1\n4 1 1 1 1\n", "line 3 should be position 2"),
        ("1 -2\n" * 4, "not scores"),
        (TRANSFAC.partition("02")[0], "truncated"),
        (TRANSFAC * 2, "2 motifs are named 'm'"),
        (TRANSFAC.replace("02", "03"), "is row 03"),
        (MEME.replace("w= 2", "w= 3"), "has 2 rows"),
        (MEME.replace(".8", ".5"), "row 1 of motif 'm' sums to 0.7"),
        (MEME.replace("\n\n", "\nALPHABET= ACDEFGHIKLMNPQRSTVWY\n"), "bases must be"),
        ("<MEME>", "not MEME's XML"),
        ('{"format": "hmmadapters-motifs", "version": 2}', "of version 2"),
        ('{"format": "hmmadapters-motifs", "version": 1, "motifs": [{"name": "m", "counts": [[{}]]}]}', "numbers"),
    ],
)
def test_bad_files_are_explained(saved, text, message):
    with pytest.raises(ha.InputError, match=f"m.txt: .*{message}"):
        read(saved(text))


@pytest.mark.parametrize(("format", "theirs"), [("jaspar", "jaspar"), ("meme", "minimal"), ("transfac", "transfac")])
def test_what_is_written_reads_back_and_in_biopython(tmp_path, format, theirs):
    write([Motif.from_counts(COUNTS, name=name, description="d") for name in "ab"], path := tmp_path / f"x.{format}")
    assert [(motif.name, motif.description) for motif in read(path)] == [("a", "d"), ("b", "d")]
    np.testing.assert_allclose(read(path)[1].counts, COUNTS, rtol=1e-7)
    with path.open() as file:
        assert [[*motif.counts["T"]] for motif in biopython.parse(file, theirs)] == [[0, 5]] * 2
    with pytest.raises(ha.UnsupportedModel, match="order 1"):
        write(Motif.from_sites(["AC"], 1), path)
    assert len(read(path)) == 2


@pytest.mark.parametrize(
    "text", [f">AAGA\tm\t5\n{AAGA}", f">m\n{AAGA}", f"A C G T\n{AAGA}", "9 8 1 7\n1 1 1 1\n0 1 7 1\n0 0 1 1\n"]
)
def test_four_positions_are_not_read_on_their_side(saved, text):
    assert [(motif.name, motif.consensus) for motif in read(saved(text))] == [("m", "AAGA")]


def test_a_whole_cisbp_file(saved):
    blocks = [("Jun", "M1", "1 1 0 0 0"), ("Fos", "M1", "1 1 0 0 0"), ("Myc", "M2", ""), ("Max", "M3", "1 0 0 0 1")]
    text = "".join("TF T1\nTF Name {}\nGene G\nMotif {}\nSpecies Mus\nPos A C G T\n{}\n\n".format(*b) for b in blocks)
    with pytest.warns(UserWarning, match="left out 1 motifs that have no rows"):
        found = read(saved(text))
    assert [(each.name, each.description, each.consensus) for each in found] == [
        ("M1", "Jun,Fos", "A"),
        ("M3", "Max", "T"),
    ]


@pytest.mark.parametrize("format", ["jaspar", "transfac"])
def test_formats_of_counts_get_whole_ones_and_lose_nothing_in_silence(saved, format):
    (motif,) = read(
        path := saved(MEME.replace("10", "3").replace(".8 .1 .1", ".333333 .666667 0").replace(".2 .3 .5", "0 0 1"))
    )
    write(motif, path, format)
    assert "." not in path.read_text() and read(path)[0].counts[0].tolist() == [1, 2, 0, 0]
    with pytest.warns(UserWarning, match="scaled up"):
        write(fractional := Motif.from_counts([[0.4, 0, 19.5, 0.1]]), path, format)
    assert "." not in path.read_text()
    np.testing.assert_allclose(read(path)[0].probabilities, fractional.probabilities, rtol=0.03)
    with pytest.raises(ha.UnsupportedModel, match="--background uniform"):
        write(motif.against([0.3, 0.2, 0.2, 0.3]), path, format)
    with pytest.warns(UserWarning, match="only JSON keeps the pseudocount"):
        write(Motif.from_counts(COUNTS, pseudocount=1), path, format)


def test_json_holds_everything(tmp_path):
    random = np.random.default_rng(0)
    for background in Background.fit("ACCGTTTA", 2), random_motif(random, 4, 1):
        motif = random_motif(random, 4, 2).against(background)
        write(motif, path := tmp_path / "x.json.gz")
        assert read(path)[0].score(motif.sample(9)).tolist() == pytest.approx(motif.score(motif.sample(9)), abs=1e-12)


def test_a_file_of_version_1():
    (motif,) = read(Path(__file__).with_name("motif_version_1.json"))
    assert (motif.name, motif.order, motif.score("AC")) == ("m", 1, pytest.approx(np.log2(3 / 7 * 3 / 6 / 0.3 / 0.2)))


def test_published_files():
    jaspar, meme, transfac = (read(data_file(f"motifs/jaspar2024.{each}")) for each in ("jaspar", "meme", "transfac"))
    for first, *others in zip(jaspar, meme, transfac, strict=True):
        for other in others:
            assert (other.name, other.description) == (first.name, first.description)
            np.testing.assert_allclose(other.probabilities, first.probabilities, rtol=0, atol=1e-3)
    for name, consensus in {"SRF.pfm": "GCCCATATATGG", "MA0056.1.transfac": "TGGGGA"}.items():
        assert read(data_file(f"motifs/{name}"))[0].consensus == consensus
    minimal, xml = (
        read(data_file("motifs/minimal_test.meme")),
        read(data_file("motifs/meme.INO_up800.classic.oops.xml")),
    )
    assert [motif.width for motif in minimal + xml] == [19, 18, 18, 13, 15]
    assert minimal[0].background.probabilities == pytest.approx([0.303, 0.183, 0.209, 0.306], abs=1e-3)
    assert np.array_equal(Motif.from_sites(data_file("motifs/Arnt.sites")).counts, jaspar[5].counts)


@pytest.mark.parametrize("text", ["ACG\nacu\n\nA-G\n", ">a\nAC\nG\n>a\nACT\r\n>b\nANG", "ttACG\nACTa\ncANGcc"])
def test_files_of_sites(saved, text):
    assert np.array_equal(Motif.from_sites(saved(text)).counts, [[3, 0, 0, 0], [0, 2, 0, 0], [0, 0, 2, 1]])


@pytest.mark.parametrize(("text", "message"), [("ACG\nAC", "line 2 has 2 bases"), ("ACG\nAEG", "line 2: 'E'")])
def test_bad_sites_are_explained(saved, text, message):
    with pytest.raises(ha.InputError, match=message):
        Motif.from_sites(saved(text))

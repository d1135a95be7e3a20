from pathlib import Path

import numpy as np
import pandas
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from hmmadapters import DNA, PROTEIN, RNA, InputError
from hmmadapters.core.alphabets import is_surely_nucleic, likely_alphabet
from hmmadapters.formats.records import Record, read_encoded, read_records


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("AC\ngt", ["sequence"]),
        (b"ACgt", ["sequence"]),
        (Seq("ACgt"), ["sequence"]),
        (SeqRecord(Seq("ACgt"), "a"), ["a"]),
        ([SeqRecord(Seq("ACgt"))] * 2, ["0", "1"]),
        (np.array(["ACgt", "ACgt"]), ["0", "1"]),
        ({2: "ACgt"}, ["2"]),
        (pandas.Series({"a": "ACgt"}), ["a"]),
        ([Record("a", b"ACgt")], ["a"]),
    ],
)
def test_every_container_gives_names_and_keeps_case(source, names):
    assert list(read_records(source)) == [Record(name, b"ACgt") for name in names]


def test_descriptions_and_circles(tmp_path):
    (path := tmp_path / "a.fa").write_text(">a length=2 circular=true\nAc\n>b circular=false\nG\n>c\n")
    assert list(read_records(path)) == [
        ("a", b"Ac", "length=2 circular=true", True),
        ("b", b"G", "circular=false", False),
        ("c", b"", "", False),
    ]
    plasmid = SeqRecord(Seq("AC"), "p", description="p a plasmid", annotations={"topology": "circular"})
    assert list(read_records(plasmid)) == [("p", b"AC", "a plasmid", True)]


def test_names_repeat_only_on_request(tmp_path):
    (path := tmp_path / "a.fa").write_text(">a\nA\n>a\nC\n")
    for source in (path, [SeqRecord(Seq("AC"), "a")] * 2):
        assert [each.name for each in read_records(source, unique=False)] == ["a", "a"]
        with pytest.raises(InputError, match="two records are named 'a'"):
            list(read_records(source))


def test_codes_may_be_masked():
    ((_, codes),) = read_encoded(np.ma.masked_equal([0, 3, 9], 9))
    assert codes.tolist() == DNA.encode("ATN").tolist()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("genome.fa", "pathlib.Path"),
        (">a\nACGT", "pathlib.Path"),
        (list("ACGT"), "single letters"),
        ({"a": None}, "record 'a': .*not NoneType"),
        ({"a": "ACE"}, "record 'a': 'E' at position 2"),
        (np.array([0, 4]), "0 to 3"),
        ({"ACGT"}, "set is not a sequence"),
        (pandas.DataFrame({"a": ["AC"]}), "DataFrame is not a sequence"),
        ([Path("a")], "one file at a time"),
        (Path("absent.fa"), "absent.fa"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(InputError, match=message):
        list(read_encoded(source))


@pytest.mark.parametrize(
    ("letters", "alphabet", "is_sure"),
    [
        ("acgt-" * 6, DNA, True),
        ("N" * 10**6 + "AACGT" * 100, DNA, True),
        ("ACGU" * 6, RNA, True),
        ("GATTACA", DNA, False),
        ("GA" * 50, DNA, False),
        ("ACGT" * 9 + "E", PROTEIN, False),
        ("MKVRSTHAGC" * 5, PROTEIN, False),
    ],
    ids=lambda each: str(each)[:10],
)
def test_telling_nucleotides_from_proteins(letters, alphabet, is_sure):
    assert (likely_alphabet(letters), is_surely_nucleic(letters)) == (alphabet, is_sure)

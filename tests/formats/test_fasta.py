import gzip

import pytest

from hmmadapters import DNA, InputError
from hmmadapters.formats import fasta
from hmmadapters.formats.records import read_encoded, read_records

TEXT = b">one first\nACGT\nNR\n>empty\n>two\nGG\n"
ZIPPED = gzip.compress(TEXT, mtime=0)  # the bytes name test cases, which every worker must name alike


def read(tmp_path, content):
    (path := tmp_path / "in.fa").write_bytes(content)
    return [(name, codes.tolist()) for name, codes in read_encoded(path, DNA)]


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.rstrip(),
        TEXT.replace(b"first", "5 µg".encode("latin-1")),
        TEXT.replace(b"ACGT", b"ac gu\t"),
        TEXT.replace(b"\n", b"\r\n"),
        TEXT.replace(b"\n", b"\r"),
        TEXT.replace(b">", b"\n \n> "),
        b"\xef\xbb\xbf" + TEXT,
        ZIPPED,
        gzip.compress(TEXT[:13], mtime=0) + gzip.compress(TEXT[13:], mtime=0),
    ],
)
def test_ordinary_variants_read_alike(tmp_path, content):
    assert read(tmp_path, content) == [("one", [0, 1, 2, 3, 4, 5]), ("empty", []), ("two", [2, 2])]


@pytest.mark.parametrize("block_length", range(1, 12))
def test_blocks_may_end_anywhere(tmp_path, monkeypatch, block_length):
    expected = read(tmp_path, TEXT)
    monkeypatch.setattr(fasta, "_BLOCK_LENGTH", block_length)
    assert read(tmp_path, TEXT) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b"\n \n", "the file is empty"),
        (b">a\n>b\n", "no sequence"),
        (b"ACGT\n" + TEXT, "not FASTA: it starts with 'ACGT'"),
        (b">a\nAC\n>\nAC\n", "record 2 has no name"),
        (b">a x\nAC\n>a y\nAC\n", "two records are named 'a'"),
        (b">p53\nMEEPQ\n", "record 'p53': 'E' at position 1 .* protein"),
        (b">a\nAC-GT\n", "record 'a': '-' at position 2"),
        (">a\nAC\N{NO-BREAK SPACE}GT\n".encode(), "record 'a': .* at position 2"),
        (TEXT.decode().encode("utf-16"), "not FASTA"),
        (ZIPPED[:-12], "truncated"),
        (ZIPPED[:-8] + bytes(8), "damaged"),
        (ZIPPED[:10] + b"\xff" * 30, "damaged"),
    ],
)
def test_errors_name_the_file_and_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"in\.fa: .*{message}"):
        read(tmp_path, content)


@pytest.mark.parametrize("block", [1, 7, 1 << 16])
def test_described_records_do_not_depend_on_where_blocks_end(tmp_path, monkeypatch, block):
    monkeypatch.setattr(fasta, "_BLOCK_LENGTH", block)
    (path := tmp_path / "a.fa").write_bytes(b"\n>a  one > two \r\nAC\r\n\r\nG T\r\n>b\n>c\tthree\nA\nC\n>d\nT")
    expected = [("a", "one > two", b"ACGT"), ("b", "", b""), ("c", "three", b"AC"), ("d", "", b"T")]
    assert [(each.name, each.description, each.letters) for each in read_records(path)] == expected

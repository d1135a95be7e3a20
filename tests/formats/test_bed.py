import pytest

from hmmadapters import InvalidFile
from hmmadapters.formats.bed import read_bed


def test_headings_and_further_columns_are_skipped(tmp_path):
    (path := tmp_path / "in.bed").write_bytes(
        b"\xef\xbb\xbfbrowser hide all\r\ntrack name=x\r\n#chrom\r\n\r\nchr1\t0\t10\tCpG: 5\r\ntrack7 3 4"
    )
    assert read_bed(path) == [("chr1", 0, 10, "CpG: 5"), ("track7", 3, 4, "")]


@pytest.mark.parametrize("line", ["chr1\t5", "chr1\t-1\t5", "chr1\t1,000\t2,000", "chrom\tstart\tend", "chr1\t9\t5"])
def test_a_bad_line_is_named(tmp_path, line):
    (path := tmp_path / "in.bed").write_text(f"chr1\t0\t1\n{line}\n")
    with pytest.raises(InvalidFile, match=r"in\.bed: line 2"):
        read_bed(path)

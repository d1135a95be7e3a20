import pytest

from hmmadapters.core.errors import InputError
from hmmadapters.formats.alignments import Alignment, aligned_fasta_lines, read_alignment, read_alignments

ROWS = {"a": "VGA--HaGEY", "b": "V----NVDEV", "c": "VEA..DVAGH"}
STOCKHOLM = "# STOCKHOLM 1.0\n#=GF ID x\n\na VGA--\nb V----\nc VEA..\n\na HaGEY\nb NVDEV\nc DVAGH\n//\n"
CLUSTAL = "CLUSTAL W (1.83)\n\n\na VGA-- 3\nb V---- 1\nc VEA.. 3\n  *  \n\na HaGEY 8\nb NVDEV 6\nc DVAGH 8\n   : .\n"
FASTA = ">a one\nVGA--\nHaGEY\n>b\nV----NVDEV\n>c\nVEA..DVAGH\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (path := tmp_path / "alignment").write_bytes(text.encode())
        return path

    return save


@pytest.mark.parametrize("text", [STOCKHOLM, CLUSTAL, FASTA])
def test_each_format_gives_the_rows_however_it_was_saved(saved, text):
    for variant in (text, "\ufeff\n" + text.replace("\n", " \r\n"), text.rstrip().replace(" ", "\t")):
        assert read_alignment(saved(variant)).rows == ROWS


def test_joined_files_may_have_comments_and_byte_order_marks(saved):
    assert [each.rows for each in read_alignments(saved(f"\ufeff{STOCKHOLM}# the end\n" * 2))] == [ROWS] * 2


def test_what_is_written_reads_back(saved):
    alignment = Alignment(ROWS, {"ID": "x"}, {"RF": "xxx..xxxxx"}, {"b": "9....*****"})
    assert list(read_alignments(saved(str(alignment) * 2))) == [alignment] * 2
    assert read_alignment(saved("".join(aligned_fasta_lines(alignment)))).sequences()["b"] == "VNVDEV"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FASTA.replace("V----", "V---"), "ragged: 'b' has 9 columns, but 'a' has 10"),
        (STOCKHOLM.replace("//\n", ""), "truncated"),
        (STOCKHOLM.replace("c ", "a ", 1), "share that name"),
        ("CLUSTAL W\n\na VGA\na VEA\n", "share that name"),
        ("# STOCKHOLM 1.0\na VGA\nb VEA\na VGA\nb VEA\n//\n", "share that name"),
        (STOCKHOLM.replace("//", "") + STOCKHOLM, "starts before the last one has ended"),
        (STOCKHOLM + STOCKHOLM[:20], "truncated"),
        (FASTA.replace(">c", ">a"), "two records are named 'a'"),
        (STOCKHOLM * 2, "2 alignments"),
        ("# STOCKHOLM 1.0\n//\n", "no sequences"),
        ("VGA--HAGEY\n", "not Stockholm"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(saved, text, cause):
    with pytest.raises(InputError, match=f"alignment: .*{cause}"):
        read_alignment(saved(text))

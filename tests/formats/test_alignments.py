import pytest

from hmmadapters.core.errors import InputError
from hmmadapters.formats.alignments import Alignment, aligned_fasta_lines, read_alignment, read_alignments

ROWS = {"a": "VGA--HaGEY", "b": "V----NVDEV", "c": "VEA..DVAGH"}
STOCKHOLM = "# STOCKHOLM 1.0\n#=GF ID x\n\na VGA--\nb V----\nc VEA..\n\na HaGEY\nb NVDEV\nc DVAGH\n//\n"
CLUSTAL = "CLUSTAL W (1.83)\n\n\na VGA-- 3\nb V---- 1\nc VEA.. 3\n  *  \n\na HaGEY 8\nb NVDEV 6\nc DVAGH 8\n   : .\n"
FASTA = ">a one\nVGA--\nHaGEY\n>b\nV----NVDEV\n>c\nVEA..DVAGH\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="alignment"):
        (path := tmp_path / name).write_bytes(text.encode())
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


@pytest.mark.parametrize("name", ["x.a3m", "x.fa"])
def test_a3m_is_padded_around_its_inserts(saved, name):
    text = "#4\t1\n>ss_pred\nCHHC\n>a\nACDE\n>b\nwwA-yDEkk\n>b\nwACyyyD-\n\0"
    alignment = read_alignment(saved(text, name))
    assert alignment.rows == {"a": "..AC...DE..", "b": "wwA-y..DEkk", "b_2": ".wACyyyD-.."}
    assert (alignment.column_notes, alignment.notes) == ({"RF": "..xx...xx.."}, {"ss_pred": "CHHC"})


def test_rows_that_fit_both_a2m_and_aligned_fasta_are_read_as_told(saved):
    text, padded = ">a\nACDww\n>b\nwwACD\n", {"a": "..ACDww", "b": "wwACD.."}
    assert read_alignment(saved(text, "x.a2m")).rows == read_alignment(saved(text), "a2m").rows == padded
    assert read_alignment(saved(text, "x.afa")).rows == {"a": "ACDww", "b": "wwACD"}
    with pytest.raises(InputError, match="'b' has 2 upper-case letters and '-', but 'a' has 3"):
        read_alignment(saved(">a\nACD\n>b\nAC\n", "x.a3m"))


def test_a_latin_1_comment_is_read(tmp_path):
    (path := tmp_path / "x.sto").write_bytes(STOCKHOLM.replace("ID x", "RA Müller").encode("latin-1"))
    assert read_alignment(path).rows == ROWS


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
        (">a\nACDww\n>b\nwwACD\n", "may mark inserts here.* --informat"),
        ("# a comment\na VGA\n", "not Stockholm"),
        (STOCKHOLM * 2, "2 alignments"),
        ("# STOCKHOLM 1.0\n//\n", "no sequences"),
        ("VGA--HAGEY\n", "not Stockholm"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(saved, text, cause):
    with pytest.raises(InputError, match=f"alignment: .*{cause}"):
        read_alignment(saved(text))

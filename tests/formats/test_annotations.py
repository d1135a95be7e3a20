"""GFF3 and GenBank."""

import pytest

from hmmadapters.core.errors import InputError, InvalidFile
from hmmadapters.formats.genbank import coding_sequences, parse_genbank
from hmmadapters.formats.gff3 import CodingSequence, feature_line, gff3_attributes, parse_gff3
from hmmadapters.formats.junctions import read_junctions

GFF3 = """##gff-version 3
c x gene 1 90 . - . ID=g
c x mRNA 1 90 . - . ID=t1;Parent=g
c x mRNA 1 90 . - . ID=t2;Parent=g
c x CDS 61 90 . - 1 ID=a;Parent=t1,t2
c x CDS 1 20 . - 2 ID=b;Parent=t1
c x CDS 101 130 . + 0 Name=plain;transl_table=4
c x CDS 141 170 . + 0 ID=dead;pseudo=true
##FASTA
>c
""".replace(" ", "\t")
GENBANK = """LOCUS       c                         30 bp    DNA     circular BCT 01-JAN-2000
VERSION     c.1
FEATURES             Location/Qualifiers
     CDS             complement(join(25..30,1..6))
                     /locus_tag="round"
                     /transl_table=4
     CDS             join(7..9,13..>20)
                     /locus_tag="spliced"
                     /codon_start=2
                     /pseudo
ORIGIN
        1 acgtacgtac gtacgtacgt acgtacgtnn
//
"""


@pytest.mark.parametrize("text", [GFF3, GFF3.replace("\n", "\r\n\r\n"), GFF3.replace("\t", "  ")])
def test_rows_are_joined_by_transcript(text):
    assert parse_gff3(text.splitlines(keepends=True)) == [
        CodingSequence("c", "-", ((0, 20), (60, 90)), 1, name="t1"),
        CodingSequence("c", "-", ((60, 90),), 1, name="t2"),
        CodingSequence("c", "+", ((100, 130),), 0, 4, name="plain"),
        CodingSequence("c", "+", ((140, 170),), pseudo=True, name="dead"),
    ]


def test_copies_of_a_protein_stay_apart():
    rows = ["c x gene 1 9 . + . ID=g", "c x CDS 1 9 . + 0 ID=p;Parent=g"]
    rows += ["c x gene 21 29 . + . ID=h", "c x CDS 21 29 . + 0 ID=p;Parent=h"]
    assert [gene.parts for gene in parse_gff3(rows)] == [((0, 9),), ((20, 29),)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("c x CDS 9 1 . + 0 .", "left end first"),
        ("c x CDS 1 9 . . 0 .", "strand"),
        ("c x CDS 1 9 . + 0 transl_table=x", "transl_table"),
        ("c,x,CDS,1,9,.,+,0,.", "nine columns"),
    ],
)
def test_bad_rows_are_named(row, cause):
    with pytest.raises(InvalidFile, match=f"line 2.*{cause}"):
        parse_gff3(["##gff-version 3", row])


def test_odd_names_stay_text():
    line = feature_line("#a;b%\t", "CDS", 0, 9, gff3_attributes({"ID": "x;y=z,\t%41"}), strand="+", phase=0)
    assert parse_gff3([line]) == [CodingSequence("#a;b%\t", "+", ((0, 9),), name="x;y=z,\t%41")]


def test_genbank():
    entries = parse_genbank(GENBANK.splitlines(keepends=True))
    assert [(entry.id, entry.seq) for entry in entries] == [("c.1", "ACGT" * 7 + "NN")]
    assert coding_sequences(entries) == [
        CodingSequence("c.1", "-", ((24, 36),), 0, 4, name="round"),
        CodingSequence("c.1", "+", ((6, 9), (12, 20)), 1, pseudo=True, name="spliced"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        GENBANK[:-20],
        GENBANK[:200],
        GENBANK.replace("7..9", "seven"),
        GENBANK * 2,
        GENBANK.replace("LOCUS  ", "LOCUS\xa0 ") + GENBANK,
        GENBANK.replace("start=2", "start=0"),
    ],
)
def test_damaged_genbank_is_refused(text):
    with pytest.raises(InvalidFile):
        coding_sequences(parse_genbank(text.splitlines(keepends=True)))


@pytest.mark.parametrize("line", ["ACCESSION   unknown", "ACCESSION   PRJ1", "VERSION     .", "COMMENT     none"])
def test_genbank_records_without_accessions_of_their_own_are_named_by_locus(line):
    text = (GENBANK + GENBANK.replace("  c  ", "  d  ")).replace("VERSION     c.1", line)
    assert [entry.id for entry in parse_genbank(text.splitlines(keepends=True))] == ["c", "d"]


def test_a_cds_that_cannot_be_used_is_counted():
    entries = parse_genbank(GENBANK.replace("7..9", "X1.1:7..9").splitlines(keepends=True))
    with pytest.warns(UserWarning, match="left out: 1"):
        assert len(coding_sequences(entries)) == 1


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(1, 10, 0, "a"), (21, 31, 2, "a"), (4, 10, 0, "b"), (21, 31, 2, "b")], [[0, 20], [3, 20]]),  # two starts
        ([(1, 9, 0, "a"), (21, 29, 0, "b"), (41, 49, 0, "c")], [[0], [20], [40]]),  # an operon
        ([(1, 10, 0, "a"), (21, 31, 2, "b")], [[0, 20]]),  # an ID for each row
    ],
)
def test_the_cdss_of_one_transcript(rows, expected):
    lines = ["c x mRNA 1 90 . + . ID=m", *(f"c x CDS {a} {b} . + {phase} ID={n};Parent=m" for a, b, phase, n in rows)]
    assert [[start for start, _ in gene.parts] for gene in parse_gff3(lines)] == expected


def test_exons_of_whole_codons_stay_joined_where_each_row_has_an_id():
    sizes = [(t, 100 * t + at, size) for t, size in enumerate([10, 11, 9]) for at in (1, 41)]
    lines = [f"c x CDS {a} {a + size - 1} . + 0 ID=cds{a};Parent=t{t}" for t, a, size in sizes]
    assert [len(gene.parts) for gene in parse_gff3(lines)] == [2, 2, 2]


@pytest.mark.parametrize("row", ["c inf 200", "c 200 100", "c 100 200 j -3 +", "c 100 200 j 3 x", "a title"])
def test_bad_junctions_are_named(row, tmp_path):
    (path := tmp_path / "introns.bed").write_text(f"c 10 90\n{row}\n")
    with pytest.raises(InputError, match=r"introns\.bed: line 2"):
        read_junctions(path)

"""The profile commands, run in this process."""

from pathlib import Path

import pytest
from Bio import SearchIO
from typer.testing import CliRunner

from hmmadapters.cli import app
from hmmadapters.formats.alignments import read_alignment
from tests.models.profile.cases import family, member, noise

MEMBERS = [member(family(30), seed) for seed in range(8)]


def run(line, status=0):
    result = CliRunner().invoke(app, ["profile", *line.split()], catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def rows(text):
    return [line.split() for line in text.splitlines() if not line.startswith("#")]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("kin.afa").write_text("".join(f">m{index}\n{text}\n" for index, text in enumerate(MEMBERS[:6])))
    Path("db.fa").write_text(
        f">x {{a}} protein\n{noise(20)}{MEMBERS[6]}{noise(20, 1)}{MEMBERS[7]}\n>y\n{noise(99, 2)}\n"
    )
    run("build kin.afa -o kin.hmm")


def test_search_writes_both_tables():
    (hit,) = rows(run("search kin.hmm db.fa").stdout)
    assert (hit[:4], hit[18:]) == (["x", "-", "kin", "-"], ["{a}", "protein"])
    assert run("search kin.hmm db.fa --tblout t --domtblout d").stdout == ""
    assert rows(Path("t").read_text()) == [hit]
    assert [(row[9], int(row[17]) - int(row[15])) for row in rows(Path("d").read_text())] == [("1", 20), ("2", 70)]


def test_the_report_and_the_table_are_two_outputs():
    run("search kin.hmm db.fa --tblout t -o /dev/null")
    run("search kin.hmm db.fa -o report")
    ((listed,),), ((described,),) = SearchIO.parse("t", "hmmer3-tab"), SearchIO.parse("report", "hmmer3-text")
    assert (listed.id, listed.bitscore, listed.description) == (described.id, described.bitscore, "{a} protein")
    assert [hsp.hit_start - hsp.query_start for hsp in described] == [20, 70]


@pytest.mark.parametrize(
    ("line", "layout", "sides"),
    [
        ("search kin.hmm db.fa --incT 30 --max", "hmmsearch3", ("kin", "x")),
        ("search query.fa db.fa -N 2 --cpu 0 --popen 0.03 --hmmout last.hmm", "phmmer3", ("q", "x")),
        ("scan kin.hmm db.fa --architecture -Z 5", "hmmscan3", ("x", "kin")),
    ],
)
def test_biopython_parses_every_output(line, layout, sides):
    Path("query.fa").write_text(f">q\n{MEMBERS[6]}\n")
    run(f"{line} -E 0.01 -o report --tblout t --domtblout d -A hits.sto")
    layouts = {"t": "hmmer3-tab", "d": f"{layout}-domtab", "report": "hmmer3-text"}
    (listed,), (domains,), (described,) = (SearchIO.read(*each) for each in layouts.items())
    assert (listed.query_id, listed.id) == (described.query_id, described.id) == sides
    assert [(hsp.hit_range, hsp.query_range) for hsp in domains] == [
        (hsp.hit_range, hsp.query_range) for hsp in described
    ]
    shown = [str((hsp.query if sides[0] == "x" else hsp.hit).seq) for hsp in described if hsp.is_included]
    assert shown == list(read_alignment("hits.sto").sequences().values())
    assert len(shown) == 2 and shown[0] in MEMBERS[6] and shown[1] in MEMBERS[7]


def test_learn_align_and_show():
    run("learn kin.afa -o learnt.hmm")
    run("learn kin.afa --start learnt.hmm -o refined.hmm")
    for layout in ("stockholm", "fasta"):
        run(f"align refined.hmm kin.afa --glocal --format {layout} -o out")
        assert list(read_alignment("out").rows.values()) == MEMBERS[:6]
    assert rows(run("show kin.hmm --plot logo.svg").stdout)[0][:3] == ["kin", "PROTEIN", "30"]
    assert Path("logo.svg").read_text().count("<path") > 60


def test_msa_keeps_descriptions_and_gives_confidence():
    Path("bare.fa").write_text(f">a one\n{MEMBERS[0]}\n>a two\n{MEMBERS[0][:9]}{MEMBERS[0][12:]}\n")
    assert (
        run("msa bare.fa --confidence c").stdout
        == f">a one\n{MEMBERS[0]}\n>a_2 two\n{MEMBERS[0][:9]}---{MEMBERS[0][12:]}\n"
    )
    table = rows(Path("c").read_text())[1:]
    assert (table[9][:2], table[20]) == (["10", "1"], ["21", "2", "1.000"])
    run("msa bare.fa -o out.sto")
    assert read_alignment("out.sto").column_notes["PP_cons"][20] == "*"


def test_names_start_no_comment_and_no_formula():
    Path("odd.fa").write_text(f">#a\n{MEMBERS[6]}\n")
    run("build kin.afa --name #$b^$ -o odd.hmm")
    for table in ("--tblout", "--domtblout"):
        (hit,) = rows(run(f"search odd.hmm odd.fa {table} -").stdout)
        assert {"%23a", "%23$b^$"} <= set(hit)
    assert rows(run("show odd.hmm --plot logo.svg").stdout)[0][0] == "%23$b^$"


def test_validate_exits_with_one_for_a_fault():
    assert "FAULT" in run("validate kin.hmm ACD --forward-score 99", status=1).stdout


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (">a\nVGA\n>b\nVG\n", "build bad -o out", "bad: the alignment is ragged"),
        ("HMMER3/f\nNAME  x\n", "search bad db.fa -o out", "bad: profile 'x' stops inside its header"),
        (
            ">a\nACGTTGCATGCATTGCAACGTTGCATGCATTGCA\n",
            "search kin.hmm bad -o out",
            "bad: these sequences are DNA or RNA",
        ),
        (">a\nACGUUGCAUGCAUUGCAACGUUGCAUGCAUUGCA\n", "align kin.hmm bad -o out", "bad: these sequences are DNA or RNA"),
        (">a\nVGA\n>b\nV1A\n", "search kin.hmm bad -o out", "bad: record 'b': '1' at position 1"),
        (">a\nVGA\n", "search kin.hmm bad -o bad", "is an input"),
        (">a\nVGA\n>b\n", "search bad db.fa -o out", "bad: record 'b' is empty"),
        (">a\nVGA\n", "search kin.hmm bad --cut_ga -o out", "'kin' has no GA cutoff"),
        (">a\nVGA\n", "scan kin.hmm bad -N 2 -o out", "--iterations is for"),
    ],
)
def test_bad_input_gets_its_cause_and_no_output(text, line, cause):
    Path("bad").write_text(text)
    assert cause in run(line, status=2).stderr
    assert not Path("out").exists()

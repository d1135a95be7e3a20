"""The cpg and cpg-train commands, run in this process."""

import gzip
from pathlib import Path

import pytest
from typer.testing import CliRunner

import hmmadapters as ha
from hmmadapters.cli import app
from hmmadapters.models.cpg import find_islands, prediction
from hmmadapters.models.cpg.model import BUILT_IN, eight_state_spec, two_state_spec
from tests.models.dna import PLANTED, planted

FASTA = f">a first\n{planted()}\n>b\n{planted(5).lower()}\n"
EXPECTED = [[name, str(start), str(end)] for name in "ab" for start, end in PLANTED]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.fa").write_text(FASTA)


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def rows(text):
    return [line.split("\t") for line in text.splitlines()]


def test_version():
    assert run("--version").stdout == f"hmmadapters {ha.__version__}\n"


def test_the_columns_are_bed6_and_then_the_measures():
    first = find_islands(planted())[0]
    measures = [f"{value:.3f}" for value in (first.gc, first.observed_expected, first.posterior)]
    score = str(round(1000 * first.posterior))
    assert rows(run("cpg in.fa").stdout)[0] == ["a", "1000", "1600", "CpG_1", score, ".", "600", *measures]


@pytest.mark.parametrize("model", [*BUILT_IN, "saved.json"])
def test_every_model_finds_the_planted_islands(model):
    ha.save(eight_state_spec(), "saved.json")
    result = run(f"cpg in.fa --model {model} --threads 1")
    assert (result.exit_code, [row[:3] for row in rows(result.stdout)]) == (0, EXPECTED)


@pytest.mark.parametrize(
    "option",
    ["--min-length 801", "--min-gc 0.9", "--min-oe 1.5", "--min-posterior 1", "--threshold 1", "--cpg-spacing 3"],
)
def test_each_option_reaches_the_rule(option):
    result = run(f"cpg in.fa {option}")
    assert (result.exit_code, result.stdout) == (0, "")


def test_outputs_go_to_files():
    assert run("cpg in.fa -o out.bed --bedgraph out.bg.gz").stdout == ""
    assert Path("out.bed").read_text() == run("cpg in.fa").stdout
    steps = rows(gzip.decompress(Path("out.bg.gz").read_bytes()).decode())
    assert sum(int(end) - int(start) for _, start, end, _ in steps) == 12_000
    assert [value for name, start, end, value in steps if int(start) <= 1300 < int(end)] == ["1", "1"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", "", "in.fa: the file is empty"),
        (FASTA.encode() + b">p53\nMEEPQ\n", "", "in.fa: record 'p53'"),
        (gzip.compress(FASTA.encode())[:-99], "", "in.fa: the compressed data stop early"),
        (FASTA.encode(), "--model bad.json", "bad.json: the transitions out of 'genome' sum to"),
        (FASTA.encode(), "--model three-state", "neither a file nor one of default, two-state"),
        (FASTA.encode(), "--min-gc 50", "min_gc must be from 0 to 1"),
        (FASTA.encode(), "--bedgraph in.fa", "in.fa is an input"),
        (FASTA.encode(), "--bedgraph out.bed", "two outputs"),
        (FASTA.encode(), "--bedgraph absent/out.bg", "absent/out.bg: there is no such folder"),
        (FASTA.encode(), "--bedgraph .", "this is a folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_explained_and_changes_no_file(content, options, message):
    ha.save(two_state_spec(), "bad.json")
    Path("bad.json").write_text(Path("bad.json").read_text().replace("0.99999", "0.5"))
    for name, data in (("in.fa", content), ("out.bed", b"old"), ("out.bg", b"old")):
        Path(name).write_bytes(data)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(f"cpg in.fa -o out.bed {options}" + ("" if "--bedgraph" in options else " --bedgraph out.bg"))
    assert result.exit_code == 2
    assert message in result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_ctrl_c_is_quiet_and_writes_nothing(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(prediction, "island_levels", interrupt)
    result = run("cpg in.fa -o out.bed")
    assert (result.exit_code, result.stderr, list(Path().iterdir())) == (130, "", [Path("in.fa")])


def test_a_trained_model_can_be_used():
    Path("in.bed").write_text(run("cpg in.fa").stdout)
    assert run("cpg-train in.fa in.bed -o model.json --order 2 --iterations 2").exit_code == 0
    assert ha.load("model.json", as_spec=True).emissions.order == 2
    assert [row[:3] for row in rows(run("cpg in.fa --model model.json").stdout)] == EXPECTED


def test_training_refuses_a_bed_of_other_records():
    Path("in.bed").write_text("chr1\t0\t300\n")
    Path("model.json").write_text("old")
    result = run("cpg-train in.fa in.bed -o model.json")
    assert (result.exit_code, Path("model.json").read_text()) == (2, "old")
    assert "in.fa and in.bed: intervals are on 'chr1'" in result.stderr

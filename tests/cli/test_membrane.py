"""The membrane and membrane-train commands, run in this process, and 3-line files."""

import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from hmmadapters.cli import app
from hmmadapters.formats.three_line import read_three_line
from hmmadapters.models import membrane
from tests.models.proteins import TWO_HELICES, labelled, protein

CHANNEL = protein(TWO_HELICES)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.fa").write_text(f">a first\n{CHANNEL}*\n>b$\nmkks\n")


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_every_output_agrees_with_the_function():
    result, found = run("membrane in.fa --segments s.bed --residues l.3line --plot p.svg"), membrane.predict(CHANNEL)
    assert result.stdout.splitlines()[1].split("\t") == ["a", "127", "membrane", "2", "0", "inside", found.outline]
    rows = [line.split("\t") for line in Path("s.bed").read_text().splitlines()]
    assert [(row[3], int(row[1]), int(row[2])) for row in rows[:-1]] == [each[:3] for each in found.segments]
    assert read_three_line("l.3line")[0] == ("a", CHANNEL, found.labels)
    assert "a: membrane" in Path("p.svg").read_text()


def test_dna_is_refused_and_leaves_no_output():
    Path("in.fa").write_text(f">a\n{CHANNEL}\n>gene\n{'ATGC' * 30}\n")
    result = run("membrane in.fa -o out.tsv --residues l.3line")
    assert result.exit_code == 2 and "in.fa: record 'gene': this is DNA" in result.stderr
    assert [path.name for path in Path().iterdir()] == ["in.fa"]


def test_a_model_trained_on_a_file_predicts():
    records = [*labelled(12), ("bad", "MKKL", "1122")]
    text = "".join(
        f">{name} x\r\n{sequence}*\r\n{labels.replace('H', 'M')}\r\n\r\n" for name, sequence, labels in records
    )
    Path("own.3line").write_text(text, "utf-8-sig")
    assert "left out 'bad'" in run("membrane-train own.3line -o own.json --epochs 1 --networks 1").stderr
    assert run("membrane in.fa --model own.json").stdout.splitlines()[1].split("\t")[2:4] == ["membrane", "2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (">a\nMK\n>b\nMK\n", "'a' needs a line of residues and then a line of labels"),
        (">a\nMK\niii\n", "2 residues but 3 labels"),
        (">a\nMK\nBB\n", "the label 'B'"),
        (">a\nMK\nii\n>a\nMK\nii\n", "two records are named 'a'"),
        (">a\nMK\nii\nii\n", "after record 'a' comes 'ii'"),
        (">a\nM1\nii\n", "record 'a': '1' at position 1"),
        (">a\nMK\nii\n", "no protein has a membrane helix"),
    ],
)
def test_bad_3_line_files(text, message):
    Path("bad.3line").write_text(text)
    result = run("membrane-train bad.3line -o own.json")
    assert result.exit_code == 2 and "bad.3line" in result.stderr and message in result.stderr
    assert not Path("own.json").exists()


def test_proteins_come_from_standard_input():
    command = [sys.executable, "-m", "hmmadapters", "membrane", "-"]
    piped = subprocess.run(command, input=Path("in.fa").read_text(), capture_output=True, text=True, check=True)
    assert piped.stdout == run("membrane in.fa").stdout

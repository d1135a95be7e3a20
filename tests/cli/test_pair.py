"""The pair command and its picture, run in this process."""

from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from hmmadapters import plots
from hmmadapters.cli import app
from hmmadapters.formats.alignments import read_alignment
from hmmadapters.models import pair

X, Y = "HEAGAWGHEE", "PAWHEAE"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("two.fa").write_text(f">x\n{X}*\n>y\nPAW-HEAE\n")
    Path("dna.fa").write_text(f">a\n{'ACGT' * 10}\n")


def run(line):
    return CliRunner().invoke(app, ["pair", *line.split()], catch_exceptions=False)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--format fasta --method viterbi", lambda: pair.protein().viterbi(X, Y)),
        ("--format stockholm --plot out.svg", lambda: pair.protein().max_accuracy(X, Y)),
        (
            "--format fasta --matrix BLOSUM50 --gap-open 3",
            lambda: pair.from_scores("BLOSUM50", 3, 1).max_accuracy(X, Y),
        ),
    ],
)
def test_alignments_are_the_model_s(options, expected):
    assert run(f"two.fa -o out {options}").exit_code == 0
    assert read_alignment("out").rows == dict(zip("xy", expected().rows, strict=True))
    assert Path("out.svg").exists() == ("--plot" in options)


def test_two_files_give_each_with_each():
    rows = [line.split("\t") for line in run("two.fa two.fa --format tsv --method viterbi").stdout.splitlines()[1:]]
    assert [row[0] + row[1] for row in rows] == ["xx", "xy", "yx", "yy"]
    assert float(rows[1][5]) == pytest.approx(pair.protein().viterbi(X, Y).log_odds, abs=1e-6)
    assert f"log-odds {pair.dna().viterbi('ACGT' * 10, 'ACGT' * 10).log_odds:.3f}" in run("dna.fa dna.fa").stdout


def test_a_local_alignment_says_where_it_lies():
    Path("far.fa").write_text(">x\nPPPPPPWCHYFMKW\n>y\nDDWCHYFMKWDDDD\n")
    assert run("far.fa --mode local --method viterbi --format fasta").stdout == ">x/7-14\nWCHYFMKW\n>y/3-10\nWCHYFMKW\n"
    assert run("far.fa --mode local --method viterbi --format tsv").stdout.split()[-5:] == ["8M", "7", "14", "3", "10"]


def test_pairs_that_do_not_fit_are_aligned_by_viterbi(monkeypatch):
    monkeypatch.setattr(pair.prediction, "MAX_KEPT_CELLS", 50)
    with pytest.warns(UserWarning, match="aligned by Viterbi"):
        found = pair.align([X, Y, "HEA"])
    assert [each.confidence is None for each in found] == [True, False, False]
    assert found.to_frame()["y_name"].tolist() == ["1", "2", "2"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dna.fa", "dna.fa: record 'a' is the only one"),
        ("dna.fa two.fa", "'a' looks like DNA and 'x' like a protein"),
        ("two.fa --model dna", "two.fa: record 'x': 'E' at position 1"),
        ("two.fa --model dna.fa", "not a pair HMM file"),
        ("two.fa --gap-open 3", "need --matrix"),
        ("two.fa two.fa --plot out.png", "draws one pair"),
        ("two.fa -o two.fa", "is an input"),
    ],
)
def test_refusals(line, message):
    result = run(line)
    assert result.exit_code == 2 and message in result.stderr


def test_a_large_heat_map_keeps_a_lone_peak():
    posteriors = np.zeros((1001, 700))
    posteriors[1000, 350] = 0.9
    image = plots.pair_posteriors(posteriors).axes[0].images[0].get_array()
    assert (image.shape, image[399, 200], image.sum()) == ((400, 400), 0.9, 0.9)

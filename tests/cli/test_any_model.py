"""`decode`, `sample` and `show`."""

import subprocess
import sys
from io import StringIO
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import hmmadapters as ha
from hmmadapters.cli import app
from hmmadapters.formats import result_files
from hmmadapters.formats.data_file import DataFile
from hmmadapters.validation.case_file import segments_of

CHAIN = {
    "start": [0.5, 0.3, 0.2],
    "transitions": [[0.9, 0.05, 0.05], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]],
    "state_names": ["a", "b", "c"],
    "labels": ["low", "very high", "low"],
}
SYMBOLS = [[0.8, 0.2], [0.1, 0.9], [0.7, 0.3]]
MODELS = {
    "letters": ha.ModelSpec(**CHAIN, emissions=SYMBOLS, alphabet="HT"),
    "words": ha.ModelSpec(**CHAIN, emissions=SYMBOLS, alphabet=["sun", "rain"]),
    "not for FASTA": ha.ModelSpec(**CHAIN, emissions=SYMBOLS, alphabet=[">", 'a "b", c']),
    "integers": ha.ModelSpec(**CHAIN, emissions=SYMBOLS),
    "gaussian": ha.ModelSpec(**CHAIN, emissions=ha.GaussianEmissions([[0, 1], [3, 0], [0, -1]], np.ones((3, 2)))),
    "poisson": ha.ModelSpec(**CHAIN, emissions=ha.PoissonEmissions([1, 9, 2])),
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ha.save(MODELS["letters"], "model.json")


def run(line, status=0, stdin=None):
    result = CliRunner().invoke(app, line.split(), input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.mark.parametrize("spec", MODELS.values(), ids=MODELS)
def test_commands_agree_with_the_verbs(spec):
    ha.save(spec, "model.json")
    run("sample model.json --length 150 -n 2 --seed 4 -o data --segments true.bed")
    run("decode model.json data -o found.bed --posteriors table.tsv")
    rng, table = np.random.default_rng(4), np.loadtxt("table.tsv", skiprows=1, usecols=(1, 2, 3)).reshape(2, 150, 3)
    for name, rows in zip(DataFile("data", spec.emissions).read().names, table, strict=True):
        drawn = ha.sample(spec, 150, seed=rng)
        assert segments_of(Path("true.bed").read_text().splitlines(), name) == drawn.segments
        assert (
            segments_of(Path("found.bed").read_text().splitlines(), name) == ha.viterbi(spec, drawn.sequence).segments
        )
        exact = ha.posteriors(spec, drawn.sequence)
        expected = np.column_stack([range(150), exact["low"], exact["very high"]])
        np.testing.assert_allclose(rows, expected, rtol=0, atol=5.01e-5)


def test_segments_carry_over_blocks(monkeypatch):
    monkeypatch.setattr(result_files, "_BLOCK_CELLS", 3)
    for track in np.random.default_rng(0).random((200, 12)) < 0.3:
        writer = result_files.SegmentWriter(file := StringIO(), ["no", "y\nes"])
        writer.write(["#r\t1", "s", "t"], track.astype(np.int8), np.array([0, 6, 7, 12]))
        rows = [line.split("\t") for line in file.getvalue().splitlines()]
        records = {"%23r%091": track[:6], "s": track[6:7], "t": track[7:]}
        runs = [
            (name, len(list(run)), "y%0Aes" if value else "no")
            for name in records
            for value, run in groupby(records[name])
        ]
        assert [(name, int(end) - int(start), label) for name, start, end, label in rows] == runs


def test_show_gives_the_parameters():
    lines = [line.split() for line in run("show model.json").stdout.splitlines()]
    assert ["a", "low", "0.5", "mean", "10"] in lines
    assert ["b", "0.1", "0.8", "0.1"] in lines
    assert ["c", "0.7", "0.3"] in lines
    assert run("show model.json --dot --min-probability 0.5").stdout.count("->") == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("decode model.json data -o out.bed", "data: record 'b': 'x' at position 1"),
        ("decode never.json good -o out.bed --posteriors out.tsv", "record 'a': the sequence is impossible"),
        ("decode model.json good --record z -o out.bed", "no sequence 'z'"),
        ("decode model.json good -o good", "is an input"),
        ("decode model.json good --plot out.bmp", "must end in"),
        ("sample model.json -o out.fa", "give a length"),
        ("sample model.json --length 99999999999999", "the limit is"),
        ("show good", "good: this is not a model file: it starts with '>a'"),
        ("train never.json good -o no/out.json", "there is no such folder"),
    ],
)
def test_bad_input_leaves_no_output(line, message):
    Path("data").write_text(">a\nHT\n>b\nHx\n")
    Path("good").write_text(">a\nHT\n")
    ha.save(ha.ModelSpec([1], [[1]], [[1, 0]], alphabet="HT"), "never.json")
    assert message in run(line, status=2).stderr
    assert not list(Path().glob("out*"))


def test_pictures_come_without_torch_and_text_without_matplotlib():
    script = """
import sys
from hmmadapters.cli import app
def run(line): assert not app(line.split(), standalone_mode=False)
run("sample model.json --length 50 -o data"); run("decode model.json data"); run("show model.json --dot")
assert "matplotlib" not in sys.modules
run("decode model.json - --plot a.png"); run("show model.json --plot b.png")
assert not {"torch", "pomegranate", "matplotlib.pyplot"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], input=b">a\nHHT\n>b\nT\n", check=True, stdout=subprocess.DEVNULL)
    assert [Path(name).read_bytes()[:4] for name in ("a.png", "b.png")] == [b"\x89PNG"] * 2

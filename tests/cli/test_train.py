"""The train command, run in this process."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import hmmadapters as ha
from hmmadapters.cli import app

COIN = ha.ModelSpec(
    [0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]], [[0.5, 0.5], [0.95, 0.05]], alphabet="HT", state_names=["fair", "# bent"]
)
DRAWN = {name: ha.sample(COIN, 400, seed=seed) for seed, name in enumerate("ab")}
TOSSES = [each.sequence for each in DRAWN.values()]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ha.save(COIN, "coin.json")
    Path("in.fa").write_text("".join(f">{name}\n{each.sequence}\n" for name, each in DRAWN.items()))
    lines = [
        f"{name}\t{start}\t{end}\t{label}\n" for name, each in DRAWN.items() for label, start, end in each.segments
    ]
    Path("all.bed").write_text("".join(lines))


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def trained(line):
    result = run(f"train {line} -o out.json")
    assert result.exit_code == 0 and "BIC" in result.stderr and not result.stdout, result.output
    return ha.load("out.json", as_spec=True)


def test_it_does_what_the_verb_does():
    found = trained("coin.json in.fa --viterbi --freeze emissions --pseudocount 1 --iterations 3 --plot curve.svg")
    expected = ha.baum_welch(COIN, TOSSES, method="viterbi", frozen="emissions", pseudocount=1, max_iter=3).model
    assert_allclose(found.transitions, expected.transitions, rtol=1e-12)
    assert_allclose(found.emissions.probabilities, COIN.emissions.probabilities, rtol=1e-12)
    assert not found.frozen and "<svg" in Path("curve.svg").read_text()


def test_labels_train_a_model_or_make_one():
    expected = ha.estimate(COIN, TOSSES, list(DRAWN.values())).transitions
    assert_allclose(trained("coin.json in.fa --labels all.bed").transitions, expected, rtol=1e-9)
    made = trained("in.fa --labels all.bed --pseudocount 0")
    assert made.state_names == ("# bent", "fair")
    assert_allclose(made.transitions[::-1, ::-1], expected, rtol=1e-9)


def test_what_decode_writes_serves_as_labels():
    run("decode coin.json in.fa -o best.bed")
    expected = ha.estimate(COIN, TOSSES, ha.viterbi(COIN, TOSSES)).transitions
    assert_allclose(trained("coin.json in.fa --labels best.bed").transitions, expected, rtol=1e-9)


def test_a_number_of_states_is_enough():
    assert trained("in.fa --states 2 --order 1 --restarts 2 --iterations 5").emissions.order == 1
    levels = np.repeat([0, 5, 0, 5], 50) + np.random.default_rng(0).normal(size=200)
    np.savetxt("levels.tsv", levels)
    assert_allclose(np.sort(trained("levels.tsv --states 2").emissions.means[:, 0]), [0, 5], rtol=0, atol=0.3)
    Path("rolls.tsv").write_text("0\n2\nNA\n1\n")
    assert trained("rolls.tsv --states 1 --family symbols").emissions.n_symbols == 3


@pytest.mark.parametrize(
    ("line", "bed", "message"),
    [
        ("in.fa", "", "give MODEL and DATA"),
        ("coin.json in.fa --states 2", "", "--states is for a new model"),
        ("in.fa --states 2 --viterbi", "", "--viterbi does not go"),
        ("coin.json in.fa --freeze all", "", "cannot freeze"),
        ("in.fa --states 2 --alphabet AB", "", "record 'a'"),
        ("coin.json in.fa --plot curve.txt", "", "must end in"),
        ("coin.json in.fa --labels x.bed", "", "x.bed: it has no intervals"),
        ("coin.json in.fa --labels x.bed", "c\t0\t5\tfair", "x.bed: intervals are on 'c', not among"),
        ("coin.json in.fa --labels x.bed", "a\t0\t5", "has no label"),
        ("coin.json in.fa --labels x.bed", "b\t0\t5\tfiar", "record 'b': the model has no state or label 'fiar'"),
        ("coin.json in.fa --labels x.bed", "b\t0\t500\tfair", "outside the sequence's 400"),
    ],
)
def test_mistakes(line, bed, message):
    Path("x.bed").write_text(bed)
    result = run(f"train {line} -o out.json")
    assert result.exit_code == 2 and message in result.stderr and not Path("out.json").exists()


def test_the_model_is_not_written_over():
    assert "is an input" in run("train coin.json in.fa -o coin.json").stderr


def test_a_model_keeps_the_names_of_its_columns_and_reads_by_them():
    rng = np.random.default_rng(0)
    levels = np.repeat([0, 5, 0, 5], 20) + rng.normal(size=80)
    rows = np.column_stack([levels, rng.normal(100, 1, 80), range(80)])
    np.savetxt("first.csv", rows[:, :2], delimiter=",", header="=level,depth", comments="")
    np.savetxt("later.csv", rows[:, ::-1], delimiter=",", header="count,depth,=level", comments="")
    np.savetxt("other.csv", rows[:, :2], delimiter=",", header="level,depth", comments="")
    assert trained("first.csv --states 2").emissions.feature_names == ("=level", "depth")
    later = run("decode out.json later.csv")
    assert later.stdout == run("decode out.json first.csv").stdout != ""
    assert "80 rows from line 2, columns '=level', 'depth'; left out 'count'" in later.stderr
    assert "no one column '=level'" in run("decode out.json other.csv").stderr
    assert run("decode out.json other.csv --column level --column depth").stdout == later.stdout
    run("sample out.json --length 5 -o sampled.tsv")
    assert Path("sampled.tsv").read_text().startswith("sequence\t%3Dlevel\tdepth\n")
    assert run("decode out.json sampled.tsv").exit_code == 0

"""`train`, `decode`, `sample` and `show` on models with several families, covariates or continuous time."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hmmadapters as ha
from tests.cli.test_any_model import run

RNG = np.random.default_rng(0)
IS_HIGH = np.repeat(RNG.random(24) < 0.5, 5)
FRAME = pd.DataFrame(
    {
        "animal": np.repeat([7, 3], 60),
        "days": np.tile(RNG.uniform(0.5, 2, 60).cumsum(), 2),
        "water": RNG.normal(size=120),
        "soil": RNG.choice(["clay", "=sand"], 120),
        "step": RNG.gamma(4, np.where(IS_HIGH, 5, 0.5)),
        "cover": np.where(IS_HIGH ^ (RNG.random(120) < 0.1), "open", "wood"),
        "count": RNG.poisson(np.where(IS_HIGH, 20, 2)),
    }
)
CASES = {
    "product": (
        "--family step=gamma --family cover=symbols --transitions water+soil",
        {"family": {"step": "gamma", "cover": "symbols"}, "transitions": "~water+soil"},
    ),
    "regression": ("--family poisson~water+soil --column count", {"family": {"count": "poisson~water+soil"}}),
    "time": ("--family count=poisson --time days", {"family": {"count": "poisson"}, "time": "days"}),
    "letters": (
        "--family cover=symbols --time days --start stationary",
        {"family": {"cover": "symbols"}, "time": "days", "start": "stationary"},
    ),
}


@pytest.fixture(autouse=True)
def in_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("data.csv", index=False)


def states_in(bed):
    return [row[3] for row in map(str.split, bed.splitlines()) for _ in range(int(row[1]), int(row[2]))]


@pytest.mark.parametrize(("options", "arguments"), CASES.values(), ids=CASES)
def test_the_commands_do_what_the_verbs_do(options, arguments):
    run(f"train data.csv --by animal --states 2 --restarts 1 {options} -o model.json --summary estimates.tsv")
    model, fit = ha.load("model.json", as_spec=True), ha.learn(FRAME, 2, by="animal", restarts=1, **arguments)
    assert sum(ha.log_likelihood(model, FRAME, by="animal")) == pytest.approx(fit.log_likelihood, abs=1e-6)
    assert_allclose(pd.read_table("estimates.tsv")["estimate"], fit.summary()["estimate"], rtol=1e-3, atol=1e-6)

    expected = ha.viterbi(model, FRAME, by="animal")
    assert states_in(run("decode model.json data.csv --by animal").stdout) == list(expected.to_frame()["state"])
    alone = run("decode model.json data.csv --by animal --record 3 --confidence --posteriors p.tsv --plot p.svg")
    assert states_in(alone.stdout) == expected[1].states

    run("sample model.json --covariates data.csv --by animal --seed 1 -o sampled.tsv")
    rng = np.random.default_rng(1)
    samples = [
        ha.sample(model, covariates=rows, seed=rng).to_frame() for _, rows in FRAME.groupby("animal", sort=False)
    ]
    sampled = pd.concat(samples, ignore_index=True).combine_first(FRAME)
    expected = ha.viterbi(model, sampled, by="animal").to_frame()["state"]
    assert states_in(run("decode model.json sampled.tsv").stdout) == list(expected)
    assert "=" not in Path("sampled.tsv").read_text()

    assert "BIC" in run("train model.json sampled.tsv --iterations 2").stderr
    assert ("days" if "time" in arguments else "water") in run("show model.json --plot model.svg").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train data.csv --states 2 --family gamma --family poisson", "one for each column"),
        ("train data.csv --states 2 --family step=gamma --time day", "no one column 'day'"),
        ("train data.csv --states 2 --family step=gamma --time days", "must not fall within a sequence"),
        ("train timed.json data.csv --time days", "goes with --states"),
        ("sample timed.json --length 5", "--covariates"),
        ("decode timed.json letters.fa", "this model reads a table"),
    ],
)
def test_mistakes(line, message):
    ha.save(ha.ModelSpec([1, 0], ha.ContinuousTime([[0, 1], [1, 0]], "days"), np.eye(2), alphabet="HT"), "timed.json")
    Path("letters.fa").write_text(">a\nHT\n")
    assert message in run(line, status=2).stderr


@pytest.mark.parametrize("values", [(False, True), ("FALSE", "TRUE"), ("01", "02"), (1, 2)], ids=str)
@pytest.mark.parametrize("formula", ["~ kind", "~ C(kind)"])
def test_a_covariate_is_read_as_the_model_knew_it(values, formula):
    frame = FRAME.assign(kind=np.where(IS_HIGH, *values))[["kind", "count"]]
    frame.to_csv("data.csv", index=False)
    for arguments in (
        {"family": {"count": "poisson"}, "transitions": formula},
        {"family": {"count": f"poisson {formula}"}},
    ):
        ha.save(model := ha.learn(frame, 2, restarts=1, max_iter=2, **arguments).model, "model.json")
        run("decode model.json data.csv --posteriors p.tsv")
        assert_allclose(
            pd.read_table("p.tsv").iloc[:, 2:], ha.posteriors(model, frame).probabilities, atol=1e-4, rtol=0
        )
        run("sample model.json --covariates data.csv --seed 1 -o sampled.tsv")
        run("decode model.json sampled.tsv")


@pytest.mark.parametrize("family", ["bernoulli", "symbols"])
def test_truth_values_can_be_what_is_observed(family):
    FRAME.assign(high=IS_HIGH).to_csv("data.csv", index=False)
    run(f"train data.csv --by animal --states 2 --restarts 1 --family high={family} -o model.json")
    states = np.array(states_in(run("decode model.json data.csv --by animal").stdout))
    assert np.array_equal(states == states[0], np.equal(IS_HIGH, IS_HIGH[0]))

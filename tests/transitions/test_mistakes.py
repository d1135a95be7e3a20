"""What is wrong with a form of transitions, or with its data, is named."""

import json

import numpy as np
import pandas as pd
import pytest

import hmmadapters as ha

RATES, MATRIX = [[0, 1], [2, 0]], [[0.9, 0.1], [0.2, 0.8]]
TABLE = pd.DataFrame({"y": [1, 4, 2], "t": [0, 1, 3], "x": [0.5, 1, 2]}, index=[10, 11, 12])
COUNTS = ha.PoissonEmissions([1, 3], feature_names=["y"])
STATIONARY = ha.ModelSpec("stationary", MATRIX, COUNTS)
TIMED = ha.ModelSpec([0.5, 0.5], ha.ContinuousTime(RATES, "t", "~ log(x)"), COUNTS)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ha.ContinuousTime(MATRIX, "t"), "give rates, and not probabilities"),
        (lambda: ha.ContinuousTime([[0, -1], [1, 0]], "t"), "rate from state 0 to state 1 is -1"),
        (lambda: ha.ContinuousTime(RATES, "t", exact=[1]), "never left, and 1 is not one"),
        (lambda: ha.Logit(RATES, "~ x"), "row 1 sum to 2"),
        (lambda: ha.Logit(MATRIX, "~ x", effects={"z": RATES}), "no term 'z'"),
        (lambda: ha.Logit(MATRIX, "~ x", effects={"x": MATRIX}), r"at \[0, 0\] must be 0"),
        (lambda: ha.StayOrJump([0.5, 0.6], 1), "sum to 1.1"),
        (lambda: ha.ModelSpec("stationary", np.eye(2), COUNTS), "several closed sets"),
        (lambda: ha.ModelSpec("stationary", ha.Logit(MATRIX, "~ x"), COUNTS), "no single stationary"),
        (lambda: ha.ModelSpec("uniform", MATRIX, COUNTS), "not 'uniform'"),
        (lambda: TIMED.replace(ends=[0.1, 0.1]), "use an absorbing state"),
        (lambda: ha.viterbi(TIMED, [1, 4, 2]), "give a data frame"),
        (lambda: ha.viterbi(TIMED, TABLE[["y", "x"]]), "no column 't'"),
        (lambda: ha.viterbi(TIMED, TABLE.assign(t=[0, 5, 3])), "from 5 to 3 in row 12"),
        (lambda: ha.viterbi(TIMED, TABLE.assign(t=[0, np.nan, 3])), "to nan in row 11"),
        (lambda: ha.viterbi(TIMED, TABLE.assign(t=list("abc"))), "numbers or dates"),
        (lambda: ha.viterbi(TIMED, TABLE.assign(x=[1, np.nan, 1])), "'x' is missing in row 11"),
        (lambda: ha.viterbi(TIMED, TABLE.assign(x=[1, 1, 0])), r"log\(x\) is -inf in row 12"),
        (lambda: ha.sample(TIMED, 3), "give them as covariates="),
        (lambda: ha.sample(TIMED, 4, covariates=TABLE), r"need \[3, 4\] positions"),
        (lambda: ha.baum_welch(TIMED, TABLE, method="viterbi"), "Viterbi training needs"),
        (lambda: ha.baum_welch(TIMED, TABLE, pseudocount={"transitions": 1}), "needs plain probabilities"),
        (
            lambda: ha.forecast(TIMED.replace(transitions=ha.StayOrJump(2, [1, 2])), TABLE, 2),
            "none for the steps after",
        ),
        (lambda: ha.learn_mixture(TABLE, 1, 2, time="t"), "takes no time="),
        (lambda: ha.accelerate(TIMED), "in this model they vary"),
        (lambda: ha.to_pomegranate(TIMED), "in this model they vary"),
        (lambda: ha.accelerate(STATIONARY), "no stationary start"),
        (lambda: ha.to_hmmlearn(STATIONARY), "no stationary start"),
        (lambda: ha.baum_welch(STATIONARY, TABLE, frozen="start"), "cannot be frozen without them"),
        (lambda: ha.to_hmmlearn(TIMED), "in this model they vary"),
        (lambda: ha.learn([1.5, 2.5], 2, time="t"), "give a data frame"),
    ],
)
def test_the_message_names_the_cause(make, message):
    with pytest.raises(ha.InputError, match=message):
        make()


def test_a_stationary_start_stays_so_when_steps_are_given():
    model = ha.baum_welch(STATIONARY, TABLE, transitions=[MATRIX] * 2, max_iter=3).model
    assert model.start_model == "stationary" and list(model.start) == pytest.approx([2 / 3, 1 / 3])


def test_dates_count_in_days_and_a_first_row_needs_no_covariates():
    dated = TABLE.assign(t=pd.to_datetime(["2020-02-28", "2020-02-29", "2020-03-02"]), x=[np.nan, 1, 2])
    assert ha.log_likelihood(TIMED, dated) == ha.log_likelihood(TIMED, TABLE)


@pytest.mark.parametrize(
    "damage",
    [
        {"form": "os.system"},
        {"coefficients": [[0.0]]},
        {"formula": None},
        {"formula": {"text": "~ I(open('made', 'w'))", "terms": ["x"], "means": [0], "deviations": [1]}},
        {"formula": {"text": "~ x", "terms": ["x"], "means": [0], "deviations": [0]}},
        {"possible": [[0, 1]]},
        {"exact": [5]},
    ],
)
def test_a_damaged_form_is_refused(damage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ha.save(TIMED, path := tmp_path / "model.json")
    stored = json.loads(path.read_text())
    path.write_text(json.dumps({**stored, "transitions": {**stored["transitions"], **damage}}))
    with pytest.raises(ha.InputError, match=r"model\.json"):
        ha.load(path)
    assert list(tmp_path.iterdir()) == [path]


def test_a_covariate_that_two_columns_could_be_is_refused():
    with pytest.raises(ha.InvalidSequence, match="several columns are named 'x'"):
        ha.Logit([[0.9, 0.1], [0.2, 0.8]], "~ x", pd.DataFrame([[1.0, 2.0], [3.0, 5.0]], columns=["x", "x"]))

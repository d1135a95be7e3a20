"""Formulas give the textbook design matrix, remember what they learnt, and run no code."""

import json

import numpy as np
import pandas as pd
import pytest

import hmmadapters as ha
from hmmadapters.core.formulas import Formula

TABLE = pd.DataFrame({"x": [1, 2, 3, 6.0], "sex": list("fmfm"), "day length": [1, 4, 9, 16], "site": [3, 5, 3, 7]})


def test_later_tables_keep_the_levels_and_centres_even_through_json():
    formula = Formula("~ center(x) * sex + sqrt(`day length`) + C(site) + np.cos(pi * x) + I(x**2)", TABLE)
    again = Formula.from_settings(json.loads(json.dumps(formula.settings())))
    expected = {"center(x)": 3, "sex[T.m]": 1, "sqrt(`day length`)": 4, "C(site)[T.5]": 0, "C(site)[T.7]": 1}
    expected |= {"np.cos(pi * x)": 1, "I(x ** 2)": 36, "center(x):sex[T.m]": 3}
    assert dict(zip(again.terms, again.design(TABLE[3:])[0], strict=True)) == pytest.approx(expected)
    assert again.columns == ("x", "sex", "day length", "site")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("~ C(k) + k:x", {"C(k)[T.2]": 0, "C(k)[T.3]": 1, "k:x": 12}),
        ("~ log(k) + C(k)", {"log(k)": np.log(3), "C(k)[T.2]": 0, "C(k)[T.3]": 1}),
        ("~ C(k > 1)", {"C(k > 1)[T.True]": 1}),
        ("~ C(k % 2) + C(x / 2 > k)", {"C(k % 2)[T.1]": 1, "C(x / 2 > k)[T.True]": 0}),
    ],
)
def test_a_column_is_a_factor_only_inside_c(text, expected):
    table = pd.DataFrame({"k": [1, 2, 2, 3], "x": [5.0, 1, 2, 4]})
    again = Formula.from_settings(json.loads(json.dumps(Formula(text, table).settings())))
    assert dict(zip(again.terms, again.design(table[3:])[0], strict=True)) == pytest.approx(expected)


def test_a_new_level_of_an_expression_is_refused():
    with pytest.raises(ha.InvalidSequence, match=r"C\(\) is given 2.0, but its levels are \[0.0, 1.0\]"):
        Formula("~ C(k % 3)", {"k": [0, 1, 3]}).design(pd.DataFrame({"k": [5]}))


def test_a_file_that_took_a_column_for_a_factor_everywhere_keeps_its_terms():
    terms = ["C(k)[T.2]", "k[1]:x", "k[2]:x"]
    stored = {"text": "~ C(k) + k:x", "terms": terms, "means": [0] * 3, "deviations": [1] * 3, "levels": {"k": [1, 2]}}
    assert Formula.from_settings(stored).design(pd.DataFrame({"k": [2], "x": [7]})).tolist() == [[1, 0, 7]]


def test_splines_keep_their_knots():
    formula = Formula("~ bs(x, df=4)", TABLE)
    np.testing.assert_allclose(Formula.from_settings(formula.settings()).design(TABLE[1:2]), formula.design(TABLE)[1:2])


@pytest.mark.parametrize(
    "text",
    [
        "~ I(open('made', 'w'))",
        "~ np.save('made', x)",
        "~ {x.to_csv('made')}",
        "~ I([open('made', 'w') for _ in x])",
        "~ scale(x, center=open('made', 'w'))",
        "~ I(9**9**9)",
        "~ bs(x, df=1000000000)",
        "y ~ x",
        "~ x - 1",
        "~ x +",
        "~ x | sex",
    ],
)
def test_what_is_not_a_plain_formula_is_refused(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ha.InvalidModel):
        Formula(text, TABLE)
    assert not list(tmp_path.iterdir())


def test_mistakes_name_the_column():
    with pytest.raises(ha.InvalidSequence, match="no column 'age'"):
        Formula("~ age", TABLE)
    with pytest.raises(ha.InvalidSequence, match="'sex' is 'x' in row 0"):
        Formula("~ sex", TABLE).design(TABLE.assign(sex="x"))
    with pytest.raises(ha.InvalidModel, match="give data="):
        Formula("~ scale(x)")
    with pytest.raises(ha.InvalidSequence, match="'sex' is not a column of numbers"):
        Formula("~ sex").design(TABLE)

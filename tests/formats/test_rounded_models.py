"""Model files whose probabilities were rounded by hand."""

import json

import numpy as np
import pytest

import hmmadapters as ha


def loaded(folder, states, **header):
    (folder / "m.json").write_text(
        json.dumps({"format": "hmmadapters-model", "version": 2, "states": states, **header})
    )
    return ha.load(folder / "m.json", as_spec=True)


def die(row):
    return [{"name": "a", "start": 1, "transitions": {"a": 1}, "emissions": row}]


@pytest.mark.parametrize("row", [[0.167] * 6, [0.33, 0, 0.33, 0.33], [0.1667] * 6, [0.988, 0.0123, 0.0000456]])
def test_rounded_rows_are_renormalised(tmp_path, row):
    found = loaded(tmp_path, die(row)).emissions.probabilities[0]
    np.testing.assert_allclose(found, np.divide(row, sum(row)), rtol=1e-15, atol=0)


@pytest.mark.parametrize("row", [[0.9, 0.09], [0.1] * 5 + [0.6], [0.999, 0.0001], [1, 0.001], [0.165] * 6, [0, 0]])
def test_slips_are_not_taken_for_rounding(tmp_path, row):
    with pytest.raises(ha.InvalidModel, match="the emissions of 'a' sum to"):
        loaded(tmp_path, die(row))


def test_every_kind_of_row_may_be_rounded(tmp_path):
    rest = {"start": 0.333, "end": 0.333, "emissions": {"xx": 0.33, "xy": 0.33, "yy": 0.33}}
    states = [{"name": name, "transitions": dict.fromkeys(set("abc") - {name}, 0.333), **rest} for name in "abc"]
    states[0]["duration"] = {"kind": "empirical", "probabilities": [0.33] * 3}
    states[1]["emissions"] = {"x": [0.5, 0.5], "y": [0.667, 0.333]}
    spec = loaded(tmp_path, states, alphabet=["x", "y"])
    assert np.exp(ha.log_likelihood(spec, "xx", labels="aa")) == pytest.approx(1 / 3**4, rel=1e-12)

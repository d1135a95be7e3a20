"""Model files: what is saved comes back, and mistakes made by hand are explained."""

import gzip
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pomegranate.distributions import Categorical, Exponential, Poisson
from pomegranate.hmm import DenseHMM

import hmmadapters as ha
from tests.inference.oracle import spec_of
from tests.strategies import problems

# Files like this one are in users' hands: add another for a new version, and never edit it.
VERSION_1 = Path(__file__).with_name("model_version_1.json").read_text()


def loaded(tmp_path, content):
    (tmp_path / "model.json").write_bytes(content.encode() if isinstance(content, str) else content)
    return ha.load(tmp_path / "model.json", as_spec=True)


@settings(max_examples=60)
@given(problem=problems(order=st.integers(0, 2)), letters=st.sampled_from([None, "é \"'", ["a b", "c", "dd", "0"]]))
def test_a_round_trip_is_exact(tmp_path_factory, problem, letters):
    spec = spec_of(problem, alphabet=letters and letters[: problem.emissions.shape[-1]])
    path = tmp_path_factory.getbasetemp() / "round_trip.json"
    ha.save(spec, path)
    again = ha.load(path, as_spec=True)
    for part in ("start", "transitions", "ends", "state_names"):
        assert_array_equal(getattr(again, part), getattr(spec, part))
    assert_array_equal(again.emissions.probabilities, spec.emissions.probabilities)
    assert again.alphabet == spec.alphabet


@pytest.mark.parametrize(
    "content",
    [VERSION_1, "\ufeff" + VERSION_1, VERSION_1.replace("\n", "\r\n"), gzip.compress(VERSION_1.encode())],
    ids=["plain", "byte-order mark", "CRLF", "gzip"],
)
def test_version_1(tmp_path, content):
    spec = loaded(tmp_path, content)
    expected = 0.5 * 0.6 * 0.5 * 0.6 * 0.5 * 0.1 + 0.5 * 0.3 * 0.9 * 0.5 * 0.1
    assert ha.log_likelihood(spec, "HHT") == pytest.approx(math.log(expected), rel=1e-12)
    assert (spec.labels, spec.frozen, spec.emissions.ties) == (("fair", "loaded", "loaded"), {"start"}, (0, 1, 1))


def test_a_built_in_alphabet_keeps_its_ambiguity_letters(tmp_path):
    ha.save(ha.ModelSpec([1], [[1]], [[0.1, 0.2, 0.3, 0.4]], alphabet=ha.DNA), tmp_path / "dna.json.gz")
    assert gzip.decompress((tmp_path / "dna.json.gz").read_bytes()).startswith(b'{"format"')
    assert ha.log_likelihood(ha.load(tmp_path / "dna.json.gz"), "rN") == pytest.approx(math.log(0.4), rel=1e-12)


@pytest.mark.parametrize("as_spec", [False, True])
def test_ties_freezing_and_unnormalised_rows_survive(tmp_path, as_spec):
    shared, edges = Categorical([[0.3, 0.7]]), [[0.5, 0.2, 0.3], [0.1, 0.8, 0.1], [0.3, 0.3, 0.4]]
    model = DenseHMM([shared, Categorical([[0.9, 0.1]]), shared], edges, [0.2, 0.3, 0.5])
    model.starts.frozen = True
    ha.save(model, tmp_path / "tied.json")
    again, sequence = ha.load(tmp_path / "tied.json", as_spec=as_spec), [0, 0, 1, 1, 0, 1, 1, 1]
    expected, found = (ha.baum_welch(each, sequence, max_iter=3) for each in (model, again))
    assert_allclose(found.log_likelihoods, expected.log_likelihoods, rtol=1e-12)
    assert ha.to_spec(found.model).emissions.ties == (0, 1, 0)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 4', "up to version 3"),
        ("hmmadapters-model", "other", "format 'other'"),
        ('"fair": 0.6', '"fair": 0.5', "out of 'fair'.*sum to 0.9"),
        ('"fair": 0.6', '"fiar": 0.6', "'fiar', which is not a state"),
        ('"fair": 0.6', '"fair": 0.3, "fair": 0.3', "'fair' is given twice"),
        ('"fair": 0.6', '"fair": NaN', "is nan"),
        pytest.param('"fair": 0.6', '"fair": ' + "9" * 5000, "is inf", id="long number"),
        ('"start": 1,', '"start": "1",', "states\\[0\\].start"),
        ('"start": 1,', '"strat": 1,', "unknown field `strat`"),
        ('"start": 1,', '"start": 1,,', "line 2"),
        ('"T": [0.2, 0.8], ', "", "'sticky' has emissions for 1 contexts"),
        ('"T": [0.2, 0.8]', '"X": [0.2, 0.8]', "no emissions after 'T'"),
        ("[0.2, 0.8]", "[0.2, 0.7]", "'sticky' after 'T' sum to 0.9"),
        ("[0.2, 0.8]", "[1]", "one probability for each symbol"),
        ('"emissions": "sticky"', '"emissions": "last"', "no earlier state"),
        ('["H", "T"]', '"HT"', "list of symbols"),
        ('["start"]', '["starts"]', "cannot freeze"),
    ],
)
def test_mistakes(tmp_path, old, new, message):
    assert VERSION_1.count(old) == 1
    with pytest.raises(ha.InputError, match=f"model.json: .*{message}"):
        loaded(tmp_path, VERSION_1.replace(old, new))


@pytest.mark.parametrize(
    "content",
    ["", "[]", "[" * 100_000, b"\x80\x04pickle", gzip.compress(VERSION_1.encode())[:-20]],
    ids=["empty", "list", "deep", "binary", "truncated"],
)
def test_what_is_no_model_file(tmp_path, content):
    with pytest.raises(ha.InvalidFile, match=r"model\.json"):
        loaded(tmp_path, content)


def test_a_refused_save_leaves_the_old_file(tmp_path):
    (path := tmp_path / "model.json").write_text("old")
    with pytest.raises(ha.UnsupportedModel, match="emissions of one family"):
        ha.save(DenseHMM([Poisson([1.0]), Exponential([2.0])]), path)
    with pytest.raises(ha.UnsupportedModel, match="read alike"):
        ha.save(ha.ModelSpec([1], [[1]], np.full((1, 2, 2, 2), 0.5), alphabet=["a", "a a"]), path)
    assert path.read_text() == "old"


def test_version_2_opens():
    model = ha.load(Path(__file__).with_name("model_version_2.json"), as_spec=True)
    parse = ha.viterbi(model, "GTT" + "GT" + "AA" + "C")
    assert parse.segments == [("site", 0, 3), ("gap", 3, 5), ("tail", 5, 7), ("cap", 7, 8)]
    site, gap, tail, cap = 0.5 * 0.25 * 0.9 * 0.5, 0.3 * 0.4 * 0.5, 0.5**2, 0.25
    assert parse.log_probability == pytest.approx(np.log(site * gap * tail * cap))

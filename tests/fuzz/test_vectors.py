import hashlib
import json

import numpy as np
import pytest

from hmmadapters.fuzz import Problem, export_vectors
from hmmreference import path_log_probability
from tests.fuzz import correct


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    export_vectors(path := tmp_path_factory.mktemp("vectors") / "vectors.jsonl")
    return path.read_bytes()


def test_the_vectors_are_frozen(exported):
    assert hashlib.sha256(exported).hexdigest()[:16] == "e6039a8d8ae8cf43"


def test_independent_decoders_meet_every_tolerance(exported):
    for vector in map(json.loads, exported.splitlines()):
        problem, expected, tolerance = Problem.from_fields(vector), vector["expected"], vector["tolerance"]
        with np.errstate(divide="ignore"):
            path = correct.viterbi(problem, choose=correct.last)
            found = {
                "log_probability": path_log_probability(problem.chain, problem.log_emission_table(), path),
                "log_likelihood": correct.log_likelihood(problem),
            }
            if "trained" in expected:
                found["posteriors"] = correct.posteriors(problem)
                for part, rows in zip(expected["trained"].values(), correct.baum_welch(problem), strict=True):
                    assert not (abs(np.array(part, float) - rows) > tolerance["trained"]).any(), vector["name"]
        for key, value in found.items():
            np.testing.assert_allclose(value, expected[key], rtol=0, atol=tolerance[key], err_msg=vector["name"])

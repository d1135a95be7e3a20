import math

import pytest

from hmmadapters.models.profile import build
from hmmadapters.validation.profiles import validate_profile

PROFILE, SEQUENCE = build(["VGA--HAGEY", "V----NVDEV", "VEA--DVAGH", "IAGADNGAGV"]), "WVEAHVAGHWWVGAHAGEY"


@pytest.mark.parametrize("mode", ["local", "glocal"])
def test_true_claims_pass(mode):
    best, forward = PROFILE.viterbi(SEQUENCE, mode), PROFILE.score(SEQUENCE, mode)
    claims = {"states": best.states, "viterbi_score": best.score, "forward_score": forward}
    assert validate_profile(PROFILE, SEQUENCE, mode, tolerance=1e-9, **claims).verdict == "pass"


@pytest.mark.parametrize(
    ("states", "kind", "words"),
    [
        ("B M1 M2 E", "shape", "emits 2 residues"),
        ("B M1 X M2 M3 E", "shape", "'X' is not"),
        ("B M1 D2 I2 M3 E", "forbidden", "from D2 to I2, at position 1"),
        ("B M1 M2 M99 E", "forbidden", "from M2 to M99"),
        ("N N N", "forbidden", "from N to the end"),
        ("N B M7 E C", "value", "but the best scores"),
    ],
)
def test_a_wrong_path_is_explained(states, kind, words):
    (finding,) = validate_profile(PROFILE, "VEA", states=states).findings
    assert (finding.verdict, finding.kind) == ("fault", kind)
    assert words in finding.message


def test_a_wrong_score_is_explained():
    def judged(score):
        (finding,) = validate_profile(PROFILE, SEQUENCE, forward_score=score).findings
        return finding.verdict, finding.cause

    assert judged(PROFILE.score(SEQUENCE) * math.log(2)) == ("convention", "natural logs, not bits")
    assert judged(PROFILE.score(SEQUENCE, "glocal")) == ("convention", "glocal mode")
    assert judged(PROFILE.score(SEQUENCE) + 0.1) == judged(math.nan) == ("fault", None)

import math

import pytest

from hmmadapters.models import pair
from hmmadapters.validation import validate_pair
from tests.models.pair.drawing import relatives

MODEL, X, Y = pair.dna(), "ACGTTGCAGT", "ACGTTCCCGCAGT"


@pytest.mark.parametrize(("x", "y", "judge"), [(X, Y, "reference"), (*relatives(300, 0), "engine")])
def test_right_claims_pass_and_slightly_wrong_ones_fail(x, y, judge):
    best = MODEL.viterbi(x, y)
    numbers = {
        "log_probability": best.log_probability,
        "log_odds": best.log_odds,
        "log_likelihood": MODEL.log_likelihood(x, y),
        "posteriors": MODEL.posteriors(x, y),
    }
    report = validate_pair(MODEL, x, y, alignment=[row.lower() for row in best.rows], **numbers)
    assert (report.verdict, report.judge, len(report.findings)) == ("pass", judge, 5)
    report = validate_pair(MODEL, x, y, **{name: value + 1e-6 for name, value in numbers.items()})
    assert [finding.verdict for finding in report.findings] == ["fault"] * 4


@pytest.mark.parametrize("rows", [("AAC", "-AC"), ("AAC", "A-C")])
def test_ties_pass(rows):
    assert validate_pair(MODEL, "AAC", "AC", alignment=rows).ok


@pytest.mark.parametrize(
    ("rows", "kind"),
    [
        ((X + "---", Y), "value"),
        ((X, Y), "shape"),
        ((Y, X + "---"), "shape"),
        ((X + "----", Y[:9] + "-" + Y[9:]), "forbidden"),
    ],
)
def test_wrong_alignments(rows, kind):
    (finding,) = validate_pair(MODEL, X, Y, alignment=rows).findings
    assert (finding.verdict, finding.kind) == ("fault", kind)


def test_causes():
    best = MODEL.viterbi(X, Y)
    for claim, cause in [
        ({"log_odds": best.log_odds / math.log(2)}, "logs to base 2"),
        ({"log_probability": best.log_probability - math.log(MODEL.tau)}, "no step to the end"),
        ({"log_likelihood": best.log_probability}, "a maximum for a sum"),
    ]:
        assert validate_pair(MODEL, X, Y, **claim).findings[0].cause == cause


def test_the_misprinted_recurrence_is_named():
    """Under it a gap in Y cannot extend, which leaves one way to align A with CAC: Y, M, Y."""
    chance = 0.02 * 0.25 * (1 - 0.7 - 0.001) * 0.2 * 0.02 * 0.25 * 0.001
    assert validate_pair(MODEL, "A", "CAC", log_probability=math.log(chance)).findings[0].cause == "Y extends from X"

"""A sample of the campaigns in benchmarks/: wrong decoders are caught, and right ones are left alone."""

from dataclasses import replace

import pytest

from hmmadapters.fuzz import DecoderFault, check_decoder, find_faults
from tests.fuzz.catalogue import CATALOGUE
from tests.fuzz.correct import CORRECT, viterbi

QUICK = {"cases": 30, "max_states": 12, "max_symbols": 12, "max_length": 40}


@pytest.mark.parametrize(
    ("name", "kind", "most_states", "longest"),
    [
        ("log(p + tiny)", "forbidden", 2, 5),
        ("ties within 1e-6", "value", 2, 2),
        ("beam of 64 states", "value", 65, 2),
        ("uint8 pointers", "value", 257, 2),
        ("uint8 symbols", "value", 2, 1),
        ("independent chunks of 1024", "forbidden", 4, 1025),
        ("takes logs in place", "modified input", 1, 1),
        ("scaled forward", "value", 2, 5),
        ("backward off by one", "value", 2, 2),
        ("NaN for an unused state", "nan", 2, 1),
    ],
)
def test_a_wrong_decoder_is_caught_and_its_case_is_shrunk(name, kind, most_states, longest):
    task, make = CATALOGUE[name]
    with pytest.raises(DecoderFault) as caught:
        check_decoder(make(), task, max_findings=1)
    problem = {finding.kind: finding.problem for finding in caught.value.findings}[kind]
    assert problem.n_states <= most_states
    assert problem.length <= longest


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("viterbi, last of ties, float64", {"ends": True}),
        ("viterbi, from the end, float32", {"log_emissions": True}),
        ("likelihood, shifted sums, float64", {"impossible": True}),
        ("posteriors, over the likelihood, float32", {}),
        ("baum-welch, float32", {"ends": True}),
    ],
)
def test_a_right_decoder_passes(name, options):
    task, precision, decode = CORRECT[name]
    assert check_decoder(decode, task, precision, **QUICK, **options).cases > 400


def test_a_cache_keyed_on_identity_goes_stale():
    kept = {}

    def decode(problem):
        if kept.get("key") is not problem.transitions:
            kept.update(key=problem.transitions, value=problem.transitions.copy())
        return viterbi(replace(problem, transitions=kept["value"]))

    (finding,) = find_faults(decode, max_findings=1, shrink=False).findings
    assert "keeps state between calls" in finding.message


def test_float32_drift_is_reported_and_is_no_alarm():
    task, precision, decode = CORRECT["likelihood, reversed sums, float32"]
    outcome = find_faults(decode, task, precision, cases=0, max_states=4, max_symbols=4, max_length=512)
    assert outcome.ok
    assert f"{outcome.precision_losses} showed precision loss" in outcome.summary()


def test_scaling_passes_once_zeros_and_tiny_probabilities_are_ruled_out():
    task, make = CATALOGUE["scaled forward"]
    assert find_faults(make(), task, zeros=False, tiny=False, **QUICK).ok


@pytest.mark.parametrize(
    ("name", "cause"), [("transposed transitions", "transposed transition matrix"), ("log(p + tiny)", None)]
)
def test_a_cause_is_named_only_if_it_explains_other_failures_too(name, cause):
    task, make = CATALOGUE[name]
    message = find_faults(make(), task, **QUICK).findings[0].message
    assert f"Why: {cause}" in message if cause else "transposed" not in message

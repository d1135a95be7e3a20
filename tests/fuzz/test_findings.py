"""What becomes of a finding: its file, its script, its replay and its XML."""

import json
import signal
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

from hmmadapters import InputError, InvalidFile
from hmmadapters.cli import app
from hmmadapters.fuzz import find_faults, junit_xml, replay
from tests.fuzz import catalogue, correct

SMALL = {"cases": 0, "max_states": 3, "max_symbols": 3, "max_length": 4}
AWKWARD = "\"\"\" ''' <a>&amp; ]]> \x00\x1b[2J\nraise SystemExit(3)\rraise SystemExit(4) \ud800 coding: utf-7"


def shouting(problem):
    raise ValueError(AWKWARD)


def run_script(finding, decode):
    """Run it with another decoder in place of its own."""
    with np.errstate(all="ignore"):
        exec(finding.script().replace(finding.subject.source, ""), {"decode": decode})


@pytest.mark.parametrize(
    ("name", "right", "options"),
    [
        ("no traceback", correct.viterbi, {"ends": True, "log_emissions": True}),
        ("takes logs in place", correct.viterbi, {}),
        ("base 2", correct.log_likelihood, {}),
        ("filtering only", correct.posteriors, {}),
        ("NaN for an unused state", correct.baum_welch, {}),
        ("counts never reset", correct.baum_welch, {}),
    ],
)
def test_script_and_replay_fail_until_the_decoder_is_mended(name, right, options, tmp_path):
    task, make = catalogue.CATALOGUE[name]
    outcome = find_faults(make(), task, save=tmp_path, **SMALL, **options)
    finding, path = outcome.findings[0], outcome.saved[0]
    assert path.with_suffix(".py").read_text() == finding.script()
    with pytest.raises(AssertionError):
        run_script(finding, make())
    run_script(finding, right)
    assert replay(path, make()).findings[0].kind == finding.kind
    assert replay(path, right).ok


@pytest.mark.parametrize(
    ("name", "cause"), [("transposed transitions", "transposed transition matrix"), ("base 2", "log base 2")]
)
def test_replay_names_the_cause_that_the_search_did(name, cause, tmp_path):
    task, make = catalogue.CATALOGUE[name]
    outcome = find_faults(make(), task, save=tmp_path, **SMALL | {"max_length": 40})
    assert f"Why: {cause}" in str(replay(outcome.saved[0], make()))


def test_a_finding_without_witnesses_is_still_explained(tmp_path):
    task, make = catalogue.CATALOGUE["base 2"]
    path = find_faults(make(), task, save=tmp_path, **SMALL).saved[0]
    case = json.loads(path.read_text())
    del case["fuzz"]["witnesses"]
    path.write_text(json.dumps(case))
    assert "log base 2" in str(replay(path, make()))


def test_replay_repeats_the_earlier_calls_that_filled_a_cache(tmp_path):
    task, make = catalogue.CATALOGUE["model cached by size"]
    path = find_faults(make(), task, save=tmp_path, **SMALL).saved[0]
    assert not replay(path, make()).ok


def test_a_saved_finding_is_strict_json_that_the_validator_reads(tmp_path):
    task, make = catalogue.CATALOGUE["NaN from -inf minus -inf"]
    path = find_faults(make(), task, save=tmp_path, **SMALL).saved[0]
    assert json.loads(path.read_text(), parse_constant=pytest.fail)["log_likelihood"] == "nan"
    result = CliRunner().invoke(app, ["validate", str(path)])
    assert (result.exit_code, "FAULT" in result.stdout) == (1, True)


def test_distinct_faults_are_listed_apart():
    def decode(problem):
        assert problem.length > 1
        return correct.viterbi(problem)[: -1 if problem.n_states == 3 else None]

    outcome = find_faults(decode, **SMALL)
    assert sorted(finding.kind for finding in outcome.findings) == ["raised AssertionError", "shape"]
    assert len(ElementTree.fromstring(junit_xml([outcome])).findall(".//failure")) == 2


def test_a_targets_words_stay_text():
    outcome = find_faults(shouting, **SMALL)
    assert "<a>&amp; ]]> \\x00\\x1b[2J" in ElementTree.fromstring(junit_xml([outcome])).find(".//failure").text
    assert "\x1b" not in str(outcome)
    with pytest.raises(ValueError, match="utf-7"):
        exec(outcome.findings[0].script().encode(), {})


@pytest.mark.parametrize("answer", [None, "0 1", {"path": [0]}, [[0], [0, 1]], 10**400, [0.5], [np.nan], [], object()])
@pytest.mark.parametrize("task", ["viterbi", "log_likelihood", "posteriors", "baum_welch"])
def test_nonsense_is_a_finding(answer, task):
    assert not find_faults(lambda problem: answer, task, cases=0, max_length=1).ok


def test_a_function_that_hangs_is_a_finding():
    def decode(problem):
        while True:
            pass

    handler = signal.getsignal(signal.SIGALRM)
    assert [finding.kind for finding in find_faults(decode, timeout=0.05).findings] == ["hang"]
    assert signal.getsignal(signal.SIGALRM) == handler


def test_an_impossible_sequence_must_be_refused():
    def refusing(problem):
        if correct.log_likelihood(problem) == -np.inf:
            raise ValueError("impossible")
        return correct.viterbi(problem)

    assert find_faults(refusing, impossible=True, **SMALL).ok
    (finding,) = find_faults(correct.viterbi, impossible=True, **SMALL).findings
    assert finding.kind == "impossible"
    run_script(finding, refusing)


@pytest.mark.parametrize(
    "options", [{"task": "forward"}, {"precision": "half"}, {"max_states": 0}, {"seed": -1}, {"timeout": 0}]
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        find_faults(correct.viterbi, **options)


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"start": [1], "fuzz": {"earlier": []}}'])
def test_only_a_finding_can_be_replayed(text, tmp_path):
    (path := tmp_path / "case.json").write_text(text)
    with pytest.raises(InvalidFile, match=r"case\.json"):
        replay(path, correct.viterbi)

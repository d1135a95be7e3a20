import json
import os
import shlex
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from hmmadapters.cli import app

SMALL = ["--cases", "0", "--max-states", "3", "--max-symbols", "3", "--max-length", "4"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def fuzz(*arguments):
    return CliRunner().invoke(app, ["fuzz", *arguments])


def test_a_right_function_passes_and_leaves_only_its_xml(tmp_path):
    result = fuzz("--function", "tests.fuzz.correct:viterbi", *SMALL, "--junit", "out.xml")
    assert (result.exit_code, "no fault" in result.stdout) == (0, True)
    assert ElementTree.parse("out.xml").find("testsuite").get("failures") == "0"
    assert [path.name for path in tmp_path.iterdir()] == ["out.xml"]


def test_the_printed_command_replays_a_finding():
    program = """while read x; do echo '{"log_likelihood": 0}'; done"""
    result = fuzz("--task", "log_likelihood", *SMALL, "--save", "my findings", "--", "sh", "-c", program)
    assert result.exit_code == 1
    command = shlex.split(result.stdout.split("Replay: hmmadapters fuzz ")[1].splitlines()[0])
    again = fuzz(*command)
    assert (again.exit_code, "1 distinct fault in 1 case" in again.stdout) == (1, True)
    assert fuzz(*command[:2], "--target", "hmmlearn-log").exit_code == 0


def test_vectors_are_exported():
    first = fuzz("--export-vectors", "-").stdout.splitlines()[0]
    assert json.loads(first)["expected"]["path"] == [0, 0, 0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "exactly one"),
        (["--target", "librosa", "--", "true"], "exactly one"),
        (["--", "./absent"], "./absent: No such file"),
        (["--task", "forward", "--", "true"], "task must be"),
        (["--function", "math:absent"], "cannot load"),
        (["--function", "math:pi"], "not a function"),
        (["--replay", "absent.json", "--", "true"], "absent.json"),
    ],
)
def test_bad_usage_is_explained(arguments, words):
    result = fuzz(*arguments)
    assert (result.exit_code, words in result.stderr) == (2, True)


@pytest.mark.parametrize("is_terminated", [False, True])
def test_no_child_is_left_running(is_terminated):
    os.mkfifo("alive")
    program = ["sh", "-c", "sleep 600 >alive & sleep 600"]
    command = [sys.executable, "-m", "hmmadapters", "fuzz", "--timeout", "600" if is_terminated else "2", "--"]
    with subprocess.Popen([*command, *program], stdout=subprocess.DEVNULL) as fuzzer, open("alive") as alive:  # noqa: PTH123
        if is_terminated:
            fuzzer.send_signal(signal.SIGTERM)
        assert fuzzer.wait() == (130 if is_terminated else 1)
        assert alive.read() == ""  # which returns only once the grandchild has gone

"""`hmmadapters compile`."""

import pytest
import typer
from typer.testing import CliRunner

import hmmadapters as ha
from hmmadapters.cli import app
from hmmadapters.cli.warm_up import AREAS, COMMAND_LINES, run_verbs
from hmmadapters.engine import cache
from hmmadapters.engine.compiling import announce_compilation


@pytest.mark.parametrize("line", [line for area in AREAS[1:] for line in COMMAND_LINES[area]])
def test_each_warm_up_command_has_the_options_that_it_is_given(line):
    command, words = typer.main.get_command(app), line.split()
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    assert command.make_context(line, words).params


def test_a_warm_up_runs_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, ["compile", "cpg"])
    assert result.exit_code == 0 and f"The kernels are in {cache.writable_folder()}" in result.stderr, result.stderr
    assert not result.stdout and not list(tmp_path.iterdir())


def test_the_verbs_then_need_no_compiling():
    run_verbs([2])
    coin = ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5], [0.9, 0.1]], alphabet="HT")
    with announce_compilation(lambda: pytest.fail("a kernel was compiled")):
        ha.viterbi(coin, ["HTTH" * 100] * 100)


def test_refusals(monkeypatch):
    result = CliRunner().invoke(app, ["compile", "islands"])
    assert result.exit_code == 2 and "the areas are verbs, cpg" in result.stderr
    monkeypatch.setattr(cache, "cache_folders", list)
    result = CliRunner().invoke(app, ["compile"])
    assert result.exit_code == 2 and "NUMBA_CACHE_DIR" in result.stderr

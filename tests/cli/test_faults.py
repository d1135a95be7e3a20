"""A command that fails or is stopped leaves none of its files, and users' names stay text in those that it writes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from hmmadapters.cli import app
from tests.models.dna import planted

PROTEIN = "MKRDEESK" + "LLIVALLFGVLAVIGLLLAI" + "RKKRSEDPSE"
NEEDS_DEV_FULL = pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("dna.fa").write_text(f'>#a\n{planted()}\n>"$b^$\n{planted()}\n')
    Path("proteins.fa").write_text(f'>#a\n{PROTEIN}\n>"$b^$\n{PROTEIN}\n')
    Path("m.pfm").write_text("0 0 0 0 0 0 0 0\n9 0 9 0 9 0 9 0\n0 9 0 9 0 9 0 9\n0 0 0 0 0 0 0 0\n")
    Path("out").mkdir()
    return lambda command: CliRunner().invoke(app, command.split(), catch_exceptions=False)


@NEEDS_DEV_FULL
@pytest.mark.parametrize(
    "command",
    [
        "cpg dna.fa -o /dev/full --bedgraph out/old",
        "cpg dna.fa -o out/old --bedgraph /dev/full",
        "membrane proteins.fa -o /dev/full --segments out/old --residues out/new",
        "motif show m.pfm -o /dev/full --plot out/new.svg",
    ],
)
def test_one_full_output_keeps_the_others_as_they_were(run, command):
    Path("out/old").write_text("old")
    result = run(command)
    assert (result.exit_code, "No space left" in result.stderr) == (2, True)
    assert {each.name: each.read_text() for each in Path("out").iterdir()} == {"old": "old"}


@pytest.mark.parametrize("command", ["cpg-train absent absent", "membrane-train absent", "motif discover absent -w 8"])
def test_a_missing_folder_is_refused_before_any_work(run, command):
    assert "nowhere/model.json: there is no such folder" in run(f"{command} -o nowhere/model.json").stderr


@pytest.mark.parametrize(
    "command",
    [
        "cpg dna.fa",
        "cpg dna.fa -o out/a --bedgraph - --plot out/a.svg",
        "membrane proteins.fa --plot out/a.svg",
        "membrane proteins.fa -o out/a --segments -",
        "motif scan m.pfm dna.fa --min-score 4",
        "motif call m.pfm dna.fa --min-posterior 0.0001 --format tsv",
        "pair proteins.fa --format tsv --plot out/a.svg",
    ],
)
def test_names_start_no_comment_and_no_quotation(run, command):
    result = run(command)
    cells = {cell for line in result.stdout.splitlines() for cell in line.split("\t")}
    assert result.exit_code == 0
    assert {"%23a", "%22$b^$"} <= cells


def test_no_output_is_dropped_for_a_later_one(run):
    result = run("cpg dna.fa --output out/a -o out/b")
    assert (result.exit_code, "is given 2 times" in result.stderr, list(Path("out").iterdir())) == (2, True, [])


@pytest.mark.parametrize("command", ["", "decode", "motif", "motif scan"])
def test_help_gives_flags_no_type(run, command):
    text = run(f"{command} --help").stdout
    assert "--help" in text and "bool" not in text.lower()


def test_dev_stdout_adds_to_the_file_that_the_shell_opened(run):
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        subprocess.run([sys.executable, "-m", "hmmadapters", "motif", "show", "m.pfm", "-o", "/dev/stdout"], stdout=log)
    assert Path("log").read_text().startswith("earlier\nm: CGCGCGCG")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_draft_and_no_traceback(run, number):
    os.mkfifo("waiting.fa")
    command = [sys.executable, "-m", "hmmadapters", "cpg", "waiting.fa", "-o", "out/a", "--bedgraph", "out/b.gz"]
    heeding = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}  # a background job ignores it
    with subprocess.Popen(command, stderr=subprocess.PIPE, **heeding) as process, Path("waiting.fa").open("w"):
        assert len(list(Path("out").iterdir())) == 2  # it has begun both drafts by the time that it reads
        process.send_signal(number)
        assert (process.communicate(timeout=100)[1], process.returncode) == (b"", 128 + number)
    assert not list(Path("out").iterdir())

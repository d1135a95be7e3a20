"""What shows only in a process of its own: imports, pipes, terminals and compiling."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import hmmadapters as ha
from tests.models.dna import planted

COMMAND = [sys.executable, "-m", "hmmadapters"]
FASTA = f">chrDemo\n{planted()}\n"


def run(command, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run(command, input=FASTA, text=True, timeout=300, **{**streams, **options})


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["-m", "hmmadapters", "--version"], {"numba", "Bio"}),
        (["-m", "hmmadapters", "cpg", "-"], {"torch", "pomegranate", "rich"}),
        (["-m", "hmmadapters", "genes", "-"], {"torch", "pomegranate", "Bio.SeqIO", "scipy.optimize"}),
        (["-c", "import hmmadapters as ha; print(ha.models.cpg.find_islands('CG'))"], {"torch", "pomegranate"}),
    ],
)
def test_nothing_heavy_is_imported_needlessly(arguments, unwanted):
    result = run([sys.executable, "-X", "importtime", *arguments], check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "hmmadapters" in imported
    assert not imported & unwanted


def test_only_the_first_run_says_that_it_is_compiling(tmp_path):
    """On a copy of the package and in an empty home, since the kernels cached in either would be read."""
    shutil.copytree(Path(ha.__file__).parent, tmp_path / "hmmadapters", ignore=shutil.ignore_patterns("__pycache__"))
    environment = os.environ | dict.fromkeys(["NUMBA_CACHE_DIR", "HOME", "XDG_CACHE_HOME"], str(tmp_path / "empty"))
    first, second = (run([*COMMAND, "cpg", "-"], env=environment, cwd=tmp_path) for _ in range(2))
    assert (first.stderr.count("Compiling"), second.stderr) == (1, "")
    assert first.stdout == second.stdout
    assert first.stdout.startswith("chrDemo\t1000\t1600\t")


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    result = run([*COMMAND, "cpg", "-"], stdout=writer)
    os.close(writer)
    assert result.returncode == 141
    assert "Error" not in result.stderr


def test_progress_shows_on_a_terminal_and_stays_out_of_the_results():
    screen, terminal = os.openpty()
    result = run([*COMMAND, "cpg", "-"], stderr=terminal, env={**os.environ, "TERM": "xterm"})
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # how Linux says that the terminal has closed
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert b"Finding islands" in shown
    assert [line.split("\t")[0] for line in result.stdout.splitlines()] == ["chrDemo"] * 2

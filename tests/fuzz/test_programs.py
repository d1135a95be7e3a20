"""Targets in other processes, well behaved and not."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hmmadapters.fuzz import Problem, check_decoder, find_faults
from hmmadapters.fuzz.calling import Misbehaved
from hmmadapters.fuzz.contract import Contract
from hmmadapters.fuzz.process import Program

EXAMPLES = Path(__file__).parents[2] / "examples" / "fuzz_targets"
ONE_STATE = {"cases": 0, "max_states": 1, "max_symbols": 1, "max_length": 1}
PROBLEM = Problem([1.0], [[1.0]], [[1.0]], [0])
REPLY = """echo '{"path": [0]}'"""


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_the_c_example_passes_and_a_narrower_pointer_does_not(tmp_path):
    source = (EXAMPLES / "viterbi.c").read_text()
    for name, text in {"right": source, "wrong": source.replace("K + j] = i;", "K + j] = i & 255;")}.items():
        subprocess.run(["cc", "-O1", "-xc", "-", "-lm", "-o", tmp_path / name], input=text, text=True, check=True)
    assert check_decoder([tmp_path / "right"], cases=20, max_states=40, max_length=300).ok
    (finding,) = find_faults([tmp_path / "wrong"], max_states=257, max_symbols=5, max_length=3, shrink=False).findings
    assert finding.problem.n_states == 257
    script = subprocess.run([sys.executable, "-"], input=finding.script(), text=True, capture_output=True)
    assert "Not equal to tolerance" in script.stderr


@pytest.mark.skipif(not shutil.which("node"), reason="there is no node")
def test_the_javascript_example_passes():
    command = ["node", EXAMPLES / "forward.js"]
    assert check_decoder(command, "log_likelihood", cases=20, max_states=40, max_length=100, impossible=True).ok


@pytest.mark.parametrize(
    ("shell", "kind", "words"),
    [
        ("read x; echo oops >&2; exit 3", "crash", "status 3, and gave no reply.\nStandard error: oops"),
        ("kill -SEGV $$", "crash", "signal 11"),
        ("true", "crash", "status 0"),
        ("sleep 600 & exit 1", "crash", "status 1"),
        ("read x; echo hello", "garbage", "'hello'"),
        ("read x; echo '[0]'", "garbage", "not a JSON object"),
        ("read x; echo '{}'", "garbage", 'no "path"'),
        (r"read x; printf '\377\n'", "garbage", "not a JSON object"),
        (r"read x; printf '{}\n{}\n'", "garbage", "more than one line"),
        ("cat /dev/zero", "garbage", "wrote over"),
        ("""read x; echo '{"error": "no"}'; cat""", "error", "'no'"),
    ],
)
def test_misbehaviour_is_a_finding_with_its_input(shell, kind, words):
    finding = find_faults(["sh", "-c", shell], **ONE_STATE).findings[0]
    assert (finding.kind, finding.problem.equals(PROBLEM)) == (kind, True)
    assert words in finding.message
    assert len(finding.message) < 2000


@pytest.mark.parametrize("shell", ["cat >/dev/null", "yes >&2", "exec <&- >&- 2>&-; sleep 600"])
def test_silence_is_a_hang(shell):
    (finding,) = find_faults(["sh", "-c", shell], timeout=0.2, **ONE_STATE).findings
    assert finding.kind == "hang"
    assert len(finding.message) < 2000


def test_a_program_that_never_reads_cannot_block_a_large_request():
    with pytest.raises(Misbehaved, match="no reply"):
        Program(["sleep", "600"], Contract()).ask(PROBLEM.with_sequence([0] * 200_000), 0.2)


def test_a_program_may_answer_once_and_exit():
    program = Program(["sh", "-c", f"read x; {REPLY}"], Contract())
    assert [program.ask(PROBLEM, 60).tolist() for _ in range(3)] == [[0]] * 3
    program.close()

"""The examples of each page run, in order, in an empty folder.

`python` and `sh` blocks run, and `bash` blocks do not. A `text` block right after one is what it must print: "..."
stands for any text, and white space is loose. The files that examples name are made by `inputs*.py`.
"""

import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```$(?:\s*^```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]+)")
INPUTS = {
    name: make
    for module in sorted(Path(__file__).parent.glob("inputs*.py"))
    for name, make in import_module(f"tests.docs.{module.stem}").INPUTS.items()
}


def run_shell(code):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["bash", "-e", "-o", "pipefail", "-c", code]
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{code}\n{done.stderr}"
    return done.stdout


def fits(shown, printed):
    pieces = (re.escape(" ".join(piece.split())) for piece in shown.split("..."))
    return re.fullmatch(".*?".join(pieces), " ".join(printed.split())) is not None


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: str(page.relative_to(ROOT))
)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    text, namespace = page.read_text(), {"__name__": "example"}
    for example in EXAMPLE.finditer(text):
        language, code, shown = example.groups()
        for name in re.findall(r"[\w.-]+", code):
            if name in INPUTS and not Path(name).exists():
                INPUTS[name](Path(name))
        if language == "sh":
            printed = run_shell(code)
        else:
            padding = "\n" * text.count("\n", 0, example.start(2))  # so that a traceback gives the page's line
            exec(compile(padding + code, page, "exec"), namespace)
            printed = capsys.readouterr().out
        assert shown is None or fits(shown, printed), f"{code}\nprinted:\n{printed}"


def test_shown_output_must_match():
    assert fits("a  1\n...\nc 3...", "a\t1\nb\t2\nc\t3.14\n")
    assert not fits("a 1\nc 3", "a 1\nb 2\nc 3") and not fits("a 1", "a 12")


def test_links_lead_somewhere():
    links = [page.parent / target for page in PAGES for target in LINK.findall(page.read_text())]
    assert links
    assert [link for link in links if not link.exists()] == []

"""What mkdocs.yml adds to the API pages, and the page of the commands' options."""

import subprocess
import sys
from typing import Any

import griffe


class FieldComments(griffe.Extension):
    """The source explains a field in a comment at the end of its line. Show that as its docstring."""

    def on_attribute_instance(self, *, attr: griffe.Attribute, **_: Any) -> None:
        comment = attr.source.rpartition("\n")[2].partition("  # ")[2]
        if comment and not attr.docstring and not comment.startswith(("type:", "noqa")):
            attr.docstring = griffe.Docstring(comment.replace("[", r"\["))  # or it would be taken for a link

    def on_class_instance(self, *, cls: griffe.Class, **_: Any) -> None:
        if cls.path.startswith("hmmadapters.emissions."):  # each family would repeat all of `Emissions`
            cls.bases = []


def on_page_markdown(markdown: str, *, page: Any, **_: Any) -> str:
    if page.file.src_uri != "reference/command-line.md":
        return markdown
    command = [sys.executable, "-m", "typer", "--app=app", "hmmadapters.cli", "utils", "docs", "--name", "hmmadapters"]
    options = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return markdown + options[options.index("\n## ") :]

"""Judge the whole output of a well-known program, from its own files. Each tool's module loads when it is used."""

from importlib import import_module
from typing import Any

from ...core.errors import InputError, check_choice
from ...formats.files import FilePath
from ..report import Report

TOOLS = ("hmmsearch", "chromhmm", "psmc")


def validate_output(
    tool: str, output: FilePath, *, data: FilePath, model: FilePath | None = None, **options: Any
) -> Report:
    """Judge what a program wrote.

    Args:
        tool: "hmmsearch", "chromhmm" or "psmc".
        output: a `--tblout` or `--domtblout` table; ChromHMM's segments, posteriors or their folder; a .psmc file.
        data: the FASTA that was searched; the binarized file or folder; the .psmcfa file.
        model: the profiles, or ChromHMM's model file. A .psmc file holds its own.
        options: for ChromHMM, `bin_size` if it is not 200.
    """
    check_choice("tool", tool := tool.lower(), TOOLS)
    if (model is None) != (tool == "psmc"):
        raise InputError("a .psmc file holds its own model" if model else f"give the model that {tool} was run with")
    if options and (tool != "chromhmm" or options.keys() != {"bin_size"}):
        raise InputError(f"{min(options)} does not go with {tool}")
    return import_module(f".{tool}", __name__).judge(output, *([] if model is None else [model]), data, **options)

"""Motif files. Each format's module has `parse(text)` and, if it can be written, `lines(entries)`."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from ...core.errors import InputError, InvalidFile
from ..files import FilePath, reading, writing
from . import jaspar, meme, meme_xml, native, transfac
from .entry import Entry

FORMATS = {"json": native, "jaspar": jaspar, "meme": meme, "transfac": transfac}
MAX_CHARACTERS = 1 << 29


def read_entries(path: FilePath) -> list[Entry]:
    """The format is told from the content. A motif without a name takes the file's."""
    with reading(path) as file:
        text = file.read(MAX_CHARACTERS + 1)
        if len(text) > MAX_CHARACTERS:
            raise InvalidFile(f"a motif file holds at most {MAX_CHARACTERS:,} characters")
        if not (entries := _format_of(text).parse(text)):
            raise InvalidFile("there is no motif in it")
        entries = [entry._replace(name=entry.name or name_after(path)) for entry in entries]
        _check_names(entries)
        return entries


def write_entries(entries: Sequence[Entry], path: FilePath | None, format: str | None = None) -> None:
    _check_names(entries)
    text = "".join(FORMATS[format_for(path, format)].lines(entries))  # whole, since a format may refuse any entry
    with writing(path) as file:
        file.write(text)


def format_for(path: FilePath | None, format: str | None) -> str:
    """The one asked for, or else the one among the name's extensions, or else JSON."""
    if format is None:
        extensions = [suffix[1:].lower().replace("pfm", "jaspar") for suffix in Path(path or "-").suffixes]
        return next((each for each in reversed(extensions) if each in FORMATS), "json")
    if format.lower() not in FORMATS:
        raise InputError(f"the format is one of {', '.join(FORMATS)}, not {format!r}")
    return format.lower()


def name_after(path: FilePath) -> str:
    stem = Path(re.sub(r"\.(b?gz|bz2|xz|zst)$", "", Path(path).name)).stem
    return "_".join(stem.split()) if stem.strip("- ") and stem.isprintable() else "motif"


def _format_of(text: str) -> ModuleType:
    if first := {"{": native, "<": meme_xml}.get(text.lstrip()[:1]):
        return first
    if re.search(r"^[ \t]*(MEME\sversion|letter-probability\smatrix)", text, re.MULTILINE):
        return meme
    return transfac if re.search(r"^[ \t]*P[0O]\s", text, re.MULTILINE) else jaspar


def _check_names(entries: Sequence[Entry]) -> None:
    for name, count in Counter(entry.name for entry in entries).most_common(1):
        if count > 1:
            raise InvalidFile(f"{count} motifs are named {name!r}, so their hits could not be told apart")

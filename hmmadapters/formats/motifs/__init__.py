"""Motif files: our own JSON, which holds any order and any background, and a module for each other format.

Biopython's readers (1.89) are not used, since they lose data in silence. They drop a JASPAR or TRANSFAC motif that is
cut short, let a TRANSFAC motif with no // overwrite the one before, and round MEME's probabilities to whole counts.
They read neither STREME's nor DREME's XML.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from io import StringIO
from pathlib import Path
from typing import Any

import msgspec

from ...core.errors import InputError, InvalidFile
from ..files import FilePath, reading, write_lines
from ..json_file import MAX_CHARACTERS, load_versioned
from . import jaspar, meme, transfac
from .entry import Entry

FORMAT, VERSION = "hmmadapters-motifs", 1


class _Motif(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    description: str = ""
    counts: list[Any] | None = None
    probabilities: list[Any] | None = None
    background: list[Any] | None = None
    decoys: list[Any] | None = None


def read_entries(path: FilePath) -> list[Entry]:
    """The format is told from the content. A motif without a name takes the file's."""
    with reading(path) as file:
        text = file.read(MAX_CHARACTERS + 1)
        if len(text) > MAX_CHARACTERS:
            raise InvalidFile(f"a motif file holds at most {MAX_CHARACTERS:,} characters")
        if not (entries := _parse(text)):
            raise InvalidFile("there is no motif in it")
        entries = [entry._replace(name=entry.name or name_after(path)) for entry in entries]
        _check_names(entries)
        return entries


def write_entries(entries: Sequence[Entry], path: FilePath | None, format: str | None = None) -> None:
    _check_names(entries)
    write_lines(path, list(_WRITERS[format_for(path, format)](entries)))  # whole, since a format may refuse any entry


def format_for(path: FilePath | None, format: str | None) -> str:
    """The one asked for, or else the one among the name's extensions, or else JSON."""
    if format is None:
        extensions = [suffix[1:].lower().replace("pfm", "jaspar") for suffix in Path(path or "-").suffixes]
        return next((each for each in reversed(extensions) if each in _WRITERS), "json")
    if format.lower() not in _WRITERS:
        raise InputError(f"the format is one of {', '.join(_WRITERS)}, not {format!r}")
    return format.lower()


def name_after(path: FilePath) -> str:
    stem = Path(re.sub(r"\.(b?gz|bz2|xz|zst)$", "", Path(path).name)).stem
    return "_".join(stem.split()) if stem.strip("- ") and stem.isprintable() else "motif"


def _parse(text: str) -> list[Entry]:
    if parse := {"{": _parse_json, "<": meme.parse_xml}.get(text.lstrip()[:1]):
        return parse(text)
    if re.search(r"^[ \t]*(MEME\sversion|letter-probability\smatrix)", text, re.MULTILINE):
        return meme.parse(text)
    return (transfac if re.search(r"^[ \t]*P[0O]\s", text, re.MULTILINE) else jaspar).parse(text)


def _check_names(entries: Sequence[Entry]) -> None:
    for name, count in Counter(entry.name for entry in entries).most_common(1):
        if count > 1:
            raise InvalidFile(f"{count} motifs are named {name!r}, so their hits could not be told apart")


def _parse_json(text: str) -> list[Entry]:
    content = load_versioned(StringIO(text), "motif file", FORMAT, VERSION)
    try:
        motifs = msgspec.convert(content.get("motifs"), list[_Motif])
    except msgspec.ValidationError as error:
        raise InvalidFile(f'in "motifs": {error}') from None
    for motif in motifs:
        if motif.counts is None and motif.probabilities is None:
            raise InvalidFile(f"motif {motif.name!r} needs counts or probabilities")
    return [Entry(**msgspec.structs.asdict(motif)) for motif in motifs]


def _json_lines(entries: Sequence[Entry]) -> Iterator[str]:
    def written(entry: Entry) -> str:
        fields = ((key, value) for key, value in entry._asdict().items() if value is not None)
        return ",\n  ".join(
            f'"{key}": {json.dumps(value, default=lambda array: array.tolist())}' for key, value in fields
        )

    yield f'{{"format": "{FORMAT}", "version": {VERSION}, "motifs": [\n'
    yield ",\n".join(f" {{{written(entry)}}}" for entry in entries)
    yield "\n]}\n"


_WRITERS = {"json": _json_lines, "jaspar": jaspar.lines, "meme": meme.lines, "transfac": transfac.lines}

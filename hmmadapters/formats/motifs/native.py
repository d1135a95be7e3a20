"""Our own motif files, in JSON. They hold any order, and any background."""

import json
from collections.abc import Iterator, Sequence
from io import StringIO
from typing import Any

import msgspec

from ...core.errors import InvalidFile
from ..json_file import load_versioned
from .entry import Entry

FORMAT, VERSION = "hmmadapters-motifs", 1


class _Motif(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    description: str = ""
    counts: list[Any] | None = None
    probabilities: list[Any] | None = None
    background: list[Any] | None = None
    decoys: list[Any] | None = None


def parse(text: str) -> list[Entry]:
    content = load_versioned(StringIO(text), "motif file", FORMAT, VERSION)
    try:
        motifs = msgspec.convert(content.get("motifs"), list[_Motif])
    except msgspec.ValidationError as error:
        raise InvalidFile(f'in "motifs": {error}') from None
    for motif in motifs:
        if motif.counts is None and motif.probabilities is None:
            raise InvalidFile(f"motif {motif.name!r} needs counts or probabilities")
    return [Entry(**msgspec.structs.asdict(motif)) for motif in motifs]


def lines(entries: Sequence[Entry]) -> Iterator[str]:
    def written(entry: Entry) -> str:
        fields = ((key, value) for key, value in entry._asdict().items() if value is not None)
        return ",\n  ".join(
            f'"{key}": {json.dumps(value, default=lambda array: array.tolist())}' for key, value in fields
        )

    yield f'{{"format": "{FORMAT}", "version": {VERSION}, "motifs": [\n'
    yield ",\n".join(f" {{{written(entry)}}}" for entry in entries)
    yield "\n]}\n"

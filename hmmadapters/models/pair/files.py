"""A pair HMM as JSON, and its alignments as text."""

import json
from collections.abc import Iterator
from typing import Literal

import msgspec

from ...core.alphabets import BUILT_IN, Alphabet
from ...core.errors import InvalidFile
from ...formats.alignments import Alignment, aligned_fasta_lines, distinct_names, stockholm_lines
from ...formats.bed import field_text
from ...formats.files import FilePath, reading, writing
from ...formats.json_file import load_versioned
from .alignment import PairAlignment
from .model import PairHMM

_FORMAT, _VERSION = "hmmadapters-pair-model", 1


class _Saved(msgspec.Struct, forbid_unknown_fields=True):
    format: str
    version: int
    alphabet: Literal["DNA", "RNA", "PROTEIN"] | list[str]
    delta: float
    epsilon: float
    tau: float
    eta: float
    background: list[float]
    match: list[list[float]]


def save(model: PairHMM, path: FilePath) -> None:
    fields = {"format": _FORMAT, "version": _VERSION, "alphabet": model.alphabet.name or model.alphabet.symbols}
    fields |= {name: getattr(model, name) for name in ("delta", "epsilon", "tau", "eta")}
    fields |= {"background": model.background.tolist(), "match": model.match.tolist()}
    with writing(path) as file:
        file.write("{" + ",\n ".join(f'"{name}": {json.dumps(value)}' for name, value in fields.items()) + "}\n")


def load(path: FilePath) -> PairHMM:
    with reading(path) as file:
        fields = load_versioned(file, "pair HMM file", _FORMAT, _VERSION)
        try:
            saved = msgspec.to_builtins(msgspec.convert(fields, _Saved))
        except msgspec.ValidationError as error:
            raise InvalidFile(str(error)) from None
        _, _, letters = (saved.pop(name) for name in ("format", "version", "alphabet"))
        return PairHMM(BUILT_IN[letters] if isinstance(letters, str) else Alphabet(letters), **saved)


def table_header(mode: str) -> str:
    ranges = "" if mode == "global" else "\tx_from\tx_to\ty_from\ty_to"
    return f"x\ty\tx_length\ty_length\tidentity\tlog_odds\tlog_probability\tcigar{ranges}\n"


def alignment_lines(alignment: PairAlignment, layout: str) -> Iterator[str]:
    """As "text", "tsv", "fasta" or "stockholm". Unless it is global, it says where it lies, counting from 1."""
    x, y, ranges = alignment.x_name, alignment.y_name, []
    if alignment.mode != "global":
        ranges = [(start + 1, end) for start, end in (alignment.x_range, alignment.y_range)]
    if layout == "tsv":
        numbers = f"{alignment.identity:.4f}\t{alignment.log_odds:.6f}\t{alignment.log_probability:.6f}"
        places = "".join(f"\t{first}\t{last}" for first, last in ranges)
        yield f"{field_text(x)}\t{field_text(y)}\t"
        yield f"{len(alignment.x)}\t{len(alignment.y)}\t{numbers}\t{alignment.cigar}{places}\n"
        return
    if ranges:
        x, y = (f"{name}/{first}-{last}" for name, (first, last) in zip((x, y), ranges, strict=True))
    if layout == "text":
        yield f"# {x} with {y}: log-odds {alignment.log_odds:.3f}, identity {alignment.identity:.1%}\n{alignment}\n\n"
    else:
        rows = Alignment(dict(zip(distinct_names([x, y]), alignment.rows, strict=True)))
        yield from aligned_fasta_lines(rows) if layout == "fasta" else stockholm_lines(rows)

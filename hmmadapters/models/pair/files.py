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

TABLE_HEADER = "x\ty\tx_length\ty_length\tidentity\tlog_odds\tlog_probability\tcigar\n"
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


def alignment_lines(alignment: PairAlignment, layout: str) -> Iterator[str]:
    """As "text", "tsv", "fasta" or "stockholm"."""
    x, y = alignment.x_name, alignment.y_name
    if layout == "text":
        yield f"# {x} with {y}: log-odds {alignment.log_odds:.3f}, identity {alignment.identity:.1%}\n{alignment}\n\n"
    elif layout == "tsv":
        numbers = f"{alignment.identity:.4f}\t{alignment.log_odds:.6f}\t{alignment.log_probability:.6f}"
        yield f"{field_text(x)}\t{field_text(y)}\t"
        yield f"{len(alignment.x)}\t{len(alignment.y)}\t{numbers}\t{alignment.cigar}\n"
    else:
        rows = Alignment(dict(zip(distinct_names([x, y]), alignment.rows, strict=True)))
        yield from aligned_fasta_lines(rows) if layout == "fasta" else stockholm_lines(rows)

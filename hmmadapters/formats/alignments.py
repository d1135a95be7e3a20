"""Multiple alignments: Stockholm, Clustal, aligned FASTA, A2M and A3M.

Biopython's readers (1.89) are not used, since they misread in silence. Bio.AlignIO joins two rows of one name, takes a
missing // for the end, and turns the dots of inserts into dashes. Bio.Align returns no alignment from a Stockholm file
that is cut short, and makes new rows of its second block. Neither reads A3M.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from statistics import median_low
from string import ascii_lowercase
from typing import Literal, TextIO, get_args

import numpy as np

from ..core.arrays import Floats, Integers, bounds_of
from ..core.errors import InputError, InvalidFile, InvalidSequence
from .fasta import fasta_lines, first_line, parse_fasta
from .files import FilePath, display_name, reading

FastaFormat = Literal["afa", "a2m", "a3m"]

GAPS = "-._~"
MAX_LETTERS = 1 << 31  # rows times columns
_A3M_ANNOTATIONS = ("ss_pred", "ss_conf", "ss_dssp", "sa_dssp", "aa_dssp")  # HH-suite writes these as records
_INSERTS = str.maketrans("", "", ascii_lowercase + ".")
_CLUSTAL_HEADERS = ("CLUSTAL", "MUSCLE", "PROBCONS", "MSAPROBS", "KALIGN", "BIOPYTHON")
_STOCKHOLM = re.compile(r"\ufeff?#\s*STOCKHOLM\b", re.IGNORECASE)  # joined files keep their byte-order marks
_NO_GAPS = str.maketrans("", "", GAPS)


@dataclass(frozen=True)
class Alignment:
    """Rows of equal length, by name, with their letters' case and their gap characters as written.

    Attributes:
        notes: about the whole alignment, by Stockholm's #=GF tag, such as "ID" for its name.
        column_notes: a character for each column, by #=GC tag, such as "RF" for the consensus columns.
        confidence: for some rows, a character for each column, as in Stockholm's #=GR PP lines.
        descriptions: for some rows, the rest of a FASTA header.
        has_nodes: the columns that "RF" marks are a profile's nodes, as in A2M, and not just a suggestion.
    """

    rows: Mapping[str, str]
    notes: Mapping[str, str] = field(default_factory=dict)
    column_notes: Mapping[str, str] = field(default_factory=dict)
    confidence: Mapping[str, str] = field(default_factory=dict)
    descriptions: Mapping[str, str] = field(default_factory=dict, compare=False)
    has_nodes: bool = field(default=False, compare=False)

    def __post_init__(self) -> None:
        if not any(self.rows.values()):
            raise InvalidSequence("the alignment has no sequences")
        usual = Counter(map(len, self.rows.values())).most_common(1)[0][0]
        like = next(name for name, row in self.rows.items() if len(row) == usual)
        for name, row in chain(self.rows.items(), self.column_notes.items(), self.confidence.items()):
            if len(row) != usual:
                raise InvalidSequence(
                    f"the alignment is ragged: {name!r} has {len(row)} columns, but {like!r} has {usual}; "
                    "are the sequences aligned?"
                )

    @property
    def width(self) -> int:
        return len(next(iter(self.rows.values())))

    def sequences(self) -> dict[str, str]:
        """The rows without their gaps."""
        return {name: row.translate(_NO_GAPS) for name, row in self.rows.items()}

    def __str__(self) -> str:
        return "".join(stockholm_lines(self))


def tenths(probabilities: Floats) -> Integers:
    """Stockholm's characters for posterior probabilities: a digit, or "*" from 0.95."""
    return np.frombuffer(b"0123456789*", np.uint8)[np.rint(probabilities.clip(0, 1) * 10).astype(np.intp)]


def distinct_names(names: Sequence[str]) -> list[str]:
    """Rows need names of their own, so a second "x" becomes "x_2"."""
    taken, copies, distinct = set(names), Counter[str](), []
    for name in names:
        copies[name] += 1
        if copies[name] > 1:
            while f"{name}_{copies[name]}" in taken:
                copies[name] += 1
            taken.add(name := f"{name}_{copies[name]}")
        distinct.append(name)
    return distinct


def from_a2m(names: Sequence[str], rows: Sequence[str], confidence: Sequence[str] | None = None) -> Alignment:
    """Pad rows of A2M, without its dots, to one length. `confidence` has a character for each of theirs.

    Each row has an upper-case letter or "-" for each node, and inserts in lower case. Inserts lean to the left, but
    for those before the first node.
    """
    letters, bounds = np.frombuffer("".join(rows).encode("ascii", "replace"), np.uint8), bounds_of(list(map(len, rows)))
    is_insert = (letters >= ord("a")) & (letters <= ord("z"))
    nodes = np.flatnonzero(~is_insert).reshape(len(rows), -1)
    n_inserted = np.diff(np.column_stack([bounds[:-1] - 1, nodes, bounds[1:]])) - 1  # before each node, and at the end
    widths = n_inserted.max(0)
    node_columns = (widths + 1).cumsum()[:-1] - 1
    if len(rows) * (width := int(widths.sum()) + len(node_columns)) > MAX_LETTERS:
        raise InvalidSequence(f"the alignment would have more than {MAX_LETTERS:,} letters; take fewer rows")
    # Each letter lies one column after the last, unless it is a node's or the first of its row.
    gaps = np.zeros(len(letters), np.int64)
    gaps[nodes[:, 1:]] = (widths - n_inserted)[:, 1:-1]
    gaps[bounds[:-1]] += widths[0] - n_inserted[:, 0] + np.append(0, widths[-1] - n_inserted[:-1, -1])
    places = (gaps + 1).cumsum() - 1

    def padded(characters: Integers) -> dict[str, str]:
        table = np.full((len(rows), width), ord("."), np.uint8)
        table.ravel()[places] = characters
        return {name: row.tobytes().decode() for name, row in zip(names, table, strict=True)}

    names, marks = distinct_names(names), np.full(width, ord("."), np.uint8)
    marks[node_columns] = ord("x")
    digits = padded(np.frombuffer("".join(confidence).encode(), np.uint8)) if confidence else {}
    return Alignment(padded(letters), {}, {"RF": marks.tobytes().decode()}, digits)


def read_alignments(path: FilePath, informat: FastaFormat | None = None) -> Iterator[Alignment]:
    """Each alignment of a file. Only Stockholm can hold several.

    Args:
        informat: whether lower case in FASTA marks inserts (A2M, A3M) or nothing (afa). It is only needed where the
            rows fit both, and the file's name does not say.
    """
    with reading(path) as text:
        first = first_line(text).lstrip()
        if _STOCKHOLM.match(first):
            yield from _stockholm(text)
        elif first.startswith((">", "#")):
            suffixes = (suffix[1:].lower() for suffix in Path(path).suffixes[::-1])
            by_name = next((each for each in suffixes if each in get_args(FastaFormat)), None)
            yield _fasta(text, first, informat or by_name)
        elif first.upper().startswith(_CLUSTAL_HEADERS) or "multiple sequence alignment" in first.lower():
            yield _clustal(text)
        else:
            raise _unknown_format(first)


def read_alignment(path: FilePath, informat: FastaFormat | None = None) -> Alignment:
    """The only alignment of a file."""
    first, *others = read_alignments(path, informat)
    if others:
        raise InvalidFile(f"{display_name(path)}: it has {len(others) + 1} alignments, where one is needed")
    return first


def _unknown_format(line: str) -> InvalidFile:
    return InvalidFile(f"this is not Stockholm, Clustal, aligned FASTA or A3M: it starts {line[:30].rstrip()!r}")


def _fasta(text: TextIO, first: str, informat: str | None) -> Alignment:
    """Aligned FASTA has rows of one length. A2M and A3M have rows of one length but for their inserts."""
    lines = chain([first], text)  # A3M may start with comments
    if not (header := next((line for line in lines if line.strip()[:1] not in ("", "#")), "")).lstrip().startswith(">"):
        raise _unknown_format(first)
    records = [(each.name, each.letters.decode(errors="replace")) for each in parse_fasta(text, header, unique=False)]
    annotations = {name: row for name, row in records if name in _A3M_ANNOTATIONS}
    names = distinct_names([name for name, _ in records if name not in annotations])
    rows = [row.rstrip("\0") for name, row in records if name not in annotations]  # MMseqs2 ends its files with a zero
    matched = [row.translate(_INSERTS) for row in rows]
    fits_afa = len(set(map(len, rows))) <= 1
    fits_a2m = len(set(map(len, matched))) == 1 and any(row.strip(GAPS) for row in matched)
    if informat in ("a2m", "a3m") and not fits_a2m and not fits_afa:
        name, row = next((name, row) for name, row in zip(names, matched, strict=True) if len(row) != len(matched[0]))
        raise InvalidFile(f"{name!r} has {len(row)} upper-case letters and '-', but {names[0]!r} has {len(matched[0])}")
    if informat is None and fits_a2m and fits_afa:
        if not _have_inserts_in_line(rows):
            raise InvalidFile(
                "lower case may mark inserts here, as in A2M, or mean nothing, as in aligned FASTA; "
                "end the file's name in .a2m or .afa, or give --informat"
            )
        informat = "afa"
    if informat == "afa" or not fits_a2m:
        return Alignment(dict(zip(names, rows, strict=True)), annotations)
    return replace(from_a2m(names, [row.replace(".", "") for row in rows]), notes=annotations, has_nodes=True)


def _have_inserts_in_line(rows: list[str]) -> bool:
    """Whether no column mixes lower case with matches, so that A2M and aligned FASTA mean the same."""
    letters = np.frombuffer("".join(rows).encode("ascii", "replace"), np.uint8).reshape(len(rows), -1)
    is_lower = (letters >= ord("a")) & (letters <= ord("z"))
    return not (is_lower.any(0) & ~(is_lower | (letters == ord("."))).all(0)).any()


class _Blocks:
    """Rows that come a block of columns at a time."""

    def __init__(self) -> None:
        self._pieces: dict[str, list[str]] = {}
        self._in_block: set[str] = set()

    def end_block(self) -> None:
        self._in_block.clear()

    def add(self, name: str, piece: str) -> None:
        if name in self._in_block:
            raise InvalidFile(f"{name!r} comes twice with no blank line between; do two rows share that name?")
        self._in_block.add(name)
        self._pieces.setdefault(name, []).append(piece)

    def joined(self) -> dict[str, str]:
        usual = median_low([len(pieces) for pieces in self._pieces.values()] or [0])
        for name, pieces in self._pieces.items():
            if len(pieces) > usual:
                raise InvalidFile(f"{name!r} has {len(pieces)} lines, and others {usual}; do two rows share that name?")
        return {name: "".join(pieces) for name, pieces in self._pieces.items()}


def _stockholm(lines: Iterable[str]) -> Iterator[Alignment]:
    rows, columns, confidence, is_open = _Blocks(), _Blocks(), _Blocks(), True
    notes: dict[str, str] = {}
    for line in lines:
        match line.split():
            case _ if _STOCKHOLM.match(line.lstrip()):
                if is_open:
                    raise InvalidFile("an alignment starts before the last one has ended with //")
                is_open = True
            case []:
                for each in (rows, columns, confidence):
                    each.end_block()
            case ["//"]:
                yield Alignment(rows.joined(), notes, columns.joined(), confidence.joined())
                rows, columns, confidence, notes, is_open = _Blocks(), _Blocks(), _Blocks(), {}, False
            case ["#=GF", tag, *text]:
                notes[tag] = " ".join([notes[tag], *text] if tag in notes else text)
            case ["#=GC", tag, piece]:
                columns.add(tag, piece)
            case ["#=GR", name, "PP", piece]:
                confidence.add(name, piece)
            case [name, *pieces] if not name.startswith("#"):
                if not pieces:
                    raise InvalidFile(f"the line {name[:30]!r} needs a name and then its letters")
                rows.add(name, "".join(pieces))
                is_open = True
    if is_open:
        raise InvalidFile("the alignment has no // at its end, so the file is truncated")


def _clustal(lines: Iterable[str]) -> Alignment:
    rows = _Blocks()
    for line in lines:
        if "".join(line.split()).strip("*:."):  # not the line that marks conserved columns
            name, *pieces = line.split()
            rows.add(name, "".join(piece for piece in pieces if not piece.isdigit()))
        else:
            rows.end_block()
    return Alignment(rows.joined())


def stockholm_lines(alignment: Alignment) -> Iterator[str]:
    labelled = []
    for name, row in alignment.rows.items():
        if name.split() != [name] or name.startswith(("#", "//")):
            raise InputError(f"Stockholm cannot hold a row named {name!r}")
        labelled.append((name, row))
        if name in alignment.confidence:
            labelled.append((f"#=GR {name} PP", alignment.confidence[name]))
    labelled += [(f"#=GC {tag}", row) for tag, row in alignment.column_notes.items()]
    margin = max(len(label) for label, _ in labelled)
    yield "# STOCKHOLM 1.0\n"
    yield from (f"#=GF {tag} {' '.join(text.split())}\n" for tag, text in alignment.notes.items())
    yield from (f"#=GS {name} DE {' '.join(text.split())}\n" for name, text in alignment.descriptions.items() if text)
    yield "\n"
    yield from (f"{label:<{margin}} {row}\n" for label, row in labelled)
    yield "//\n"


def aligned_fasta_lines(alignment: Alignment) -> Iterator[str]:
    for name, row in alignment.rows.items():
        yield from fasta_lines(" ".join([name, *alignment.descriptions.get(name, "").split()]), row)

"""Multiple alignments: Stockholm, aligned FASTA and Clustal, told apart by their first line."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from statistics import median_low

from ..core.errors import InputError, InvalidFile, InvalidSequence
from .fasta import entries_of, fasta_lines, first_line
from .files import FilePath, display_name, reading

GAPS = "-._~"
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
    """

    rows: Mapping[str, str]
    notes: Mapping[str, str] = field(default_factory=dict)
    column_notes: Mapping[str, str] = field(default_factory=dict)
    confidence: Mapping[str, str] = field(default_factory=dict)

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


def read_alignments(path: FilePath) -> Iterator[Alignment]:
    """Each alignment of a file. Only Stockholm can hold several."""
    with reading(path) as text:
        first = first_line(text).lstrip()
        if first.startswith(">"):
            yield Alignment({name: letters.decode() for name, letters in entries_of(text, first)})
        elif _STOCKHOLM.match(first):
            yield from _stockholm(text)
        elif first.upper().startswith(_CLUSTAL_HEADERS) or "multiple sequence alignment" in first.lower():
            yield _clustal(text)
        else:
            raise InvalidFile(f"this is not Stockholm, aligned FASTA or Clustal: it starts {first[:30].rstrip()!r}")


def read_alignment(path: FilePath) -> Alignment:
    """The only alignment of a file."""
    first, *others = read_alignments(path)
    if others:
        raise InvalidFile(f"{display_name(path)}: it has {len(others) + 1} alignments, where one is needed")
    return first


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
    """Biopython's reader takes a repeated name for a further block, and a missing // for the end."""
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
    yield "\n"
    yield from (f"{label:<{margin}} {row}\n" for label, row in labelled)
    yield "//\n"


def aligned_fasta_lines(alignment: Alignment) -> Iterator[str]:
    for name, row in alignment.rows.items():
        yield from fasta_lines(name, row)

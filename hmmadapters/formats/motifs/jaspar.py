"""JASPAR's count matrices, and the other plain ones: HOMER's, HOCOMOCO's and CIS-BP's.

A matrix has a row for each base or a row for each position, with or without labels and a '>' header.
"""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InvalidFile
from .entry import Entry, as_counts, base_order, counts_of, numbered_lines, numbers

_BASE_ROW = re.compile(r"([A-Za-z](?=[\s\[:|])|(?=\[))[\s\[:|]*(.*)")
_COLUMN_HEADING = re.compile(r"(pos\S* )?((?:[a-z] ){3}[a-z])", re.IGNORECASE)
_HOMER_HEADER = re.compile(r"([ACGTUMRWSYKVHDBN]+) (.+?) -?\d[\d.]*(?: .*)?")  # consensus, name and threshold
_CISBP_FIELD = re.compile(r"(TF Name|TF|Gene|Motif|Family|Species)(?: (.*))?")
_SAME_TOTAL = 0.05  # how far the positions of one matrix may differ in their number of sites


@dataclass
class _Matrix:
    line_number: int
    name: str = ""
    description: str = ""
    rows: list[list[float]] = field(default_factory=list)
    letters: list[str] = field(default_factory=list)  # of the rows or of the columns
    by_position: bool | None = None  # whether a row is a position, if that is known
    is_numbered: bool = False  # each row starts with its position


def parse(text: str) -> list[Entry]:
    matrices = _matrices(text)
    if empty := [each for each in matrices if each.is_numbered and not each.rows]:  # CIS-BP lists those it cannot share
        warnings.warn(
            f"left out {len(empty):,} motifs that have no rows, from line {empty[0].line_number}", stacklevel=2
        )
        matrices = [each for each in matrices if each.rows or not each.is_numbered]
    layouts = [layout for layout in map(_layout, matrices) if layout is not None]
    entries: list[Entry] = []
    numbered: dict[tuple[str, bytes], int] = {}
    for matrix in matrices:
        counts = as_counts(_by_position(matrix, layouts[0] if layouts else None))
        entry = Entry(matrix.name, matrix.description, counts)
        index = (
            numbered.setdefault((entry.name, counts.tobytes()), len(entries)) if matrix.is_numbered else len(entries)
        )
        if index < len(entries):  # CIS-BP repeats a motif for each factor that has it
            entries[index] = entry._replace(description=f"{entries[index].description},{entry.description}")
        else:
            entries.append(entry)
    return entries


def _matrices(text: str) -> list[_Matrix]:
    matrices: list[_Matrix] = []
    for number, line in numbered_lines(text):
        cisbp, heading = _CISBP_FIELD.fullmatch(line), _COLUMN_HEADING.fullmatch(line)
        if not matrices or line[0] == ">" or ((cisbp or heading) and (matrices[-1].rows or matrices[-1].letters)):
            matrices.append(_Matrix(number))
        matrix = matrices[-1]
        if line[0] == ">":
            _read_header(line[1:].strip(), matrix)
        elif cisbp:
            key, value = cisbp[1], "_".join((cisbp[2] or "").split())
            matrix.name = value if key == "Motif" or (key == "Gene" and not matrix.name) else matrix.name
            matrix.description = value if key == "TF Name" else matrix.description
        elif heading:
            matrix.letters, matrix.by_position, matrix.is_numbered = heading[2].split(), True, bool(heading[1])
        else:
            _read_row(line, number, matrix)
    return matrices


def _read_header(header: str, matrix: _Matrix) -> None:
    if homer := _HOMER_HEADER.fullmatch(header):
        matrix.name, matrix.description = homer[2].replace(" ", "_"), homer[1]
        matrix.by_position = True
    else:
        matrix.name, _, matrix.description = header.partition(" ")


def _read_row(line: str, number: int, matrix: _Matrix) -> None:
    if labelled := _BASE_ROW.fullmatch(line):
        matrix.letters += labelled[1]
        matrix.by_position, line = False, labelled[2].replace("]", " ")
    row = numbers(line.split(), number, 4 + matrix.is_numbered if matrix.by_position else None)
    if matrix.is_numbered and row.pop(0) - len(matrix.rows) not in (0, 1):
        raise InvalidFile(f"line {number} should be position {len(matrix.rows) + 1}, not {line.split()[0]}")
    matrix.rows.append(row)


def _layout(matrix: _Matrix) -> bool | None:
    """Whether a row is a position; None for four bare rows of four, whose shape does not tell."""
    if matrix.by_position is not None:
        return matrix.by_position
    has_four_columns = all(len(row) == 4 for row in matrix.rows)
    return None if has_four_columns and len(matrix.rows) == 4 else has_four_columns


def _by_position(matrix: _Matrix, file_layout: bool | None) -> Floats:
    """As (positions, 4). All the unlabelled matrices of a file lie the same way."""
    place, lengths = f"the matrix from line {matrix.line_number}", [len(row) for row in matrix.rows]
    by_position = file_layout if matrix.by_position is None else matrix.by_position
    if by_position is None:
        by_position = _layout_by_totals(np.array(matrix.rows), place)
    if len(set(lengths)) != 1 or (lengths[0] if by_position else len(lengths)) != 4:
        raise InvalidFile(
            f"{place} needs four {'columns' if by_position else 'rows'} of one length, for A, C, G and T; "
            f"it has {len(lengths)} rows, of lengths {lengths[:8]}"
        )
    values = np.array(matrix.rows) if by_position else np.array(matrix.rows).T
    return values[:, base_order(matrix.letters, matrix.line_number)] if matrix.letters else values


def _layout_by_totals(square: Floats, place: str) -> bool:
    """Every position has the same number of sites, so only one way of reading a square may be possible."""
    rows_agree, columns_agree = (
        np.ptp(totals) <= _SAME_TOTAL * totals.max() for totals in (square.sum(1), square.sum(0))
    )
    if rows_agree == columns_agree and not np.array_equal(square, square.T):
        raise InvalidFile(
            f"{place} is 4 by 4, and its rows could be bases or positions; "
            "start each row with its base, or put a line 'A C G T' above the columns"
        )
    return bool(rows_agree)


def lines(entries: Sequence[Entry]) -> Iterator[str]:
    for entry in entries:
        yield f">{entry.name}\t{entry.description or entry.name}\n"
        for letter, row in zip("ACGT", counts_of(entry, "JASPAR").T, strict=True):
            yield f"{letter}  [ {' '.join(f'{count:6.10g}' for count in row)} ]\n"

"""Tables of observations: a row for each position, and optionally a column that names its sequence."""

import csv
from collections.abc import Container, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Integers, run_bounds
from ..core.errors import InvalidFile
from .table_columns import read_columns
from .table_layout import Layout, layout_of

ONLY_NAME = "sequence"  # of the sequence of a table that names none
NAME_HEADINGS = ("sequence", "sequence_id", "seq", "seq_id", "record", "name", "id", "chrom", "chr", "chromosome")
COUNTER_HEADINGS = ("", "position", "pos", "index", "time", "t")
_HEAD_LINES = 200


def sequences_of(
    lines: Iterator[str], n_features: int | None, symbols: Container[str] | None, wanted: Sequence[str] | None
) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each sequence's name and (positions, features) values: floats or, given `symbols`, text."""
    head = list(islice(lines, _HEAD_LINES))
    try:
        layout = layout_of(head, n_features, symbols)
    except csv.Error as error:
        raise InvalidFile(f"this is neither FASTA nor a table: {error}") from None
    features, naming = _roles(layout, wanted)
    numeric = dict.fromkeys(naming, False) | dict.fromkeys(features, symbols is None)
    columns = read_columns(chain(head[layout.first_row :], lines), layout, numeric)
    names, bounds = _runs(layout, {column: columns[column] for column in naming}, len(columns[features[0]]))
    if wanted is None and len(features) != n_features:
        features = [each for each in features if not _is_padding(layout, each, columns[each], bounds)] or features
    if n_features not in (None, len(features)):
        raise InvalidFile(
            f"the model reads {n_features} value{'s' * (n_features != 1)} a position, but the table has "
            f"{len(features)}, in column{'s' * (len(features) > 1)} {', '.join(map(layout.describe, features[:12]))}"
            + "; choose with --column"
            * (len(features) > (n_features or 0))
        )
    values = np.stack([columns[each] for each in features], 1)
    for name, (start, end) in zip(names, pairwise(bounds.tolist()), strict=True):
        yield name, values[start:end]


def _roles(layout: Layout, wanted: Sequence[str] | None) -> tuple[list[int], list[int]]:
    """The columns of values, and those that could name sequences."""
    columns = range(len(layout.headings))
    headed = [each for each in columns if (layout.headings[each] or "").lower() in NAME_HEADINGS and len(columns) > 1]
    if wanted is None:
        features = [each for each in columns if layout.holds_values[each] and each not in headed]
    else:
        features = [_find(layout, each) for each in wanted]
    if not features:
        raise InvalidFile("no column holds values; choose one with --column")
    # A column of text that comes after the values, such as their labels, is no name.
    leading = [each for each in range(min(features)) if not layout.holds_values[each]]
    return features, [each for each in headed if each not in features] or leading


def _find(layout: Layout, column: str) -> int:
    if layout.headings.count(column) == 1:
        return layout.headings.index(column)
    if column in map(str, range(1, len(layout.headings) + 1)):
        return int(column) - 1
    present = ", ".join(map(layout.describe, range(min(len(layout.headings), 30))))
    raise InvalidFile(f"there is no one column {column!r}; the table has {present}")


def _runs(layout: Layout, naming: dict[int, NDArray[Any]], n_rows: int) -> tuple[list[str], Integers]:
    """The sequences' names and bounds. A column that never repeats a value labels rows, not sequences."""
    naming = {column: cells for column, cells in naming.items() if n_rows == 1 or len(set(cells)) < n_rows}
    if not naming:
        return [ONLY_NAME], np.array([0, n_rows])
    if len(naming) > 1:
        either = " or ".join(map(layout.describe, naming))
        raise InvalidFile(f"column {either} could name the sequences; let only one have a heading such as 'sequence'")
    [(column, cells)] = naming.items()
    bounds = run_bounds(cells)
    if cells[-1].lower() in ("total", "totals", "sum") and bounds[-2] == n_rows - 1:
        raise InvalidFile(f"the last row, {cells[-1]!r}, looks like a sum and not a sequence; delete or rename it")
    names, seen = cells[bounds[:-1]].tolist(), set()
    for name in names:
        if not name or name in seen:
            fault = f"the rows of {name!r} are not together" if name else "a row has no name"
            raise InvalidFile(f"column {layout.describe(column)} names the sequences, but {fault}")
        seen.add(name)
    return names, bounds


def _is_padding(layout: Layout, column: int, values: NDArray[Any], bounds: Integers) -> bool:
    """Whether a column is a spreadsheet's empty one, or only counts rows or time."""
    heading = layout.headings[column]
    if values.dtype == object:
        return heading == "" or not any(values)
    if not heading and np.isnan(values).all():
        return True
    rises = np.delete(np.diff(values) > 0, bounds[1:-1] - 1)
    return heading is not None and heading.lower() in COUNTER_HEADINGS and bool(rises.all())

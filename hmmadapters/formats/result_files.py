"""Write paths, posteriors and sampled sequences, a block of positions at a time."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, TextIO, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, runs
from .bed import bed_lines, field_text

CERTAIN = 10_000  # posteriors are kept as whole numbers out of this: two bytes each, and four decimals
_BLOCK_CELLS = 1 << 16

Columns: TypeAlias = Sequence[Sequence[str]] | None


class SegmentWriter:
    """BED for paths laid end to end. Path i is of the record `records[i]`; any `columns[i]` follow the standard six."""

    def __init__(self, file: TextIO, labels: Sequence[str]) -> None:
        self.file, self.labels = file, np.array(labels, object)

    def write(self, records: Sequence[str], track: Integers, bounds: Integers, columns: Columns = None) -> None:
        """Runs of one label. `track` holds the index of a label for each position."""
        self._write(records, ((rows, np.empty((len(rows), 0))) for rows in runs(track, bounds, _BLOCK_CELLS)), columns)

    def write_scored(self, records: Sequence[str], rows: Integers, numbers: Floats, columns: Columns = None) -> None:
        """Rows from `runs`, scored by the first of their probabilities. All of those come last."""
        self._write(records, [(rows, numbers)], columns)

    def _write(self, records: Sequence[str], blocks: Iterable[tuple[Integers, Floats]], columns: Columns) -> None:
        names, texts = np.array(records, object), np.array(columns or [[]], object).T
        for rows, numbers in blocks:
            paths, starts, ends, labels = rows.T
            extra = [*(("%s", each[paths]) for each in texts), *(("%.4g", each) for each in numbers.T)]
            scores, strand = (numbers[:, 0] if numbers.size else 0, ".") if extra else (None, None)
            self.file.writelines(bed_lines(names[paths], starts, ends, self.labels[labels], scores, strand, extra))


def write_header(file: TextIO, headings: Sequence[str]) -> None:
    csv.writer(file, delimiter="\t", lineterminator="\n").writerow(map(field_text, headings))


class PosteriorWriter:
    """A table of sequence, position from 0, and a column for each label."""

    def __init__(self, file: TextIO, labels: Sequence[str]) -> None:
        self.file = file
        self.texts = np.array([f"\t{level / CERTAIN:.4f}" for level in range(CERTAIN + 1)])
        write_header(file, ["sequence", "position", *labels])

    def write(self, records: Sequence[str], levels: NDArray[np.uint16], bounds: Integers) -> None:
        """`levels` is (positions, labels), for records laid end to end."""
        records = list(map(field_text, records))
        for block in _blocks(*levels.shape):
            cells, positions = self.texts[levels[block]], np.arange(block.start, block.stop)
            owners = bounds.searchsorted(positions, "right") - 1
            texts = cells.view(f"U{cells[0].nbytes // 4}").ravel().tolist()
            rows = zip(owners.tolist(), (positions - bounds[owners]).tolist(), texts, strict=True)
            self.file.write("".join([f"{records[owner]}\t{at}{text}\n" for owner, at, text in rows]))


def write_columns(file: TextIO, record: str | None, columns: Sequence[Any]) -> None:
    """Rows of a table, with every digit, after the name of any record. What is missing is NA."""
    writer = csv.writer(file, delimiter="\t", lineterminator="\n")
    for block in _blocks(len(columns[0]), len(columns)):
        cells = [_cells(np.asarray(each[block])) for each in columns]
        writer.writerows(zip(*([] if record is None else [repeat(field_text(record))]), *cells, strict=False))


def write_frame(file: TextIO, frame: Any) -> None:
    write_header(file, [frame.index.name or "", *frame.columns])
    write_columns(file, None, [frame.index, *(frame[name].to_numpy() for name in frame.columns)])


def _cells(values: NDArray[Any]) -> list[Any]:
    if values.dtype.kind in "iuf" and np.isfinite(values).all():  # the same digits as repr, several times as fast
        return msgspec.json.encode(values.tolist())[1:-1].decode().split(",")
    return [
        field_text(each) if isinstance(each, str) else "NA" if each is None or each != each else each
        for each in values.tolist()
    ]


def _blocks(length: int, width: int) -> Iterator[slice]:
    step = max(_BLOCK_CELLS // width, 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))

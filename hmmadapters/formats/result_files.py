"""Write paths, posteriors and sampled sequences, a block of positions at a time."""

import csv
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, TextIO, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, runs
from .bed import Interval, bed_line, field_text

CERTAIN = 10_000  # posteriors are kept as whole numbers out of this: two bytes each, and four decimals
_BLOCK_CELLS = 1 << 16

Columns: TypeAlias = Sequence[Sequence[str]] | None


class SegmentWriter:
    """BED for paths laid end to end. Path i is of the record `records[i]`; any `columns[i]` follow the standard six."""

    def __init__(self, file: TextIO, labels: Sequence[str]) -> None:
        self.file, self.labels = file, [field_text(label) for label in labels]

    def write(self, records: Sequence[str], track: Integers, bounds: Integers, columns: Columns = None) -> None:
        """Runs of one label. `track` holds the index of a label for each position."""
        records, labels = list(map(field_text, records)), self.labels
        tails = ["\t0\t.\t" + "\t".join(each) for each in columns] if columns else [""] * len(records)
        for rows in runs(track, bounds, _BLOCK_CELLS):
            lines = [
                f"{records[path]}\t{start}\t{end}\t{labels[lane]}{tails[path]}\n"
                for path, start, end, lane in zip(*rows.T.tolist(), strict=True)
            ]
            self.file.write("".join(lines))

    def write_scored(self, records: Sequence[str], rows: Integers, numbers: Floats, columns: Columns = None) -> None:
        """Rows from `runs`, scored by the first of their probabilities. All of those come last."""
        for block in _blocks(*numbers.shape):
            for (path, start, end, lane), row in zip(rows[block].tolist(), numbers[block].tolist(), strict=True):
                extra = [*(columns[path] if columns else ()), *(f"{each:.4g}" for each in row)]
                self.file.write(bed_line(Interval(records[path], start, end), self.labels[lane], row[0], extra=extra))


def write_header(file: TextIO, headings: Sequence[str]) -> None:
    csv.writer(file, delimiter="\t", lineterminator="\n").writerow(headings)


class PosteriorWriter:
    """A table of sequence, position from 0, and a column for each label."""

    def __init__(self, file: TextIO, labels: Sequence[str]) -> None:
        self.file = file
        self.texts = np.array([f"\t{level / CERTAIN:.4f}" for level in range(CERTAIN + 1)])
        write_header(file, ["sequence", "position", *map(field_text, labels)])

    def write(self, records: Sequence[str], levels: NDArray[np.uint16], bounds: Integers) -> None:
        """`levels` is (positions, labels), for records laid end to end."""
        records = list(map(field_text, records))
        for block in _blocks(*levels.shape):
            cells, positions = self.texts[levels[block]], np.arange(block.start, block.stop)
            owners = bounds.searchsorted(positions, "right") - 1
            texts = cells.view(f"U{cells[0].nbytes // 4}").ravel().tolist()
            rows = zip(owners.tolist(), (positions - bounds[owners]).tolist(), texts, strict=True)
            self.file.write("".join([f"{records[owner]}\t{at}{text}\n" for owner, at, text in rows]))


def write_values(file: TextIO, record: str, values: NDArray[Any]) -> None:
    """Rows of a table of data, with every digit."""
    values = values.reshape(len(values), -1)
    for block in _blocks(*values.shape):
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(zip(repeat(record), *values[block].T.tolist()))


def _blocks(length: int, width: int) -> Iterator[slice]:
    step = max(_BLOCK_CELLS // width, 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))

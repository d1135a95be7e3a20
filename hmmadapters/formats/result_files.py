"""Write paths, posteriors and sampled sequences, a block of positions at a time."""

import csv
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, run_bounds
from .bed import Interval, bed_line, field_text

CERTAIN = 10_000  # posteriors are kept as whole numbers out of this: two bytes each, and four decimals
_BLOCK_CELLS = 1 << 16


def write_segments(
    file: TextIO, record: str, track: Integers, labels: Sequence[str], extra: Sequence[str] = ()
) -> None:
    """Runs of one label as BED. `track` holds the index of a label for each position.

    Any `extra` columns come after the six standard ones.
    """
    tail = "\t".join(["", "0", ".", *extra]) if extra else ""
    record, start = field_text(record), 0
    for block in _blocks(len(track), 1):
        ends = block.start + run_bounds(track[block.start : block.stop + 1])[1:]
        if ends := ends[ends <= block.stop].tolist():
            lanes = track[np.subtract(ends, 1)].tolist()
            names = {lane: field_text(labels[lane]) + tail for lane in set(lanes)}
            rows = zip([start, *ends], ends, lanes, strict=False)
            file.write("".join([f"{record}\t{first}\t{end}\t{names[lane]}\n" for first, end, lane in rows]))
            start = ends[-1]


def write_segment_posteriors(
    file: TextIO, record: str, segments: Integers, labels: Sequence[str], numbers: Floats, extra: Sequence[str] = ()
) -> None:
    """Rows of (start, end, index of a label) as BED, scored by the first of their probabilities. All come last."""
    for block in _blocks(*numbers.shape):
        for (start, end, lane), row in zip(segments[block].tolist(), numbers[block].tolist(), strict=True):
            columns = [*extra, *(f"{each:.4g}" for each in row)]
            file.write(bed_line(Interval(record, start, end), labels[lane], row[0], extra=columns))


def write_header(file: TextIO, headings: Sequence[str]) -> None:
    csv.writer(file, delimiter="\t", lineterminator="\n").writerow(headings)


class PosteriorWriter:
    """A table of sequence, position from 0, and a column for each label."""

    def __init__(self, file: TextIO, labels: Sequence[str]) -> None:
        self.file = file
        self.texts = np.array([f"\t{level / CERTAIN:.4f}" for level in range(CERTAIN + 1)])
        write_header(file, ["sequence", "position", *map(field_text, labels)])

    def write(self, record: str, levels: NDArray[np.uint16]) -> None:
        """`levels` is (positions, labels)."""
        record = field_text(record)
        for block in _blocks(*levels.shape):
            cells = self.texts[levels[block]]
            rows = cells.view(f"U{cells[0].nbytes // 4}").ravel().tolist()
            self.file.write("".join([f"{record}\t{at}{row}\n" for at, row in enumerate(rows, block.start)]))


def write_values(file: TextIO, record: str, values: NDArray[Any]) -> None:
    """Rows of a table of data, with every digit."""
    values = values.reshape(len(values), -1)
    for block in _blocks(*values.shape):
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(zip(repeat(record), *values[block].T.tolist()))


def _blocks(length: int, width: int) -> Iterator[slice]:
    step = max(_BLOCK_CELLS // width, 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))

"""Known labels of some sequences, from BED. Its name column holds a label or a state."""

from collections.abc import Mapping, Sequence

from ..core.errors import InvalidFile, located
from ..spec.results import Segment
from .bed import _named_intervals, field_text
from .files import FilePath, display_name


def read_labels(path: FilePath, lengths: Mapping[str, int], known: Sequence[str] = ()) -> list[list[Segment]]:
    """The segments of each sequence, in the order of `lengths`. Labels written from `known` are read back as those."""
    records = {field_text(name): name for name in lengths} | {name: name for name in lengths}
    labels = {field_text(name): name for name in known} | {name: name for name in known}
    segments: dict[str, list[Segment]] = {name: [] for name in lengths}
    rows = list(_named_intervals(path))
    with located(display_name(path)):
        if not rows:
            raise InvalidFile("it has no intervals")
        for (record, start, end), label in rows:
            if record not in records:
                raise InvalidFile(f"the data have no sequence {record!r}; their first is {next(iter(lengths))!r}")
            if not label:
                raise InvalidFile(f"{record!r} {start}-{end} has no label, which goes in the fourth column")
            segments[records[record]].append(Segment(labels.get(label, label), start, end))
    return list(segments.values())

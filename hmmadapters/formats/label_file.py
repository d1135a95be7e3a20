"""Known labels of some sequences, from BED. Its name column holds a label or a state."""

from collections.abc import Iterable, Sequence

from ..core.errors import InvalidFile
from ..spec.results import Segment
from .bed import field_text
from .files import FilePath, display_name
from .intervals import intervals_by_record


def read_labels(path: FilePath, names: Iterable[str], known: Sequence[str] = ()) -> list[list[Segment]]:
    """The segments of each named sequence. Labels that we wrote from `known` are read back as those."""
    labels = {field_text(name): name for name in known} | {name: name for name in known}
    found = intervals_by_record(path, dict.fromkeys(names)).values()
    if not any(found):
        raise InvalidFile(f"{display_name(path)}: it has no intervals")
    for record, start, end, _ in (row for rows in found for row in rows if not row.name):
        raise InvalidFile(f"{display_name(path)}: {record!r} {start}-{end} has no label in the fourth column")
    return [[Segment(labels.get(row.name, row.name), row.start, row.end) for row in rows] for rows in found]

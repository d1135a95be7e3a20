"""A frozen set of problems with their answers, for testing a decoder without Python."""

import shutil
from importlib import resources

from ..formats.files import FilePath, reading, writing


def export_vectors(path: FilePath) -> None:
    """Write them as JSON lines, in the form that docs/reference/fuzz-protocol.md describes."""
    with (
        resources.as_file(resources.files(__package__) / "vectors.jsonl.xz") as frozen,
        reading(frozen) as source,
        writing(path) as output,
    ):
        shutil.copyfileobj(source, output)

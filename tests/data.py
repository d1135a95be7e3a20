"""Where tests find the reference data, which is not part of the repository."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data")


def data_file(name: str) -> Path:
    """A file of the reference data. Without it, the calling test is skipped."""
    if not (path := DATA / name).exists():
        pytest.skip(f"{path} is missing; set HMMADAPTERS_DATA to the folder of reference data")
    return path

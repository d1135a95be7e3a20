"""Make the default membrane model from membrane/train.3line.gz in the folder that HMMADAPTERS_DATA names."""

import os
from pathlib import Path

from hmmadapters.models import membrane
from hmmadapters.models.membrane.files import DEFAULT_FILE

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data") / "membrane"

if __name__ == "__main__":
    membrane.save(membrane.train(DATA / "train.3line.gz"), DEFAULT_FILE)

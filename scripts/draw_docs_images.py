"""Redraw docs/images/ by running the examples of the pages that show them, so that the two agree.

cpg.png needs the reference data, in the folder that HMMADAPTERS_DATA names.
"""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parent.parent / "docs"
DATA = Path(os.environ.get("HMMADAPTERS_DATA") or DOCS.parents[1] / "shared/data").resolve()
CHROMOSOME = DATA / "cpg/human_test.fa.gz"


def main() -> None:
    (DOCS / "images").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for page in [DOCS / "guides/plots.md", *DOCS.glob("tutorials/*.md")]:
            examples = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
            exec(compile("".join(examples), page, "exec"), {})
        if CHROMOSOME.exists():
            command = [sys.executable, "-m", "hmmadapters", "cpg", CHROMOSOME, "-o", os.devnull, "--plot", "cpg.png"]
            subprocess.run(command, check=True)
        else:
            print(f"kept cpg.png: {CHROMOSOME} is missing")
        for picture in Path().glob("*.png"):
            Image.open(picture).convert("RGB").quantize(128).save(DOCS / "images" / picture.name, optimize=True)


if __name__ == "__main__":
    main()

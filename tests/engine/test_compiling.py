"""The disk cache, seen from fresh processes on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import hmmadapters

PROGRAM = """
import numpy as np
from hmmadapters.engine.compiling import announce_compilation
from hmmadapters.engine.kernels.numbers import Scaled
from hmmadapters.engine.numbers import Source

with announce_compilation(lambda: print("compiling")):
    numbers = Source.of_logs(np.zeros((1, 2))).numbers(Scaled, 2, False).numbers
print(numbers[0, 0])
"""


def test_kernels_load_from_disk_until_a_helper_in_another_file_changes(tmp_path):
    package = tmp_path / "hmmadapters"
    shutil.copytree(Path(hmmadapters.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run():
        return subprocess.check_output(
            [sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, text=True
        ).split()

    assert run() == ["compiling", "1.0"]
    assert run() == ["1.0"]
    helper = package / "engine/simd/elementary.py"
    helper.write_text(helper.read_text().replace("_LEAST_LOG, total *", "_LEAST_LOG, 2.0 * total *"))
    assert run() == ["compiling", "2.0"]


VERBS = """
import hmmadapters as ha
from hmmadapters.engine.compiling import announce_compilation

coin = ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], ha.GaussianEmissions([0, 2], [1, 1]))
with announce_compilation(lambda: print("compiling")):
    print(round(ha.log_likelihood(coin, [[0.0] * 100] * 100)[0], 6))
"""


def test_processes_that_start_together_fill_a_cache_that_later_ones_use(tmp_path):
    """The package's folders are made unusable for a cache, as those of a read-only install are."""
    package = tmp_path / "hmmadapters"
    shutil.copytree(Path(hmmadapters.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()  # permissions would not stop root
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path)}
    environment.pop("NUMBA_CACHE_DIR", None)

    def start():
        return subprocess.Popen(
            [sys.executable, "-c", VERBS], cwd=tmp_path, env=environment, text=True, stdout=subprocess.PIPE
        )

    first, second = (process.communicate()[0].split() for process in [start(), start()])
    assert "compiling" in first + second and float(first[-1]) == float(second[-1]) < 0
    assert start().communicate()[0].split() == first[-1:]

"""The real compiler accepts the kernels, which the interpreter alone would not show."""

import os
import re
import subprocess
import sys
from pathlib import Path

MAX_SHARED_BYTES = 99 * 1024  # the least that any GPU since Ampere gives a program
MAX_SPILLED_BYTES = 64


def test_every_variant_compiles_for_an_h100_and_stays_in_registers(device):
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    command, root = [sys.executable, "-m", "tests.gpu.variants"], Path(__file__).parents[2]
    report = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    assert report.returncode == 0, report.stderr
    rows = re.findall(r"^(\w+) .* spilled=(\d+) shared=(\d+)$", report.stdout, re.MULTILINE)
    assert {name for name, _, _ in rows} == {"sweep", "smooth", "carry", "follow"}
    assert all(int(spill) <= MAX_SPILLED_BYTES and int(shared) <= MAX_SHARED_BYTES for _, spill, shared in rows), (
        report.stdout
    )

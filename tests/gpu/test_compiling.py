"""The real compiler accepts the kernels, which the interpreter alone would not show."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

MAX_SHARED_BYTES = 99 * 1024  # the least that any GPU since Ampere gives a program
MAX_SPILLED_BYTES = 64


def test_every_variant_compiles_for_an_h100_and_stays_in_registers(device):
    from tests.gpu.variants import WIDTHS

    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    options = {"cwd": Path(__file__).parents[2], "env": environment, "text": True}

    def compiled(widths):
        return subprocess.check_output([sys.executable, "-m", "tests.gpu.variants", *map(str, widths)], **options)

    with ThreadPoolExecutor(2) as pool:
        report = "".join(pool.map(compiled, [WIDTHS[::2], WIDTHS[1::2]]))
    rows = re.findall(r"^(\w+) .* spilled=(\d+) shared=(\d+)$", report, re.MULTILINE)
    assert {name for name, _, _ in rows} == {"forward_kernel", "backward_kernel", "carry", "follow"}
    assert max(int(spilled) for _, spilled, _ in rows) <= MAX_SPILLED_BYTES, report
    assert max(int(shared) for _, _, shared in rows) <= MAX_SHARED_BYTES, report

"""Compile every variant of every kernel for an H100, which needs no device, and print what each uses.

Run it as `python -m tests.gpu.variants [WIDTH ...]`, without TRITON_INTERPRET. The variants are found by running the
algorithms with the launches recorded, so they are those that a GPU would be asked for.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.jit import mangle_type

from hmmadapters.engine.gpu import MAX_STATES, launching
from hmmadapters.engine.gpu.trellis import Trellis

H100 = GPUTarget("cuda", 90, 32)
WIDTHS = sorted({launching.tiling("log", n_states)["WIDTH"] for n_states in range(1, MAX_STATES + 1)})


def variants(widths):
    found = {}

    def record(kernel, *arguments, **constants):
        found[kernel, tuple(map(mangle_type, arguments)), tuple(constants.items())] = None

    with mock.patch.object(launching, "launch", record):
        for width in widths:
            logs = [torch.zeros(shape, dtype=torch.float64) for shape in (width, (width, width), width, (1, width))]
            for length in (3, 20_000):
                trellis = Trellis(*logs, torch.zeros(length, dtype=torch.int64), np.array([0, length]))
                trellis.log_likelihoods(), trellis.best_paths(), trellis.posteriors(), trellis.counts(logs[0][:1])
    return list(found)


def usage(kernel, types, constants):
    """Registers a thread, bytes that it spills, and bytes of shared memory."""
    constants = dict(constants)
    options = {"num_warps": constants.pop("num_warps"), **launching.OPTIONS}
    signature = dict(zip(kernel.arg_names, [*types, *["constexpr"] * len(constants)], strict=True))
    compiled = triton.compile(ASTSource(kernel, signature, constants), target=H100, options=options)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "kernel.cubin")).write_bytes(compiled.asm["cubin"])
        report = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", path], text=True)
    return *map(int, re.search(r"REG:(\d+) STACK:(\d+)", report).groups()), compiled.metadata.shared


if __name__ == "__main__":
    for kernel, types, constants in variants([int(each) for each in sys.argv[1:]] or WIDTHS):
        registers, spilled, shared = usage(kernel, types, constants)
        settings = " ".join(f"{name}={value}" for name, value in constants)
        print(f"{kernel.__name__} {settings}: registers={registers} spilled={spilled} shared={shared}", flush=True)

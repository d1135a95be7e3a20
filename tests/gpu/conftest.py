"""These tests run on CUDA where there is a GPU, and otherwise in Triton's interpreter, on CPU tensors."""

import os
from importlib.util import find_spec
from unittest import mock

import numpy as np
import pytest
import torch

from hmmadapters.engine import gpu

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it as it is imported


@pytest.fixture(scope="module")
def device():
    if find_spec("triton") is None:
        pytest.skip("Triton is not installed")
    if torch.cuda.is_available():
        yield torch.device("cuda", 0)
        return
    from triton.runtime import interpreter

    prepared, call = set(), interpreter.InterpretedFunction.__call__

    def call_quickly(function, *arguments, **options):
        """The interpreter would spend half its time setting the language up again for each function called."""
        if function not in prepared:
            prepared.add(function)
            return call(function, *arguments, **options)
        return function.rewrite()(*arguments, **options)

    with (
        mock.patch("hmmadapters.engine.gpu.checking.disagreement", return_value=None),  # too slow here
        mock.patch.object(gpu, "DEVICE_TYPE", "cpu"),
        np.errstate(all="ignore"),  # the interpreter's NumPy warns of infinities that the kernels use on purpose
        mock.patch.object(interpreter.InterpretedFunction, "__call__", call_quickly),
    ):
        yield torch.device("cpu")

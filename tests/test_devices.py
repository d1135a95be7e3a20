"""Asking for a GPU that is not there. What needs Triton is in tests/gpu."""

import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest import mock

import pytest
import torch
from typer.testing import CliRunner

import hmmadapters as ha
from hmmadapters.cli import app
from hmmadapters.engine import gpu

SPEC = ha.ModelSpec([1.0], [[1.0]], [[0.25] * 4], alphabet=ha.DNA)


def with_gpus(count):
    return mock.patch.multiple(torch.cuda, is_available=lambda: count > 0, device_count=lambda: count)


@pytest.mark.parametrize("verb", [ha.log_likelihood, ha.viterbi, ha.posteriors, ha.posterior_decode, ha.baum_welch])
def test_verbs_without_a_gpu(verb):
    verb(SPEC, "ACG", device="cpu")
    with with_gpus(0), pytest.raises(ha.InputError, match="device 'cuda' is not available"):
        verb(SPEC, "ACG", device="cuda")


@pytest.mark.parametrize(
    ("device", "message"), [("gpu", "must be"), ("meta", "must be"), ("cuda:1", "last is cuda:0"), ("cuda", "Triton")]
)
def test_other_refusals(device, message):
    without_triton = mock.patch.object(gpu, "find_spec", return_value=None)
    with with_gpus(1), without_triton, pytest.raises(ha.InputError, match=message):
        ha.viterbi(SPEC, "ACG", device=device)


def test_the_cpu_engine_stands_in_for_an_old_triton():
    old = mock.patch.dict(sys.modules, triton=SimpleNamespace(__version__="3.4.0"))
    with old, mock.patch.object(gpu, "find_spec"), pytest.warns(RuntimeWarning, match="Triton 3.4.0 is too old"):
        assert not gpu.covers(torch.device("cuda"), 2)


def test_not_with_an_executor():
    with ThreadPoolExecutor(1) as executor, pytest.raises(ha.InputError, match="not both"):
        ha.viterbi(SPEC, "ACG", device="cuda", executor=executor)


@pytest.mark.parametrize("command", ["decode", "train"])
def test_commands_refuse_before_reading(command):
    with with_gpus(0):
        result = CliRunner().invoke(app, [command, "absent.json", "absent.fa", "--device", "cuda"])
    assert result.exit_code == 2 and "device 'cuda' is not available" in result.stderr

"""The check of the kernels at their first use."""

from unittest import mock

import pytest

import hmmadapters as ha
from tests.gpu.harness import chunks_of

pytest.importorskip("triton")

from hmmadapters.engine.gpu import checking, launching, trellis

CHECK = checking.disagreement.__wrapped__  # uncached, and as it is before the fixture replaces it
COIN = ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5], [0.9, 0.1]], alphabet="HT")


def test_sound_kernels_pass_and_every_variant_is_tried(device):
    with chunks_of(4) as launch, mock.patch.object(checking, "_BEYOND_TWO_CHUNKS", 3):
        assert CHECK(device, 3) is None
    tried = {
        (call.args[0], *(call.kwargs.get(key) for key in ("SEMIRING", "TRACE", "COUNTING")))
        for call in launch.call_args_list
    }
    assert len(tried) == 13  # 6 forward, 4 backward, 2 to carry and 1 to follow


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (
            mock.patch.object(launching, "launch", side_effect=RuntimeError("ptxas failed")),
            "RuntimeError: ptxas failed",
        ),
        (mock.patch.object(trellis.Trellis, "_total", lambda _, leaving: leaving.logsumexp(1)), "likelihoods differ"),
    ],
)
def test_the_cpu_stands_in_for_kernels_that_fail(device, fault, message):
    with fault, mock.patch.object(checking, "disagreement", CHECK), pytest.warns(RuntimeWarning, match=message):
        found = ha.log_likelihood(COIN, "HTTH" * 40, device=device)
    with mock.patch("hmmadapters.engine.gpu.covers", return_value=False):
        assert found == ha.log_likelihood(COIN, "HTTH" * 40)

"""Choose the back end, once a call."""

from typing import Any

from ..engine.gpu import is_gpu
from .backend import Backend


def backend_for(threads: int | None = None, device: Any = None, executor: Any = None) -> Backend:
    """`device` is a torch device. The back ends for clusters and GPUs load only when they are asked for."""
    if executor is not None:
        from .cluster.shards import Cluster

        return Cluster(executor, threads)
    if device is not None and is_gpu(device):
        from .gpu import Gpu

        return Gpu(device, threads)
    return Backend(threads)

"""How many cores we may use, and keeping other libraries' threads out of our work."""

import math
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

# Read by the libraries as they load. A command sets them, since the process is its own.
SERIAL_ENVIRONMENT = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_BRINGS_THREADS = ("scipy.linalg", "scipy.special", "torch")
_setting = threading.RLock()


def usable_cores() -> int:
    """The default for `threads`: the cores that this process may run on, or its container's quota if that is less."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, cgroup_quota()))


@cache
def cgroup_quota(root: Path = Path("/")) -> float:
    """In cores: the tightest CPU quota of this process's Linux control group and those above it."""
    quotas, groups = [math.inf], []
    with suppress(OSError):
        groups = [line.split(":", 2)[1:] for line in (root / "proc/self/cgroup").read_text().splitlines()]
    for controllers, name in groups:
        if controllers and "cpu" not in controllers.split(","):  # version 2 names no controller
            continue
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        group = Path(name.lstrip("/"))
        for folder in (root / "sys/fs/cgroup" / controllers / each for each in (group, *group.parents)):
            with suppress(OSError, ValueError):  # no quota reads "max" in version 2, and -1 in version 1
                quota, period = map(int, " ".join((folder / file).read_text() for file in files).split())
                quotas.append(quota / period if quota > 0 else math.inf)
    return min(quotas)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread for a while, so that `threads` bounds all that we run. Also a decorator.

    Our matrices are small, and those threads spin while they wait, which is ruinous on a busy machine.
    """
    # BLAS has one setting for the whole process. Two threads that both changed it could restore the wrong value.
    if not _setting.acquire(blocking=False):
        yield
        return
    changed = []  # not by threadpoolctl's `limit`, which takes longer than a small fit's iteration
    try:
        for pool in _pools(tuple(name in sys.modules for name in _BRINGS_THREADS)).lib_controllers:
            if (count := pool.get_num_threads()) not in (1, None):
                changed.append((pool, count))
        for pool, _ in changed:
            pool.set_num_threads(1)
        yield
    finally:
        for pool, count in changed:
            pool.set_num_threads(count)
        _setting.release()


@cache
def _pools(loaded: tuple[bool, ...]) -> Any:
    """Finding the libraries takes milliseconds, so it is done again only when another has been `loaded`."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()

import math
import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from hmmadapters.core import threads
from hmmadapters.engine.parallel import map_in_order
from hmmadapters.training.em import EM


def blas_threads(*_):
    np.ones((2, 2)) @ np.ones(2)
    return min(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")


@pytest.fixture
def three_threads():
    with threadpool_limits(3, "blas"):
        yield


@pytest.mark.parametrize("n_threads", [1, 2])
def test_blas_is_serial_in_our_work_and_then_as_it_was(three_threads, n_threads):
    assert list(map_in_order(blas_threads, [0, 1], n_threads)) == [1, 1]
    assert EM(0, lambda model: (None, 0.0), blas_threads).run(1, 0).model == 1
    assert blas_threads() == 3


def test_calls_that_overlap_on_two_threads_restore_the_setting(three_threads):
    entered, may_leave = threading.Event(), threading.Event()
    other = threading.Thread(target=threads.serial_blas()(lambda: (entered.set(), may_leave.wait())))
    with threads.serial_blas():
        other.start()
        entered.wait()
    may_leave.set()
    other.join()
    assert blas_threads() == 3


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("0::/job/step", {"job/cpu.max": "150000 100000", "job/step/cpu.max": "400000 100000"}, 1.5),
        ("3:memory:/\n2:cpu:/docker/a", {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 0.5),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, math.inf),
    ],
)
def test_a_containers_quota_is_found(tmp_path, groups, files, quota):
    for name, text in {"../../../proc/self/cgroup": groups, **files}.items():
        (path := (tmp_path / "sys/fs/cgroup" / name).resolve()).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    assert threads.cgroup_quota(tmp_path) == quota


def test_the_default_keeps_to_the_quota(monkeypatch):
    monkeypatch.setattr(threads, "cgroup_quota", lambda: 0.5)
    assert threads.usable_cores() == 1

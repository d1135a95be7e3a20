"""The verbs from several Python threads and from forked workers, and under Ctrl-C."""

import multiprocessing
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

PROLOGUE = """
import numpy as np
import hmmadapters as ha

coin = ha.ModelSpec([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5], [0.9, 0.1]])

def results(seed):
    tosses = np.random.default_rng(seed).integers(2, size=1_500_000, dtype=np.uint8)
    return (
        ha.log_likelihood(coin, tosses, threads=2),
        int(ha.viterbi(coin, tosses, threads=2).path.sum()),
        float(ha.posteriors(coin, tosses, threads=2)[:, 1].sum()),
        ha.baum_welch(coin, tosses, max_iter=1, threads=2).log_likelihood,
    )
"""


def test_python_threads_can_share_a_model():
    exec(PROLOGUE, names := {})
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(names["results"], range(4)))
    assert together == list(map(names["results"], range(4)))
    assert len(set(together)) == 4 and np.isfinite(together).all()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
def test_workers_forked_after_a_call_get_the_same_results():
    program = """
import multiprocessing

expected = [results(0), results(1)]
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(results, [0, 1]) == expected
"""
    subprocess.run([sys.executable, "-c", PROLOGUE + program], check=True, timeout=600)


def test_ctrl_c_ends_a_call_that_would_take_hours():
    program = """
import signal

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
results(0)
tosses = np.random.default_rng(0).integers(2, size=50_000_000, dtype=np.uint8)
try:
    print("started", flush=True)
    ha.baum_welch(coin, tosses, max_iter=100_000, tol=0, threads=2)
except KeyboardInterrupt:
    print("interrupted")
"""
    with subprocess.Popen([sys.executable, "-c", PROLOGUE + program], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "started\n"
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=600)[0] == "interrupted\n"

import threading

import pytest

from hmmadapters import InputError
from hmmadapters.engine.parallel import map_in_order, stop_if_abandoned


def test_results_keep_their_order_when_later_items_finish_first():
    last_done = threading.Event()

    def work(item):
        if item == 0:
            assert last_done.wait(30)
        elif item == 3:
            last_done.set()
        return item

    assert list(map_in_order(work, range(4), threads=2)) == [0, 1, 2, 3]


def test_an_interrupt_stops_the_other_workers():
    running, stopped = threading.Event(), threading.Event()

    def work(item):
        if item == 0:
            running.wait(30)
            raise KeyboardInterrupt
        running.set()
        for _ in range(30_000):
            try:
                stop_if_abandoned()
            except Exception:
                stopped.set()
                raise
            stopped.wait(0.001)

    with pytest.raises(KeyboardInterrupt):
        list(map_in_order(work, range(2), threads=2))
    assert stopped.is_set()


@pytest.mark.parametrize("threads", [0, -1, 1.5])
def test_a_bad_number_of_threads_is_refused(threads):
    with pytest.raises(InputError, match="threads must be a whole number"):
        list(map_in_order(str, [1], threads))

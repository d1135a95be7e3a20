import weakref
from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hmmadapters.models.streaming import batches, map_stream


@given(st.lists(st.integers(0, 15)))
def test_batches_keep_the_order_and_are_as_full_as_the_limit_allows(sizes):
    found = list(batches(sizes, int, 10))
    assert [size for batch in found for size in batch] == sizes
    assert all(sum(batch) <= 10 or len(batch) == 1 for batch in found)
    assert all(sum(batch) + following[0] > 10 for batch, following in pairwise(found))


def test_a_large_item_is_let_go_before_the_next_is_read():
    made = []

    def record(_):
        assert all(each() is None for each in made)
        made.append(weakref.ref(codes := np.zeros(20)))
        return codes

    assert list(map(len, batches(map(record, range(3)), len, 10))) == [1, 1, 1]


def test_a_stream_is_read_only_a_little_ahead():
    items = iter(range(100))
    results = map_stream(abs, items, threads=2, ahead=4)
    assert (next(results), next(items)) == (0, 4)
    assert list(results) == [1, 2, 3, *range(5, 100)]

"""The counter of DNA words, against the reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmmadapters.training import markov
from hmmreference.markov import word_counts

sequences = st.lists(st.lists(st.sampled_from([0, 1, 2, 3, 0, 1, 2, 3, 4, 9]), max_size=30), max_size=4)


@given(sequences, st.integers(1, 5))
def test_counts_match_the_reference(given_codes, width):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(markov, "_BLOCK", 7)
        counts = markov.count_words([np.array(codes, np.uint8) for codes in given_codes], width)
    ambiguous = [[code if code < 4 else (0, 1) for code in codes] for codes in given_codes]
    expected = np.zeros((4,) * width)
    for word, count in word_counts(ambiguous, width, [1] * len(ambiguous)).items():
        expected[word] = count
    assert counts.tolist() == expected.ravel().tolist()


def test_columns_and_strands():
    sites = np.array([[0, 1, 2], [0, 4, 2], [0, 1, 3]], np.uint8)
    counts = markov.count_columns(markov.words_of(sites, 2), 2)
    assert [np.repeat(np.arange(16), row.astype(int)).tolist() for row in counts] == [[1, 1], [6, 7]]
    assert np.flatnonzero(markov.both_strands(counts[0])).tolist() == [1, 11]  # AC and GT


def test_a_context_is_shrunk_towards_the_order_below():
    counts = np.zeros(16)
    counts[1] = 4  # AC
    single = np.array([1, 5, 1, 1]) / 8
    chain = markov.conditionals(counts, strength=2).reshape(4, 4)
    np.testing.assert_allclose(chain, [(2 * single + [0, 4, 0, 0]) / 6, single, single, single], rtol=1e-12)

"""Nothing vouches for enumeration but worked examples and laws."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from hmmreference import ImpossibleSequence
from hmmreference.enumeration import MAX_PATHS, AllPaths, TooManyPaths, log


def over(denominator, numerators):
    return np.array(numerators, dtype=object) * Fraction(1, denominator)


START = over(10, [6, 4])
TRANSITIONS = over(10, [[7, 3], [2, 8]])
EMISSIONS = over(10, [[9, 1], [2, 8]])


def test_two_positions_match_a_worked_example():
    paths = AllPaths(START, TRANSITIONS, EMISSIONS.T, ends=[1, 0.5])  # the symbols are 0, 1
    joint = [[378, 648], [16, 256]]  # the first is 0.6 * 0.9 * 0.7 * 0.1 * 1

    assert paths.path_probability([1, 0]) == Fraction(16, 10_000)
    assert paths.likelihood() == Fraction(1298, 10_000)
    assert paths.best_probability() == Fraction(648, 10_000)
    assert (paths.forward() == over(10_000, [[5400, 800], [394, 1808]])).all()
    assert (paths.viterbi_table() == over(10_000, [[5400, 800], [378, 1296]])).all()
    assert (paths.backward() == over(100, [[19, 34], [100, 50]])).all()
    assert (paths.posteriors() == over(1298, [[1026, 272], [394, 904]])).all()
    assert (paths.expected_counts().transitions == over(1298, joint)).all()


def test_the_likelihoods_of_all_sequences_sum_to_one():
    sequences = itertools.product(range(2), repeat=4)
    assert sum(AllPaths(START, TRANSITIONS, EMISSIONS.T[list(x)]).likelihood() for x in sequences) == 1


def test_forward_times_backward_is_the_likelihood_everywhere():
    paths = AllPaths(START, TRANSITIONS, EMISSIONS.T[[0, 1, 1, 0, 1]], ends=[0.25, 0.1])
    assert set((paths.forward() * paths.backward()).sum(axis=1)) == {paths.likelihood()}


@pytest.mark.parametrize(("emissions", "ends", "position"), [([1, 0, 1], None, 1), ([1, 1, 1], [0], 2)])
def test_an_impossible_sequence_has_no_posteriors(emissions, ends, position):
    with pytest.raises(ImpossibleSequence) as caught:
        AllPaths([1], [[1]], np.array(emissions)[:, None], ends).posteriors()
    assert caught.value.position == position


@pytest.mark.parametrize("length", [17, 10**9])
def test_too_many_paths_are_refused_before_any_work(length):
    with pytest.raises(TooManyPaths, match=str(MAX_PATHS)):
        AllPaths(START, TRANSITIONS, np.broadcast_to(0.5, (length, 2)))


def test_log_reaches_below_the_smallest_float():
    assert log(Fraction(3, 10**1000)) == pytest.approx(math.log(3) - 1000 * math.log(10), rel=1e-15, abs=0)
    assert log(Fraction(0)) == -math.inf

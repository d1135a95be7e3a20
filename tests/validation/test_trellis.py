from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given

import hmmadapters as ha
from hmmreference.enumeration import AllPaths
from tests.strategies import problems
from tests.validation.textbook import TWO_STATE, spec_of


@given(problems(max_length=4))
def test_against_enumeration(problem):
    chain = problem.chain
    paths = AllPaths(chain.start, chain.transitions, problem.emissions.T[problem.observations], chain.ends)
    expected = {
        "viterbi": (paths.viterbi_table(), paths.best_probability()),
        "forward": (paths.forward(), paths.likelihood()),
        "backward": (paths.backward(), paths.likelihood()),
    }
    for algorithm, (table, total) in expected.items():
        worked = ha.trellis(spec_of(problem), problem.observations, algorithm)
        pairs = [*zip(np.ravel(worked.values), np.ravel(table), strict=True), (worked.total, total)]
        if worked.path:
            pairs.append((paths.path_probability(worked.path), total))
        assert all(abs(found - right) <= right / 10**10 for found, right in pairs)


def test_the_textbook_example_in_decimals():
    assert str(ha.trellis(TWO_STATE, "ACG", digits=4)).splitlines() == [
        "position  emits  genome              island",
        "0         A      0.297*              0.002",
        "1         C      0.05940* <- genome  0.0005994 <- island",
        "2         G      0.01188* <- genome  0.0001796 <- island",
        "Best path (*): genome genome genome",
        "Its probability: 0.01188 (log -4.433)",
    ]


def test_sixths_stay_exact_through_a_pomegranate_model():
    dice = ha.ModelSpec([0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]], [[1 / 6] * 6, [0.1] * 5 + [0.5]], alphabet="123456")
    worked = ha.trellis(ha.accelerate(dice), "16", "forward", fractions=True)
    assert worked.values == [[Fraction(1, 12), Fraction(1, 20)], [Fraction(101, 7200), Fraction(59, 2400)]]
    assert "101/7200" in str(worked)


def test_a_long_sequence_is_refused():
    with pytest.raises(ha.InputError, match="up to 200 positions"):
        ha.trellis(TWO_STATE, "A" * 201)

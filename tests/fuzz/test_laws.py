import numpy as np
import pytest
from hypothesis import given

from hmmadapters.fuzz import BrokenLaw, check_laws, strategies
from hmmadapters.fuzz.cases import traps
from tests.fuzz import catalogue, correct


@given(strategies.problems(ends=True) | strategies.problems(gaussian=True))
def test_right_decoders_keep_the_laws(problem):
    with np.errstate(divide="ignore"):
        check_laws(
            problem, viterbi=correct.viterbi, log_likelihood=correct.log_likelihood, posteriors=correct.posteriors
        )


@pytest.mark.parametrize(
    ("functions", "law"),
    [
        ({"viterbi": correct.viterbi, "log_likelihood": catalogue.scaled_forward}, "at least the probability"),
        ({"viterbi": lambda problem: catalogue.viterbi(problem, last=0)}, "best path's score"),
        ({"log_likelihood": lambda problem: -correct.log_likelihood(problem)}, "at most 1"),
        ({"log_likelihood": lambda problem: -problem.observations.sum()}, "change the likelihood"),
        ({"posteriors": lambda problem: 2 * correct.posteriors(problem)}, "sum to 1"),
        ({"posteriors": lambda problem: np.sort(correct.posteriors(problem))}, "only reorder"),
    ],
)
def test_each_law_can_be_broken(functions, law):
    with np.errstate(divide="ignore"), pytest.raises(BrokenLaw, match=law):
        check_laws(traps.against_underflow(1e-200, 2), **functions)

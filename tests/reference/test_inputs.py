"""Bad input is named, rather than broadcast or wrapped into a wrong answer."""

import pickle

import numpy as np
import pytest

import hmmreference as ref
from hmmreference.enumeration import AllPaths

CHAIN = ref.Chain([0.5, 0.5], np.eye(2))
TABLE = np.full((2, 2), 0.5)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (ref.Chain, ([], []), "at least one state"),
        (ref.Chain, ([1, 0], [[1, 0]]), "transitions has shape"),
        (ref.Chain, ([1, 0], TABLE, [1]), "ends has shape"),
        (ref.Chain, ([-0.7, -0.7], TABLE), "is it a log"),
        (ref.forward, (CHAIN, np.zeros((0, 2))), "T >= 1"),
        (ref.forward, (CHAIN, np.zeros((3, 1))), "log_emissions has shape"),
        (ref.viterbi, (CHAIN, [[0, np.nan]]), "NaN"),
        (ref.path_log_probability, (CHAIN, TABLE, [0]), "path has shape"),
        (ref.path_log_probability, (CHAIN, TABLE, [0, -1]), "integers from 0 to 1"),
        (ref.path_log_probability, (CHAIN, TABLE, [0, 0.5]), "integers from 0 to 1"),
        (ref.symbol_log_emissions, (TABLE, [0, -1]), "position 1 holds -1"),
        (ref.symbol_log_emissions, (TABLE, [(0, 2)]), "position 0"),
        (ref.symbol_log_emissions, (TABLE, [()]), "position 0"),
        (ref.symbol_log_emissions, (np.ones((2, 2, 3)), [0]), "emissions has shape"),
        (ref.symbol_counts, (TABLE, [0], TABLE), "posteriors has shape"),
        (ref.baum_welch_step, (CHAIN, TABLE, [[0]], -1), "pseudocount"),
        (ref.baum_welch, (CHAIN, TABLE, [[0]], -1), "n_steps"),
        (ref.estimate_from_paths, (CHAIN, TABLE, [[0]], []), "1 sequences but 0 paths"),
        (AllPaths, ([1, 0], TABLE, [[1]]), "emissions has shape"),
        (AllPaths, ([1, 0], TABLE, np.log(TABLE)), "is it a log"),
    ],
)
def test_bad_input_is_refused(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


def test_a_chain_holds_float64_copies():
    transitions = np.eye(2)
    chain = ref.Chain([1, 0], transitions)
    transitions[0, 0] = 0
    assert chain.start.dtype == np.float64
    assert chain.transitions[0, 0] == 1


def test_an_impossible_sequence_keeps_its_position_between_processes():
    assert pickle.loads(pickle.dumps(ref.ImpossibleSequence(7))).position == 7

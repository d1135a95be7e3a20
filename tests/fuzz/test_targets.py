"""Our engine passes, and the known faults of other libraries are found with no hint."""

import numpy as np
import pytest

from hmmadapters import InputError
from hmmadapters.fuzz import check_decoder, find_faults
from hmmadapters.fuzz.targets import READY

SMALL = {"cases": 0, "max_states": 2, "max_symbols": 2, "max_length": 5}


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("viterbi", {}),
        ("log_likelihood", {"log_emissions": True, "impossible": True}),
        ("posteriors", {"impossible": True}),
        ("baum_welch", {"ends": True}),
        ("k_best", {"batch": True, "varying": True, "budget": 0.5}),
        ("sample_paths", {"batch": True, "gaussian": True, "budget": 0.5}),
    ],
)
def test_our_engine_passes(task, options):
    assert check_decoder("hmmadapters", task, cases=40, max_states=33, max_symbols=300, max_length=130, **options).ok


# The limits on size only save time.
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("name", "task", "kind"),
    [
        ("hmmlearn-scaling", "log_likelihood", "value"),
        ("pomegranate-dense", "log_likelihood", "value"),
        ("dynamax", "log_likelihood", "value"),
        ("librosa", "viterbi", "forbidden"),
    ],
)
def test_a_librarys_silent_fault_is_found_and_its_script_stands_alone(name, task, kind):
    pytest.importorskip(name.split("-")[0])
    finding = {finding.kind: finding for finding in find_faults(name, task, **SMALL).findings}[kind]
    assert "hmmadapters" not in finding.script()
    with np.errstate(all="ignore"), pytest.raises(AssertionError, match="Not equal to tolerance"):
        exec(finding.script(), {})


def test_hmmlearns_log_implementation_passes():
    pytest.importorskip("hmmlearn")
    assert find_faults("hmmlearn-log", "log_likelihood", **SMALL).ok


@pytest.mark.parametrize(
    ("name", "task", "words"),
    [("hmm", "viterbi", "no ready target"), ("hmmlearn", "viterbi", "several"), ("librosa", "posteriors", "offers")],
)
def test_a_wrong_choice_is_explained(name, task, words):
    with pytest.raises(InputError, match=words):
        find_faults(name, task)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", list(READY)[list(READY).index("torch-struct") :])
def test_a_ready_target_is_wired_rightly(name):
    """On the most ordinary problems, at least."""
    for task in READY[name].tasks:
        try:
            outcome = find_faults(name, task, max_length=2, max_states=2, zeros=False, tiny=False, cases=0, budget=0.1)
        except InputError as error:
            pytest.skip(str(error))
        assert outcome.ok, outcome

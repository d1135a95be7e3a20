"""Each known error is caught and named, and a convention is told from a fault."""

import numpy as np
import pytest

import hmmadapters as ha
from tests.strategies import model_u
from tests.validation import textbook as t
from tests.validation.textbook import EMISSIONS, MODEL, START, TRANSITIONS, X

BEST, LL = t.viterbi_path(), t.log_likelihood()
FAULTS = [
    ("transposed transition matrix", {"log_likelihood": t.log_likelihood(transitions=TRANSITIONS.T)}),
    ("transposed transition matrix", {"path": t.viterbi_path(transitions=TRANSITIONS.T)}),
    ("transposed emission matrix", {"forward": t.forward(emissions=EMISSIONS.T)}),
    ("start left out", {"log_likelihood": t.log_likelihood(start=np.ones(3))}),
    ("off by one", {"log_likelihood": t.log_likelihood(x=X[:-1])}),
    ("off by one", {"path": np.append(BEST[1:], 0)}),
    ("off by one", {"trained": (START, TRANSITIONS, EMISSIONS)}),
    ("reversed path", {"path": BEST[::-1]}),
    ("posterior decoding given as Viterbi", {"path": t.posteriors().argmax(axis=1)}),
    ("Viterbi given as posterior decoding", {"posterior_path": BEST}),
    ("no traceback", {"path": t.forward(combine=np.max).argmax(axis=1)}),
    ("maximum in place of sum", {"log_likelihood": np.log(t.forward(combine=np.max)[-1].max())}),
    ("sum in place of maximum", {"viterbi_table": t.forward()}),
    ("filtering given as smoothing", {"posteriors": t.rows_normalised(t.forward())}),
    ("not normalised", {"posteriors": t.forward() * t.backward()}),
    (
        "started only from the likeliest initial state",
        {"viterbi_table": t.forward(start=START * [1, 0, 0], combine=np.max)},
    ),
    ("emission counts normalised over states", {"trained": t.baum_welch_step(emission_axis=0)}),
    ("backward recursion off by one", {"backward": t.backward(lag=1)}),
    ("backward recursion off by one", {"posteriors": t.posteriors(lag=1)}),
    ("float32 drift", {"log_likelihood": float(np.float32(LL))}),
    ("transposed transition matrix and 1-based states", {"path": t.viterbi_path(transitions=TRANSITIONS.T) + 1}),
]
CONVENTIONS = [
    ("log base 2", {"log_likelihood": LL / np.log(2)}),
    ("log base 10", {"forward": np.log10(t.forward())}),
    ("negative logs", {"log_likelihood": -LL}),
    ("probability in place of log", {"log_likelihood": np.exp(LL)}),
    ("log posteriors", {"posteriors": np.log(t.posteriors())}),
    ("1-based states", {"path": BEST + 1}),
    ("start precedes the first transition", {"log_likelihood": t.log_likelihood(start=START @ TRANSITIONS)}),
    ("uniform ends", {"log_likelihood": LL - np.log(3)}),
    ("scaled table", {"forward": t.rows_normalised(t.forward())}),
    ("scaled table", {"backward": np.log(t.rows_normalised(t.backward()))}),
    ("log base 2 and scaled table", {"forward": np.log2(t.rows_normalised(t.forward()))}),
    ("transposed table", {"posteriors": t.posteriors().T}),
    ("states in another order", {"posteriors": t.posteriors()[:, ::-1]}),
    ("extra first position", {"path": np.append(0, BEST)}),
    ("part not trained", {"trained": (START, *t.baum_welch_step()[1:])}),
]


@pytest.mark.parametrize(
    ("verdict", "cause", "claims"),
    [("fault", *each) for each in FAULTS] + [("convention", *each) for each in CONVENTIONS],
    ids=lambda value: value if isinstance(value, str) else next(iter(value)),
)
def test_the_mistake_is_named(verdict, cause, claims):
    report = ha.validate(MODEL, X, **claims)
    assert (report.ok, report.verdict, report.findings[0].cause) == (False, verdict, cause)
    assert cause in str(report)


def test_end_left_out():
    model = MODEL.replace(transitions=TRANSITIONS * [[0.9], [0.8], [0.7]], ends=[0.1, 0.2, 0.3], check_sums=True)
    report = ha.validate(model, X, log_likelihood=t.log_likelihood(transitions=model.transitions))
    assert (report.verdict, report.findings[0].cause) == ("fault", "end left out")


def test_an_arbitrary_error_is_given_no_cause():
    assert ha.validate(MODEL, X, log_likelihood=LL + 0.123456789).findings[0].cause is None


@pytest.mark.parametrize(("precision", "n"), [("float64", 340), ("float32", 50), ("float32", 3000)])
def test_a_state_lost_by_scaling_is_a_fault_at_any_precision(precision, n):
    problem = model_u(n)
    spec = t.spec_of(problem)
    claim = t.scaled_log_likelihood(spec, problem.observations, precision)
    finding = ha.validate(spec, problem.observations, log_likelihood=claim, precision=precision).findings[0]
    assert (finding.verdict, finding.cause) == ("fault", "underflow")


def test_unscaled_probabilities_that_reach_zero_are_underflow():
    x = np.tile(X, 40)
    for claims in ({"forward": t.forward(x=x)}, {"log_likelihood": -np.inf}, {"likelihood": 0.0}):
        finding = ha.validate(MODEL, x, **claims).findings[0]
        assert (finding.verdict, finding.cause) == ("fault", "underflow")


def test_a_finite_score_for_an_impossible_sequence():
    model = ha.ModelSpec([1.0], [[1.0]], [[1.0, 0.0]])
    assert ha.validate(model, [0, 1], log_likelihood=-np.inf).ok
    assert ha.validate(model, [0, 1], log_likelihood=-1e9).findings[0].cause == "stand-in for minus infinity"
    finding = ha.validate(model, [0, 1], path=[0, 0]).findings[0]
    assert (finding.verdict, finding.kind, finding.position) == ("fault", "impossible", 1)

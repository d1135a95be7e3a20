"""Write a finding as a program for a bug report. Besides the target, it needs only NumPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import hmmreference

from ..core.arrays import run_bounds
from ..validation import allowance
from .calling import Subject
from .contract import Contract
from .problem import Problem

_PRELUDE = """\
def make(**fields):
    absent = dict.fromkeys(["emissions", "observations", "ends", "log_emissions"])
    return SimpleNamespace(**absent | {name: np.array(values) for name, values in fields.items()})
"""
_SCORE = """\
path = np.asarray(answer).astype(int)
assert path.shape == ({length},) and path.min() >= 0, "this is not a state for each position"
with np.errstate(divide="ignore"):
    factors = [problem.start[path[0]], *problem.transitions[path[:-1], path[1:]]{ends}]
    found = math.fsum([*np.log(factors), *{emitted}])
print("path", path, "has log probability", found)
"""
_COMPARE = """\
assert np.shape(found) == np.shape(expected), f"the shape is {{np.shape(found)}}, not {{np.shape(expected)}}"
np.testing.assert_allclose(np.asarray(found, float), expected, rtol=0, atol={tolerance:.1e})
"""
_COMPARE_TRAINED = """\
# NaN marks a state that is never used, whose row may be any distribution.
for found, right in zip(answer, map(np.array, expected), strict=True):
    found = np.asarray(found, float)
    assert found.shape == right.shape and np.all(found >= 0), found
    np.testing.assert_allclose(found, np.where(np.isnan(right), found, right), rtol=0, atol={tolerance:.1e})
exits = np.sum(answer[1], axis=1){ends}
np.testing.assert_allclose([exits, np.sum(answer[2], axis=1)], 1, atol=1e-5)
"""
_UNCHANGED = """\
for name, values in vars(original).items():
    assert np.array_equal(getattr(problem, name), values), f"it changed {name}"
"""
_REFUSAL = """\
try:
    answer = decode(problem)
except Exception as error:
    print("refused, as it should:", error)
else:
    raise AssertionError(f"the sequence has probability zero, but the answer is {answer}")
"""


def printable(text: str) -> str:
    """Escape what could end a comment, drive a terminal or break XML. Newlines stay."""
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)


def script(problem: Problem, earlier: Sequence[Problem], contract: Contract, subject: Subject, message: str) -> str:
    # Two fixed lines come first, since Python would read an encoding from a comment there.
    comments = [f"A wrong answer for {contract.task} in {contract.precision}.", "", *printable(message).split("\n")]
    parts = [
        "\n".join(f"# {line}".rstrip() for line in comments),
        "import copy\nimport math\nfrom types import SimpleNamespace\n\nimport numpy as np\n",
        subject.source + "\n",
        _PRELUDE + "\n",
        *(f"decode({_make(each, ' ')})  # an earlier call, which the answer may depend on" for each in earlier),
        f"problem = {_make(problem, chr(10) + '    ')}",
        _check(problem, contract),
    ]
    return "\n".join(parts)


def _check(problem: Problem, contract: Contract) -> str:
    if contract.task != "log_likelihood" and not problem.is_possible():
        return _REFUSAL
    expected, tolerance = expected_answer(problem, contract.task, contract.precision)
    call, has_ends = (
        "original = copy.deepcopy(problem)\nanswer = decode(problem)\n" + _UNCHANGED,
        problem.ends is not None,
    )
    if contract.task == "baum_welch":
        parts = "".join(f"    {_literal(part)},\n" for part in expected.values())
        compare = _COMPARE_TRAINED.format(tolerance=tolerance, ends=" + np.asarray(answer[3])" * has_ends)
        return f"{call}expected = [\n{parts}]\n{compare}"
    found = "found = answer\n"
    if contract.task == "viterbi":
        emitted = "np.log(problem.emissions[path, problem.observations])"
        if problem.emissions is None:
            emitted = "problem.log_emissions[np.arange(len(path)), path]"
        found = _SCORE.format(length=problem.length, ends=", problem.ends[path[-1]]" * has_ends, emitted=emitted)
    return f"{call}{found}expected = {_literal(np.asarray(expected))}\n{_COMPARE.format(tolerance=tolerance)}"


def _make(problem: Problem, gap: str) -> str:
    arguments = "".join(f"{gap}{name}={_literal(values)}," for name, values in problem.arrays().items())
    return f"make({arguments}\n)" if "\n" in gap else f"make({arguments.strip(' ,')})"


def _literal(values: NDArray[Any]) -> str:
    if values.dtype.kind == "i" and 4 * len(bounds := run_bounds(values)) < len(values):
        return f"np.repeat({values[bounds[:-1]].tolist()}, {np.diff(bounds).tolist()})"
    if values.size > 16 and values.min() == values.max():
        return f"np.full({values.shape}, {_literal(values.flat[0])})"
    return repr(values.tolist()).replace("inf", "math.inf").replace("nan", "math.nan")


def expected_answer(problem: Problem, task: str, precision: str) -> tuple[Any, float]:
    """For Viterbi, the best path's log probability. Trained rows that have no right answer are NaN."""
    chain, table = problem.chain, problem.log_emission_table()
    if task == "viterbi":
        return hmmreference.viterbi(chain, table).log_probability, _best_path_allowance(problem, precision)
    nats = allowance(problem.spec, problem.sequence, precision)
    if task == "log_likelihood":
        return hmmreference.log_likelihood(chain, table), nats
    # These are ratios of two sums, each the product of a forward and a backward value.
    tolerance = min(4 * nats, 0.25)
    return hmmreference.posteriors(chain, table) if task == "posteriors" else _trained(problem, precision), tolerance


def _best_path_allowance(problem: Problem, precision: str) -> float:
    """Two paths are compared, and either score may be off."""
    return 2 * allowance(problem.spec, problem.sequence, precision)


def _trained(problem: Problem, precision: str) -> dict[str, Any]:
    step = hmmreference.baum_welch_step(problem.chain, problem.emissions, [problem.observations])
    visits = hmmreference.posteriors(problem.chain, problem.log_emission_table())
    limits = np.finfo(precision)

    def where_used(rows: Any, counts: Any) -> Any:
        return np.where(counts.sum(axis=0) > limits.tiny / limits.eps, rows.T, np.nan).T

    exits = visits[:-1] if problem.ends is None else visits
    parts = {
        "start": step.chain.start,
        "transitions": where_used(step.chain.transitions, exits),
        "emissions": where_used(step.emissions, visits),
    }
    return parts if problem.ends is None else {**parts, "ends": where_used(step.chain.ends, exits)}

"""Write a finding as a program for a bug report. Besides the target, it needs only NumPy."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

import hmmreference
from hmmreference.alignment import best_score
from hmmreference.counts import step_posteriors
from hmmreference.paths import best_logs

from ..core.arrays import run_bounds
from ..validation.parameters import row_totals
from . import tasks
from .calling import Subject, parts_of_answer
from .contract import Contract
from .judging import tolerance_of, training_tolerance
from .problem import AlignmentProblem, AnyProblem, Problem

_PRELUDE = """\
def make(**fields):
    absent = dict.fromkeys({absent})
    given = {{name: np.array(each) if np.ndim(each) else each for name, each in fields.items()}}
    return SimpleNamespace(**absent | given)
"""
_CALL = """\
original = copy.deepcopy(problem)
answer = decode(problem)
for name, values in vars(original).items():
    assert np.array_equal(getattr(problem, name), values), f"it changed {name}"
"""
_SCORE = """\

def score(path):
    path = np.asarray(path).astype(int)
    assert path.shape == ({length},) and path.min() >= 0, "this is not a state for each position"
    t = np.arange(len(path))
    with np.errstate(divide="ignore"):
        return math.fsum([{start}, *{moves}, *{emitted}{ends}])


"""
_COMPARE = """\
expected = {expected}
assert np.shape(found) == np.shape(expected), f"the shape is {{np.shape(found)}}, not {{np.shape(expected)}}"
np.testing.assert_allclose(np.asarray(found, float), expected, rtol=0, atol={tolerance:.1e})
"""
_COMPARE_PARTS = """\
expected = {{
{parts}}}
# NaN marks a state that is never used, which may have any parameters.
answer = answer if isinstance(answer, dict) else dict(zip(expected, answer, strict=True))
for name, right in expected.items():
    found = np.asarray(answer[name], float) if np.size(right) else right
    assert found.shape == np.shape(right) and np.isfinite(found).all(), (name, found)
    right = np.where(np.isnan(right), found, right)
    np.testing.assert_allclose(found, right, rtol={tolerance:.1e}, atol={tolerance:.1e})
"""
_ROWS_SUM = """\
np.testing.assert_allclose(np.sum(answer["transitions"], axis=1) + answer.get("ends", 0), 1, atol=1e-5)
np.testing.assert_allclose(np.sum(answer.get("emissions", [[1]]), axis=1), 1, atol=1e-5)
"""
_FREQUENCIES = """\
assert len(found) == problem.n_paths and min(map(score, found)) > -math.inf, "a path is missing, or impossible"
# Each count is binomial, so by Chernoff's bound chance exceeds this limit less than once in 1e10 runs.
states = np.eye({n_states})[np.asarray(found, int)]
steps = np.einsum("nti,ntj->tij", states[:, :-1], states[:, 1:]) / len(found)
for p, q in zip([states.mean(axis=0), steps], [{posteriors}, {steps}]):
    q = np.reshape(q, p.shape).clip(1e-9, 1 - 1e-9)
    divergences = p * np.log(p.clip(1e-300) / q) + (1 - p) * np.log((1 - p).clip(1e-300) / (1 - q))
    assert len(found) * divergences.max(initial=0) < {limit:.1f}, f"the frequencies are {{p}}, not {{q}}"
"""
_ALIGNMENT = """\
found = answer
if np.ndim(answer):
    found, before, rows = 0, None, np.asarray(answer, int).reshape(2, -1)
    for row, letters in zip(rows, [problem.x, problem.y]):
        assert np.all(np.diff(row[row >= 0]) == 1) and ({local} or np.sum(row >= 0) == len(letters)), row
    for i, j in rows.T:
        gap = problem.gap_extend if (i < 0, j < 0) == before else problem.gap_open
        found += -gap if min(i, j) < 0 else problem.substitution[problem.x[i], problem.y[j]]
        before = i < 0, j < 0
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


def script(
    problem: AnyProblem, earlier: Sequence[AnyProblem], contract: Contract, subject: Subject, message: str
) -> str:
    # Two fixed lines come first, since Python would read an encoding from a comment there.
    comments = [f"A wrong answer for {contract.task} in {contract.precision}.", "", *printable(message).split("\n")]
    absent = " ".join(field.name for field in fields(problem) if getattr(problem, field.name) is None)
    parts = [
        "\n".join(f"# {line}".rstrip() for line in comments),
        "import copy\nimport math\nfrom types import SimpleNamespace\n\nimport numpy as np\n",
        subject.source + "\n",
        _PRELUDE.format(absent=f'"{absent}".split()') + "\n",
        *(f"decode({_make(each, ' ')})  # an earlier call, which the answer may depend on" for each in earlier),
        f"problem = {_make(problem, chr(10) + '    ')}",
        _check(problem, contract),
    ]
    return "\n".join(parts)


def expected_answer(problem: Problem, task: str, precision: str) -> tuple[Any, float]:
    """With a single tolerance, for where there is no validator. For paths, it is their log probabilities."""
    if task == "baum_welch":
        return _trained(problem, precision)
    tolerances = [tolerance_of(each, precision) for each in problem.singles()]
    judge = tolerances[0].truth
    nats = max(each.allowance for each in tolerances)
    if task == "viterbi":
        return judge.log_probability, 2 * nats  # two paths are compared, and either score may be off
    if task == "k_best":
        scores = best_logs(judge.chain, judge.log_emissions, problem.n_paths or 1)
        return scores, tasks.k_best_slack(tolerances[0], scores)
    if task == "log_likelihood":
        return judge.log_likelihood, nats
    if task == "gradients":
        return tasks.expected_gradients(problem, [each.truth for each in tolerances]), _for_ratios(nats)
    return judge.posteriors, _for_ratios(nats)


def _for_ratios(nats: float) -> float:
    """A posterior is a ratio of two sums, each the product of a forward and a backward value."""
    return min(4 * nats, 0.25)


def _trained(problem: Problem, precision: str) -> tuple[dict[str, Any], float]:
    """Rows that have no right answer are NaN."""
    tolerance, limits = training_tolerance(problem, precision), np.finfo(precision)
    judge = tolerance.truth
    assert judge.trained is not None
    exits = row_totals("ends", judge.counts, problem.ends is not None)
    counts, parts = {"start": np.ones(problem.n_states), "transitions": exits, "ends": exits}, {}
    for name in parts_of_answer("baum_welch", problem):
        is_used = counts.get(name, judge.counts["visits"]) > limits.tiny / limits.eps
        parts[name] = np.where(is_used, judge.trained[name].T, np.nan).T
    return parts, _for_ratios(tolerance.allowance)


def _check(problem: AnyProblem, contract: Contract) -> str:
    if isinstance(problem, AlignmentProblem):
        local = contract.task == "local_alignment"
        best = best_score(problem.x, problem.y, problem.scoring, local)
        return _CALL + _ALIGNMENT.format(local=local) + _COMPARE.format(expected=best, tolerance=0.05)
    if contract.task != "log_likelihood" and not problem.is_possible():
        return _REFUSAL
    if names := parts_of_answer(contract.task, problem):
        expected, tolerance = expected_answer(problem, contract.task, contract.precision)
        parts = "".join(f'    "{name}": {_literal(expected[name])},\n' for name in names)
        return _CALL + _COMPARE_PARTS.format(parts=parts, tolerance=tolerance) + _ROWS_SUM * ("start" in names)
    if problem.lengths is None:
        return _CALL + "found = answer\n" + _check_sequence(problem, "", contract)
    checks = [f"assert len(answer) == {problem.n_sequences}, 'there should be an answer for each sequence'\n"]
    for index, single in enumerate(problem.singles()):
        unpadded = {"log_likelihood": "", "k_best": "[:, :{}]", "sample_paths": "[:, :{}]"}.get(contract.task, "[:{}]")
        checks.append(f"found = np.asarray(answer[{index}]){unpadded.format(single.length)}\n")
        checks.append(_check_sequence(single, f"[{index}]", contract))
    return _CALL + "".join(checks)


def _check_sequence(single: Problem, row: str, contract: Contract) -> str:
    """Code that checks `found`. `row` picks the sequence out of its batch."""
    task = contract.task
    if task == "sample_paths":
        judge = tolerance_of(single, contract.precision).truth
        return _score(single, row) + _FREQUENCIES.format(
            n_states=single.n_states,
            posteriors=_literal(hmmreference.posteriors(judge.chain, judge.log_emissions)),
            steps=_literal(step_posteriors(judge.chain, judge.log_emissions)),
            limit=tasks.sampling_limit(judge),
        )
    expected, tolerance = expected_answer(single, task, contract.precision)
    rescoring = {
        "viterbi": 'print("path", found, "has log probability", found := score(found))\n',
        "k_best": 'assert len(set(map(tuple, np.asarray(found)))) == len(found), "a path is given twice"\n'
        "found = [score(path) for path in found]\n",
    }
    scoring = _score(single, row) + rescoring[task] if task in rescoring else ""
    return scoring + _COMPARE.format(expected=_literal(expected), tolerance=tolerance)


def _score(single: Problem, row: str) -> str:
    def logs(name: str, index: str) -> str:
        return f"problem.log_{name}[{index}]" if single.start is None else f"np.log(problem.{name}[{index}])"

    emitted = f"np.log(problem.emissions[path, problem.observations{row}[t]])"
    if single.log_emissions is not None:
        emitted = f"problem.log_emissions{row}[t, path]"
    elif single.means is not None:
        squares = f"(problem.observations{row}[t] - problem.means[path]) ** 2 / problem.variances[path]"
        emitted = f"np.ravel(-({squares} + np.log(2 * np.pi * problem.variances[path])) / 2)"
    return _SCORE.format(
        length=single.length,
        start=logs("start", "path[0]"),
        moves=logs("transitions", "t[:-1], " * single.is_varying + "path[:-1], path[1:]"),
        emitted=emitted,
        ends="" if single.chain.ends is None else ", " + logs("ends", "path[-1]"),
    )


def _make(problem: AnyProblem, gap: str) -> str:
    arguments = "".join(f"{gap}{name}={_literal(values)}," for name, values in problem.given().items())
    return f"make({arguments}\n)" if "\n" in gap else f"make({arguments.strip(' ,')})"


def _literal(values: Any) -> str:
    values = np.asarray(values)
    if values.dtype.kind == "i" and values.ndim == 1 and 4 * len(bounds := run_bounds(values)) < len(values):
        return f"np.repeat({values[bounds[:-1]].tolist()}, {np.diff(bounds).tolist()})"
    if not values.size:
        return f"np.empty({values.shape})"
    if values.size > 16 and values.min() == values.max():
        return f"np.full({values.shape}, {_literal(values.flat[0])})"
    return repr(values.tolist()).replace("inf", "math.inf").replace("nan", "math.nan")

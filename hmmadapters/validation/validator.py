"""Read claims, put each before the judge, and report."""

import math
from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np

from ..adapters import to_spec
from ..core.arrays import Integers
from ..core.errors import InputError, InvalidFile, InvalidSequence, UnsupportedModel, check_count
from ..formats.tables import Cells, Words
from ..spec.model import ModelSpec
from ..spec.sequences import Batch, encode
from . import known_errors
from .compare_numbers import Level, Outcome, misshapen
from .judge import MOST_DENSE_STATES, Judge, judge_for
from .reading.claims import Reader
from .reading.numbers import Malformed, Numbers
from .report import Finding, Report, Verdict
from .tolerances import FLOAT32, FLOAT64, Precision, Tolerance
from .trial import SCORES, Trial

REFERENCE_UP_TO = 200_000  # positions, times steps of training; beyond that the engine stands in
_REFERENCE_CELLS = 2 * 10**9  # positions x states x states
_BEST_PATH_TASKS = ("path", "log_probability")

# For each claim: the task that it is judged as, and how it is read.
CLAIMS: dict[str, tuple[str, Any]] = {
    "path": ("path", Reader.path),
    "log_probability": ("log_probability", Reader.score),
    "probability": ("log_probability", Reader.probability),
    "log_likelihood": ("log_likelihood", Reader.score),
    "likelihood": ("log_likelihood", Reader.probability),
    "forward": ("forward", Reader.table),
    "backward": ("backward", Reader.table),
    "viterbi_table": ("viterbi_table", Reader.table),
    "posteriors": ("posteriors", Reader.posteriors),
    "posterior_path": ("posterior_path", Reader.path),
    "trained": ("trained", Reader.parameters),
}


def validate(
    model: Any,
    sequence: Any,
    *,
    precision: Any = None,
    decimals: int | None = None,
    n_steps: int = 1,
    pseudocount: float = 0.0,
    explain: bool = True,
    **claims: Any,
) -> Report:
    """Judge claimed results for a model and a sequence.

    Args:
        precision: "float64" or "float32", the arithmetic behind the claims. By default it is float32 for a
            float32 array or model, and float64 otherwise; and numbers with few digits count as rounded.
        decimals: the decimal places that the claims were rounded to. Text shows that by itself.
        n_steps: the Baum-Welch steps behind `trained`.
        pseudocount: the one used in those steps.
        explain: whether to look for a known error behind a wrong claim, or behind posteriors or parameters that drift.
        **claims: any of `path` (Viterbi's) and its `log_probability` or `probability`; `log_likelihood` or
            `likelihood`; the tables `forward`, `backward` and `viterbi_table`, as logs or probabilities;
            `posteriors`; `posterior_path`; and `trained`, for which `sequence` may be several.

    A claim that cannot be read is a fault in the report. A bad model, sequence or file raises InputError.
    """
    check_claim_names(claims)
    check_count("n_steps", n_steps)
    if decimals is not None:
        check_count("decimals", decimals, minimum=0)
    if not 0 <= pseudocount < math.inf:
        raise InputError(f"pseudocount must be a finite number of at least 0, not {pseudocount!r}")
    spec = to_spec(model)
    if spec.n_states > MOST_DENSE_STATES and (dense := sorted(claims.keys() & {"trained", "viterbi_table"})):
        raise UnsupportedModel(f"`{dense[0]}` is judged for up to {MOST_DENSE_STATES:,} states, not {spec.n_states:,}")
    batch = encode(sequence, spec.emissions)
    if len(batch) > 1 and claims.keys() != {"trained"}:
        raise InvalidSequence(f"there are {len(batch)} sequences, but only `trained` can be about more than one")
    judge = _judge(spec, batch, n_steps, pseudocount, is_training="trained" in claims)
    reader = Reader(spec, judge.length, decimals, may_be_typed=precision is None)
    guessed = FLOAT32 if _is_float32([model, *claims.values()]) else FLOAT64
    arithmetic = guessed if precision is None else Precision.named(precision)
    judges = dict.fromkeys(claims, judge)
    if spec.drawing is not None and (maximised := [name for name in claims if CLAIMS[name][0] in _BEST_PATH_TASKS]):
        judges |= dict.fromkeys(maximised, _judge_of_best_routes(spec, batch))
    findings = (_finding(name, claims[name], reader, Tolerance(arithmetic, judges[name]), explain) for name in claims)
    return Report(tuple(findings), "engine" if any(each.name == "engine" for each in judges.values()) else "reference")


def check_claim_names(claims: Mapping[str, Any]) -> None:
    if not claims or not claims.keys() <= CLAIMS.keys():
        unknown = f", not {sorted(claims.keys() - CLAIMS.keys())}" if claims else ""
        raise InputError(f"give at least one claim to judge, among {', '.join(CLAIMS)}{unknown}")


def allowance(model: Any, sequence: Any, precision: Any = "float64") -> float:
    """The largest error in the log-likelihood, in nats, that honest rounding could make."""
    spec = to_spec(model)
    judge = _judge(spec, encode(sequence, spec.emissions), 1, 0.0, is_training=False)
    return float(Tolerance(Precision.named(precision), judge).worst_case(judge.log_likelihood, judge.length))


def _judge(spec: ModelSpec, batch: Batch, n_steps: int, pseudocount: float, is_training: bool) -> Judge:
    work, family = len(batch.values) * (n_steps if is_training else 1), spec.emissions
    is_long = spec.n_states > MOST_DENSE_STATES or work > REFERENCE_UP_TO or work * spec.n_states**2 > _REFERENCE_CELLS
    judge = judge_for(
        spec, batch, n_steps, pseudocount, use_engine=is_long or (is_training and not _reference_trains(spec))
    )
    if not family.emits_symbols and not judge.log_emissions.max() < np.inf:
        position = int((judge.log_emissions < np.inf).all(1).argmin())
        raise InvalidSequence(f"a log emission at position {position} is NaN or +inf")
    return judge


def _judge_of_best_routes(spec: ModelSpec, batch: Batch) -> Judge:
    """Compiling merges silent routes and splits durations, so the compiled model's best path is not the drawn one."""
    from ..inference.routes import over_best_routes

    def decode(routes: ModelSpec) -> tuple[list[Integers], Judge]:
        judge = _judge(routes, batch, 1, 0.0, is_training=False)
        return ([] if isinstance(judge.best, int) else [judge.best[0]]), judge

    return over_best_routes(spec, decode)[2]


def _reference_trains(spec: ModelSpec) -> bool:
    family = spec.emissions
    if spec.frozen or spec.drawing is not None:
        return False
    if family.emits_symbols:
        return len(set(family.ties)) == spec.n_states
    return family.numeric is family or family.is_by_state


def _is_float32(claim: Any) -> bool:
    """Of a list, the first few items tell."""
    if isinstance(claim, Mapping | tuple | list):
        return any(map(_is_float32, islice(claim.values() if isinstance(claim, Mapping) else claim, len(CLAIMS) + 1)))
    return "float32" in str(getattr(claim, "dtype", getattr(claim, "dtypes", "")))


def _finding(name: str, claim: Any, reader: Reader, tolerance: Tolerance, explain: bool) -> Finding:
    task, read = CLAIMS[name]
    try:
        trial = Trial(task, read(reader, claim), tolerance.truth, tolerance, reader.spec)
    except Malformed as error:
        if isinstance(claim, Cells | Words):
            raise InvalidFile(f"the file for {name} cannot be read: {error}") from None
        return _as_finding(name, "fault", misshapen(str(error)), None)
    outcome = trial.outcome()
    if outcome.level == Level.AGREES:
        return _as_finding(name, "pass", _noting_rounding(trial.claim, outcome), None)
    if outcome.level == Level.DRIFTS:
        why = known_errors.hidden_by_drift(trial, outcome) if explain or task in SCORES else None
        if why is None:
            return _as_finding(name, "precision loss", outcome, None)
        message = outcome.message.partition(": ")[2]  # without the excuse
        outcome = outcome._replace(kind="value", message=message[0].upper() + message[1:])
    else:
        why = known_errors.explain(trial, outcome) if explain else None
    return _as_finding(name, "convention" if why and why.is_convention else "fault", outcome, why)


def _noting_rounding(claim: Any, outcome: Outcome) -> Outcome:
    """Rounding may be only our guess, so a pass says when it has been allowed for."""
    parts = claim.values() if isinstance(claim, dict) else [claim]
    is_rounded = any(isinstance(part, Numbers) and part.units.any() for part in parts)
    return outcome._replace(message=f"{outcome.message[:-1]} to the digits given.") if is_rounded else outcome


def _as_finding(name: str, verdict: Verdict, outcome: Outcome, why: known_errors.Explanation | None) -> Finding:
    where = (outcome.kind, outcome.position, outcome.state, outcome.found, outcome.expected)
    cause = (why.cause, why.text, why.other_causes) if why else (None, None, ())
    return Finding(name, verdict, outcome.message, *where, *cause)

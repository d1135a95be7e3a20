"""Read claims, put each before the judge, and report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from ..adapters import to_spec
from ..core.errors import InputError, InvalidFile, UnsupportedModel, check_amount, check_count
from ..spec.groups import grouped, rows_of
from ..spec.model import ModelSpec
from ..spec.sequences import Batch, encode
from .choosing import best_routes_judge, graph_judge, judge_for
from .compare_numbers import misshapen
from .fitted import judge_fitted
from .judge import MOST_DENSE_STATES, Judge
from .reading import Reader
from .reading.numbers import Malformed
from .reading.tables import Cells, Words
from .report import Finding, Report
from .tolerances import FLOAT32, FLOAT64, NO_ERROR, Precision, Tolerance, model_error
from .trial import PATHS, SCORES, Trial
from .verdicts import as_finding, verdict_on

_BEST_PATH_TASKS = ("path", "log_probability")
_GRAPH_TASKS = (*SCORES, *PATHS, "posteriors")
_MOST_EXPLAINED = 3  # of several sequences that are wrong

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
    "fitted": ("fitted", Reader.model),
}


def validate(
    model: Any,
    sequence: Any,
    *,
    by: Any = None,
    lengths: Any = None,
    transitions: Any = None,
    precision: Any = None,
    decimals: int | None = None,
    model_decimals: int | None = None,
    first_state: int = 0,
    n_steps: int = 1,
    pseudocount: float = 0.0,
    explain: bool = True,
    **claims: Any,
) -> Report:
    """Judge claimed results for a model and a sequence, or several sequences.

    Args:
        by, lengths, transitions: as for the verbs.
        precision: "float64" or "float32", the arithmetic behind the claims. By default it is float32 for a
            float32 array or model, and float64 otherwise; and numbers with few digits count as rounded.
        decimals: the decimal places that the claims were rounded to. Text shows that by itself.
        model_decimals: those that the model's own numbers were rounded to, as in a paper.
        first_state: the number that a claimed path gives the first state: 1 for R and MATLAB.
        n_steps: the Baum-Welch steps behind `trained`.
        pseudocount: the one used in those steps.
        explain: whether to look for a known error behind a wrong claim, or behind posteriors or parameters that drift.
        **claims: any of `path` (Viterbi's) and its `log_probability` or `probability`; `log_likelihood` or
            `likelihood`; the tables `forward`, `backward` and `viterbi_table`, as logs or probabilities;
            `posteriors`; `posterior_path`; `trained`; and `fitted`, a model said to be a local maximum.
            For several sequences, a claim is a list with an item for each, their rows one after another,
            or the total log-likelihood.

    A claim that cannot be read is a fault in the report. A bad model, sequence or file raises InputError.
    """
    check_claim_names(claims)
    check_count("n_steps", n_steps)
    for name, places in (("decimals", decimals), ("model_decimals", model_decimals), ("first_state", first_state)):
        if places is not None:
            check_count(name, places, minimum=0)
    check_amount("pseudocount", pseudocount)
    read = partial(_read, sequence=sequence, transitions=transitions, by=by, lengths=lengths)
    spec, batch = read(given := to_spec(model))
    if spec.n_states > MOST_DENSE_STATES and (dense := sorted(claims.keys() & {"trained", "fitted", "viterbi_table"})):
        raise UnsupportedModel(f"`{dense[0]}` is judged for up to {MOST_DENSE_STATES:,} states, not {spec.n_states:,}")
    if "trained" in claims and not spec.is_plain:
        raise UnsupportedModel("where transitions vary, a step of training has no one right answer; claim `fitted`")
    judge = judge_for(spec, batch, n_steps if "trained" in claims else 0, pseudocount)
    guessed = FLOAT32 if _is_float32([model, *claims.values()]) else FLOAT64
    arithmetic = guessed if precision is None else Precision.named(precision)
    reader = Reader(spec, judge.length, decimals, precision is None, first_state)
    checker = Checker(judge, reader, arithmetic, model_decimals, explain)
    fitted = partial(judge_fitted, model=given, read=read, decimals=model_decimals if decimals is None else decimals)
    findings = tuple(checker.finding(name, claim, fitted) for name, claim in claims.items())
    remark = "It read the compiled states, so the compiling was not checked." if checker.skipped_graph else ""
    return Report(findings, "engine" if checker.used_engine else "reference", remark)


def check_claim_names(claims: Mapping[str, Any]) -> None:
    if not claims or not claims.keys() <= CLAIMS.keys():
        unknown = f", not {sorted(claims.keys() - CLAIMS.keys())}" if claims else ""
        raise InputError(f"give at least one claim to judge, among {', '.join(CLAIMS)}{unknown}")


def allowance(model: Any, sequence: Any, precision: Any = "float64") -> float:
    """The largest error in the log-likelihood, in nats, that honest rounding could make."""
    judge = judge_for(*_read(model, sequence))
    return Tolerance(Precision.named(precision), judge).allowance


def _read(model: Any, sequence: Any, **options: Any) -> tuple[ModelSpec, Batch]:
    spec = to_spec(model)
    if spec.is_plain and all(each is None for each in options.values()):
        data = grouped(sequence, None, None, spec.emissions.feature_names)
        if rows_of(data) is None:  # a frame's headings are for the verbs' reader to match
            return spec, encode(data, spec.emissions)
    from ..api.reading import read  # which loads Numba

    return read(spec, sequence, **options)


def _is_float32(claim: Any) -> bool:
    """Of a list, the first few items tell."""
    if isinstance(claim, Mapping | tuple | list):
        return any(map(_is_float32, islice(claim.values() if isinstance(claim, Mapping) else claim, len(CLAIMS) + 1)))
    return "float32" in str(getattr(claim, "dtype", getattr(claim, "dtypes", "")))


@dataclass
class Checker:
    """A model and its data, and how to judge claims about them."""

    judge: Judge
    reader: Reader
    precision: Precision
    model_decimals: int | None
    explain: bool
    used_engine: bool = False
    skipped_graph: bool = False

    def finding(self, name: str, claim: Any, fitted: Callable[[ModelSpec], Finding] | None = None) -> Finding:
        (task, read), reader, batch = CLAIMS[name], self.reader, self.judge.batch
        try:
            if task == "fitted" and fitted:
                self.used_engine |= self.judge.name == "engine"
                return fitted(read(reader, claim))
            if len(batch) == 1 or task == "trained" or (task == "log_likelihood" and reader.is_one_number(claim)):
                return self._verdict(name, read(reader, claim), self.judge, self.explain)
            return self._worst_sequence(name, reader.by_sequence(read, claim, batch.lengths))
        except Malformed as error:
            if isinstance(claim, Cells | Words):
                raise InvalidFile(f"the file for {name} cannot be read: {error}") from None
            return as_finding(name, "fault", misshapen(str(error)))

    def _worst_sequence(self, name: str, claims: list[Any]) -> Finding:
        def finding(index: int, explain: bool) -> Finding:
            found = self._verdict(name, claims[index], self.judge.of_sequence(index), explain)
            return replace(found, message=f"Sequence {index}: {found.message}", sequence=index)

        findings = [finding(index, explain=False) for index in range(len(claims))]
        if not (wrong := [index for index, each in enumerate(findings) if not each.ok]):
            worst = max(findings, key=lambda each: each.severity)
            return Finding(name, "pass", f"All {len(claims):,} sequences agree.") if worst.verdict == "pass" else worst
        if self.explain:  # the longest tell most about the cause
            longest = sorted(wrong, key=self.judge.batch.lengths.__getitem__, reverse=True)
            findings = [finding(index, explain=True) for index in longest[:_MOST_EXPLAINED]]
        worst = max(findings, key=lambda each: each.severity)
        return replace(worst, message=f"{worst.message} {len(wrong):,} of {len(claims):,} sequences do not pass.")

    def _verdict(self, name: str, claim: Any, judge: Judge, explain: bool) -> Finding:
        task, compiled, is_drawn = CLAIMS[name][0], judge, judge.spec.drawing is not None
        if is_drawn and task in _BEST_PATH_TASKS:
            judge = best_routes_judge(compiled)
        self.used_engine |= judge.name == "engine"
        error = NO_ERROR if self.model_decimals is None else model_error(judge, self.model_decimals)
        trial = Trial(task, claim, judge, Tolerance(self.precision, judge, error), self.reader.spec)
        finding = verdict_on(name, trial, explain)
        if not is_drawn:
            return finding
        is_in_graph = task in _GRAPH_TASKS and (
            task != "posteriors" or claim.values.shape[1:] == (len(compiled.spec.named.names),)
        )
        graph = graph_judge(compiled, best=task in _BEST_PATH_TASKS) if is_in_graph else None
        # The reference multiplies a graph's routes out in probabilities, so it would lose those that hubs keep in logs.
        if graph is None or (judge.spec.transition_model.n_hubs and judge.spec.logs.underflow()):
            self.skipped_graph = True
            return finding
        by_graph = verdict_on(name, replace(trial, judge=graph), explain=False)
        if by_graph.ok == finding.ok:
            return finding
        hint = "The compiled model disagrees with the graph here, which is a fault in hmmadapters. Please report it."
        return replace(by_graph, explanation=hint)

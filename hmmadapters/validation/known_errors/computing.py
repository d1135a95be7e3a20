"""Known errors in the model or the algorithm: the claim is the right answer to another question."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats, log
from ...core.errors import InvalidModel
from ...emissions.symbols import as_symbols
from ...spec.sequences import Batch
from ..judge import MOST_DENSE_STATES
from ..parameters import keys_of, with_parts
from ..tolerances import PRECISIONS
from ..trial import PATHS, SCORES, TABLES, TASKS, Catalogue, Trial

COMPUTING = Catalogue()
INFERENCE = (*SCORES, *TABLES, *PATHS, "posteriors")
VITERBI = ("path", "log_probability", "viterbi_table")
SMOOTHING = ("posteriors", "posterior_path")


def _on_logs(trial: Trial, log_emissions: Floats) -> Trial:
    spec, batch = trial.judge.spec, trial.judge.batch
    return trial.about(spec.replace(emissions=None, drawing=None), replace(batch, values=log_emissions))


def _has_one_table(trial: Trial) -> bool:
    return len(trial.judge.batch) == 1 and trial.judge.fits_in_tables


def _shares(logs: Floats) -> Floats:
    """Each row of logs as probabilities that sum to 1."""
    return np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))


@COMPUTING.add("transposed transition matrix", "Rows are the source state, but they were read as the target.", TASKS)
def _transposed_transitions(trial: Trial) -> Iterator[Trial]:
    if trial.judge.varying:
        yield trial.with_steps(lambda steps: steps.mT)
        return
    edges = trial.judge.spec.edges
    yield trial.with_model(transitions=edges._replace(sources=edges.targets, targets=edges.sources))


@COMPUTING.add(
    "transitions of another step", "Each step used the matrix of the step before it, or after it.", INFERENCE
)
def _steps_shifted(trial: Trial) -> Iterator[Trial]:
    if trial.judge.varying:
        yield trial.with_steps(lambda steps: np.concatenate([steps[:1], steps[:-1]]))
        yield trial.with_steps(lambda steps: np.concatenate([steps[1:], steps[-1:]]))
        yield trial.with_steps(lambda steps: np.roll(steps, 1, axis=0))


@COMPUTING.add("transitions do not vary", "The first matrix was used for every step.", INFERENCE)
def _first_step_kept(trial: Trial) -> Iterator[Trial]:
    if trial.judge.varying:
        yield trial.with_steps(lambda steps: np.broadcast_to(steps[:1], steps.shape))


@COMPUTING.add(
    "sequences joined", "They were read as one sequence, with a transition between each and the next.", TASKS
)
def _joined(trial: Trial) -> Iterator[Trial]:
    if len(trial.judge.batch) > 1 and not trial.judge.varying:
        yield trial.about(trial.judge.spec, Batch.of_one(trial.judge.batch.values))


@COMPUTING.add(
    "standard deviation for variance",
    "One was given where the other was expected. R and SciPy take standard deviations; the model holds variances.",
    TASKS,
)
def _spread_confused(trial: Trial) -> Iterator[Trial]:
    if (variances := _variances(trial)) is not None:
        for confused in (variances**2, np.sqrt(variances)):
            with suppress(InvalidModel):  # a full matrix may have no such reading
                yield trial.about(with_parts(trial.judge.spec, {"variances": confused}))


@COMPUTING.add(
    "2 pi left out",
    "Each feature's log density needs its own -log(2 pi) / 2. Paths and posteriors are the same without it.",
    (*SCORES, *TABLES),
    convention=True,
)
def _no_normal_constant(trial: Trial) -> Iterator[Trial]:
    if _variances(trial) is not None and trial.judge.fits_in_tables:
        n_seen = np.isfinite(trial.judge.numbers[:, : trial.judge.spec.emissions.n_responses]).sum(1, keepdims=True)
        for n_missing in (n_seen, (n_seen - 1).clip(0)):  # it may be there once, and not for each feature
            yield _on_logs(trial, trial.judge.log_emissions + n_missing * np.log(2 * np.pi) / 2)


def _variances(trial: Trial) -> Floats | None:
    family = trial.judge.spec.emissions.numeric
    return family.parameters[key] if family and (key := keys_of(family).get("variances")) else None


@COMPUTING.add("transposed emission matrix", "Rows are the states, but they were read as the symbols.", TASKS)
def _transposed_emissions(trial: Trial) -> Iterator[Trial]:
    spec = trial.judge.spec
    if (family := as_symbols(spec.emissions)) and family.probabilities.shape == (spec.n_states,) * 2:
        turned = family.with_parameters({"probabilities": family.probabilities.T}, range(spec.n_states))
        yield trial.with_model(emissions=turned)


@COMPUTING.add("start left out", "The start probabilities were not used: every state starts alike.", TASKS)
def _no_start(trial: Trial) -> Iterator[Trial]:
    n_states = trial.judge.spec.n_states
    for weight in (1.0, 1 / n_states):
        yield trial.with_model(start=np.full(n_states, weight))


@COMPUTING.add("end left out", "The model's end probabilities were not used.", TASKS)
def _no_end(trial: Trial) -> Iterator[Trial]:
    if trial.judge.spec.ends is not None:
        yield trial.with_model(ends=None)


@COMPUTING.add("uniform ends", "Each path was given an end probability of 1/K, as pomegranate does.", TASKS, True)
def _uniform_ends(trial: Trial) -> Iterator[Trial]:
    spec = trial.judge.spec
    # Training then learns ends. A claim without them has rows that sum to less than 1, which is no convention.
    if spec.ends is None and (trial.task != "trained" or "ends" in trial.claim):
        yield trial.with_model(ends=np.full(spec.n_states, 1 / spec.n_states))


@COMPUTING.add(
    "start precedes the first transition",
    "The start distribution was taken as that of a silent state 0, so one transition comes before the first emission.",
    TASKS,
    convention=True,
)
def _start_before_transition(trial: Trial) -> Iterator[Trial]:
    spec = trial.judge.spec
    if trial.judge.varying:
        return
    sources, targets, probabilities = spec.edges
    for combine in (np.maximum, np.add) if trial.task in VITERBI else (np.add,):
        start = np.zeros(spec.n_states)
        combine.at(start, targets, spec.start[sources] * probabilities)
        yield trial.with_model(start=start)


@COMPUTING.add(
    "compiled states",
    "This is right for the compiled states, which pomegranate's methods decode. The states as drawn are expected.",
    (*PATHS, "log_probability"),
    convention=True,
)
def _not_as_drawn(trial: Trial) -> Iterator[Trial]:
    model = trial.model
    is_drawn = model.drawing is not None or not model.named.is_identity
    if is_drawn and (trial.task in SCORES or trial.claim.is_numbered or model.named.is_identity):
        yield trial.about(model.replace(part_of=None))


@COMPUTING.add("posterior decoding given as Viterbi", "Each position has its likeliest state by itself.", ("path",))
def _posterior_decoding(trial: Trial) -> Iterator[Trial]:
    if trial.judge.fits_in_tables:
        yield replace(trial, task="posterior_path")


@COMPUTING.add("Viterbi given as posterior decoding", "This is the best single path.", ("posterior_path",))
def _viterbi_path(trial: Trial) -> Iterator[Trial]:
    yield replace(trial, task="path")


@COMPUTING.add(
    "no traceback",
    "Each position has the largest entry of its Viterbi column; the back-pointers were not followed.",
    ("path",),
)
def _no_traceback(trial: Trial) -> Iterator[Trial]:
    if trial.judge.name == "reference":  # only the reference keeps a Viterbi table, and it is slow
        yield replace(trial, task="posterior_path").with_answers(posteriors=_shares(trial.judge.viterbi_table))


@COMPUTING.add(
    "started only from the likeliest initial state",
    "Viterbi must start from every state: a worse start can lead to a better path.",
    VITERBI,
)
def _likeliest_start(trial: Trial) -> Iterator[Trial]:
    spec, states = trial.judge.spec, np.arange(trial.judge.spec.n_states)
    emitted = trial.judge.emitted(np.zeros_like(states), states)
    for first in {int(spec.start.argmax()), int((log(spec.start) + emitted).argmax())}:
        narrowed = trial.with_model(start=spec.start * (states == first))
        yield narrowed
        if trial.task == "viterbi_table":  # the first column is often written in full, and only then narrowed
            yield narrowed.with_answers(
                viterbi_table=np.vstack([trial.judge.viterbi_table[:1], narrowed.judge.viterbi_table[1:]])
            )


@COMPUTING.add(
    "maximum in place of sum",
    "This is the best path's value, not the sum over all paths.",
    ("log_likelihood", "forward"),
)
def _maximum_for_sum(trial: Trial) -> Iterator[Trial]:
    if len(trial.judge.batch) == 1 and (trial.task in SCORES or trial.judge.spec.n_states <= MOST_DENSE_STATES):
        yield replace(trial, task="log_probability" if trial.task in SCORES else "viterbi_table")


@COMPUTING.add("sum in place of maximum", "This is the sum over all paths, not the best path's value.", VITERBI[1:])
def _sum_for_maximum(trial: Trial) -> Iterator[Trial]:
    yield replace(trial, task="log_likelihood" if trial.task in SCORES else "forward")


@COMPUTING.add("filtering given as smoothing", "Only the forward table was used, so later data are ignored.", SMOOTHING)
def _filtering(trial: Trial) -> Iterator[Trial]:
    if trial.judge.fits_in_tables:
        yield trial.with_answers(posteriors=_shares(trial.judge.forward))


@COMPUTING.add(
    "Viterbi table given as posteriors",
    "These are the Viterbi table's rows, normalised, as from depmixS4's posterior() without type=\"smoothing\".",
    ("posteriors",),
)
def _viterbi_shares(trial: Trial) -> Iterator[Trial]:
    if trial.judge.name == "reference":
        yield trial.with_answers(posteriors=_shares(trial.judge.viterbi_table))


@COMPUTING.add(
    "backward recursion off by one",
    "The backward value at t must use the emission at t + 1, by the state at t + 1, and not the emission at t.",
    ("backward", "log_likelihood", *SMOOTHING),
)
def _backward_off_by_one(trial: Trial) -> Iterator[Trial]:
    if not _has_one_table(trial):
        return
    judge, logs = trial.judge, trial.judge.log_emissions
    with_own_emission = _on_logs(trial, np.vstack([logs[:-1], np.zeros_like(logs[:1])])).judge
    for backward in (
        _on_logs(trial, np.roll(logs, 1, axis=0)).judge.backward,  # x[t], emitted by the next state
        judge.backward + logs,  # x[t] as well as all that follows
        with_own_emission.backward + with_own_emission.log_emissions,  # x[t] by this state, and never the last
        np.vstack([judge.backward[1:], judge.backward[-1:]]),  # each row one place early
    ):
        total = float(np.logaddexp.reduce(judge.forward[0] + backward[0]))
        yield trial.with_answers(backward=backward, posteriors=_shares(judge.forward + backward), log_likelihood=total)


@COMPUTING.add("off by one", "The first or the last observation was left out.", TASKS)
def _observation_left_out(trial: Trial) -> Iterator[Trial]:
    judge, bounds = trial.judge, trial.judge.batch.bounds
    if judge.length > len(judge.batch) and not judge.varying:
        for left_out in (bounds[1:] - 1, bounds[:-1]):
            kept = np.delete(np.arange(judge.length), left_out)
            yield trial.about(judge.spec, Batch(judge.batch.values[kept], np.unique(kept.searchsorted(bounds))))
    if _has_one_table(trial) and trial.task != "trained":
        yield _on_logs(trial, np.vstack([np.zeros_like(judge.log_emissions[:1]), judge.log_emissions[1:]]))


@COMPUTING.add("off by one", "Each step used the observation of the position before it.", INFERENCE)
def _observations_lag(trial: Trial) -> Iterator[Trial]:
    if _has_one_table(trial) and trial.task != "backward":  # there it is the backward recursion's own mistake
        logs = trial.judge.log_emissions
        yield _on_logs(trial, np.vstack([logs[:1], logs[:-1]]))


UNDERFLOW = "A probability fell below the smallest number that the arithmetic holds, and became 0. Work in log space."


@COMPUTING.add("underflow", UNDERFLOW, INFERENCE)
def _states_lost(trial: Trial) -> Iterator[Trial]:
    """Scaled arithmetic drops each state that falls too far behind the column's leader."""
    if not _has_one_table(trial):
        return
    judge = trial.judge
    behind = judge.forward.max(1, keepdims=True) - judge.forward
    for precision in PRECISIONS.values():
        lost = np.isfinite(behind) & (behind > -np.log(precision.smallest) - np.log(precision.roundoff))
        if lost.any():
            yield _on_logs(trial, np.where(lost, -np.inf, judge.log_emissions))

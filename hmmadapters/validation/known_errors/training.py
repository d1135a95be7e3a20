"""Known errors of training, and those that come of avoiding zeros."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from hmmreference import symbol_counts

from ...core.probabilities import normalised
from ...emissions.symbols import as_symbols
from ..parameters import CHAIN_PARTS, from_counts, parameters_of, row_totals, with_parts
from ..trial import TASKS, Catalogue, Trial

TRAINING = Catalogue()


@TRAINING.add(
    "emission counts normalised over states",
    "Counts must be divided by their state's sum over the symbols, not by their symbol's sum over the states.",
    ("trained",),
)
def _normalised_over_states(trial: Trial) -> Iterator[Trial]:
    if (trained := trial.judge.trained) and "emissions" in trained:
        counts = trial.judge.counts["emissions"] + trial.judge.pseudocount
        for unseen in (np.zeros_like(counts), trained["emissions"]):
            yield trial.with_answers(trained={**trained, "emissions": normalised(counts, counts.sum(0), unseen)})


@TRAINING.add(
    "off by one",
    "Transition counts were divided by all of a state's visits, but no transition leaves the last position.",
    ("trained",),
)
def _last_visit_counted(trial: Trial) -> Iterator[Trial]:
    if trained := trial.judge.trained:
        counts = trial.judge.counts
        visits = (counts["transitions"].sum(1) + counts["ends"])[:, None]
        yield trial.with_answers(
            trained={**trained, "transitions": normalised(counts["transitions"], visits, trained["transitions"])}
        )


@TRAINING.add("off by one", "The emission counts leave out the last position, as the transitions do.", ("trained",))
def _last_emission_left_out(trial: Trial) -> Iterator[Trial]:
    judge = trial.judge
    if not judge.trained or judge.n_steps > 1 or judge.posteriors is None or judge.spec.drawing is not None:
        return
    weights, family = judge.posteriors.copy(), judge.spec.emissions
    weights[judge.batch.bounds[1:] - 1] = 0
    if symbols := as_symbols(family):
        pairs = zip(judge.sequences, judge.batch.split(weights), strict=True)
        family = symbols.updated(np.sum([symbol_counts(symbols.probabilities, *pair) for pair in pairs], 0))
    elif family.numeric:
        family = judge.reestimated(family.numeric, weights)
    parts = parameters_of(judge.spec.replace(emissions=family))
    yield trial.with_answers(trained=judge.trained | {name: parts[name] for name in parts.keys() - set(CHAIN_PARTS)})


@TRAINING.add(
    "part not trained", "The start, the transitions or the emissions were left as they were.", ("trained",), True
)
def _part_frozen(trial: Trial) -> Iterator[Trial]:
    judge = trial.judge
    if judge.trained and judge.n_steps == 1:
        for part, values in parameters_of(judge.spec).items():
            yield trial.with_answers(trained={**judge.trained, part: values})


@TRAINING.add("off by one", "These are the parameters after one step more, or one step less.", ("trained",))
def _another_step(trial: Trial) -> Iterator[Trial]:
    judge = trial.judge
    yield trial.about(judge.spec, n_steps=judge.n_steps + 1)
    if judge.n_steps > 1:
        yield trial.about(judge.spec, n_steps=judge.n_steps - 1)
    elif judge.trained:
        yield trial.with_answers(trained=parameters_of(judge.spec))


SMOOTHING = Catalogue()  # apart, since each has too many forms to be tried in pairs
_EPSILONS = (2.0**-52, 2.0**-23, *(10.0**-n for n in (20, 16, 15, 12, 10, 9, 8, 7, 6, 5)))
_FLOORS = (2.0**-1022, 1e-300, 1e-100, 2.0**-126, 1e-30, *_EPSILONS)
_PSEUDOCOUNTS = (*_EPSILONS, 1e-4, 1e-3, 0.01, 0.1, 0.5, 1.0)
_UNSEEN = 1e-13  # a relative change that no comparison notices
_MOST_CELLS_FOR_FLOORS = 4000  # positions x states x steps: each floor is a run of the reference


@SMOOTHING.add(
    "probability floor",
    "Zeros and small probabilities were raised, as by log(p + tiny) or max(p, tiny). The log of 0 must stay -inf.",
    TASKS,
)
def _floored(trial: Trial) -> Iterator[Trial]:
    spec = trial.judge.spec
    if max(trial.judge.length, spec.n_states) * spec.n_states * trial.judge.n_steps > _MOST_CELLS_FOR_FLOORS:
        return
    old = {part: values for part, values in parameters_of(spec).items() if part in (*CHAIN_PARTS, "emissions")}
    smallest = min(values.min() for values in old.values())
    for floor, lift in product(_FLOORS, (np.add, np.maximum)):
        if lift(smallest, floor) > smallest * (1 + _UNSEEN):
            yield trial.about(with_parts(spec, {part: lift(values, floor) for part, values in old.items()}))


@SMOOTHING.add("pseudocount", "The counts got another pseudocount than the `pseudocount` declared.", ("trained",))
def _another_pseudocount(trial: Trial) -> Iterator[Trial]:
    judge = trial.judge
    if not judge.trained or judge.n_steps > 1 or judge.spec.drawing is not None:
        return
    old = parameters_of(judge.spec)
    for amount, lifts_zeros in product((0.0, *_PSEUDOCOUNTS), (False, True)):
        new = from_counts(old, judge.counts, amount, lifts_zeros)
        for parts in (new, ["emissions"], ["transitions", "ends"], CHAIN_PARTS, ["transitions", "ends", "emissions"]):
            yield trial.with_answers(trained=judge.trained | {part: new[part] for part in parts if part in new})


@SMOOTHING.add(
    "row without counts",
    "A row that had no counts became all zeros or NaN. It must remain a distribution: keep the old one.",
    ("trained",),
)
def _empty_rows(trial: Trial) -> Iterator[Trial]:
    if not (trained := trial.judge.trained):
        return
    mended = dict(trial.claim)
    for part in mended.keys() & trained.keys() & {"transitions", "ends", "emissions"}:
        if (values := mended[part].values).shape == trained[part].shape:
            is_empty = (row_totals(part, trial.judge.counts, "ends" in trained) == 0) & ~(np.abs(values) > 0)
            mended[part] = replace(mended[part], values=np.where(is_empty, trained[part], values))
    yield trial.with_claim(mended)

"""Slips in a step of Baum-Welch."""

from collections.abc import Iterator

import numpy as np

from ...core.probabilities import normalised
from ..judge import parameters_of
from ..trial import Trial
from .slip import Catalogue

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
            yield trial.answering(trained={**trained, "emissions": normalised(counts, counts.sum(0), unseen)})


@TRAINING.add(
    "off by one",
    "Transition counts were divided by all of a state's visits, but no transition leaves the last position.",
    ("trained",),
)
def _last_visit_counted(trial: Trial) -> Iterator[Trial]:
    if trained := trial.judge.trained:
        counts = trial.judge.counts
        visits = (counts["transitions"].sum(1) + counts["ends"])[:, None]
        yield trial.answering(
            trained={**trained, "transitions": normalised(counts["transitions"], visits, trained["transitions"])}
        )


@TRAINING.add(
    "part not trained", "The start, the transitions or the emissions were left as they were.", ("trained",), True
)
def _part_frozen(trial: Trial) -> Iterator[Trial]:
    judge = trial.judge
    if judge.trained and judge.n_steps == 1:
        for part, values in parameters_of(judge.spec).items():
            yield trial.answering(trained={**judge.trained, part: values})


@TRAINING.add("off by one", "These are the parameters after one step more, or one step less.", ("trained",))
def _another_step(trial: Trial) -> Iterator[Trial]:
    judge = trial.judge
    yield trial.on(judge.spec, n_steps=judge.n_steps + 1)
    if judge.n_steps > 1:
        yield trial.on(judge.spec, n_steps=judge.n_steps - 1)
    elif judge.trained:
        yield trial.answering(trained=parameters_of(judge.spec))

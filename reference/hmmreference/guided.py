"""One round of training with partial labels, weights, Dirichlet priors and frozen parts, by EM or along best paths.

`allowed` is (T, K): whether the labels let each position be in each state. `pseudocounts` maps "start",
"transitions", "ends" and "emissions" to a number or an array, which is a Dirichlet's concentration less one.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hmmreference.chain import Chain
from hmmreference.counts import Counts, expected_counts
from hmmreference.decoding import path_log_probability
from hmmreference.logspace import Floats, log
from hmmreference.symbols import Observations, symbol_counts, symbol_log_emissions


class Example(NamedTuple):
    observations: Observations
    allowed: Any = True
    weight: float = 1.0
    path: Any = None  # for Viterbi training: the best path that the labels allow


class GuidedStep(NamedTuple):
    chain: Chain
    emissions: Floats
    objective: float  # before the step: the weighted log-likelihood plus the log prior


def guided_step(
    chain: Chain,
    emissions: Floats,
    examples: Sequence[Example],
    pseudocounts: Mapping[str, Any],
    frozen: Collection[str] = (),
) -> GuidedStep:
    """Raises ImpossibleSequence."""
    examples = [each for each in examples if each.weight > 0]
    counts = [_counts(chain, emissions, each) for each in examples]

    def total(of_each: Any) -> Any:
        return sum(each.weight * of_each(each, found) for each, found in zip(examples, counts, strict=True))

    used = {
        "start": total(lambda _, found: found.start),
        "transitions": total(lambda _, found: found.transitions),
        "ends": total(lambda _, found: found.ends),
        "emissions": total(lambda each, found: symbol_counts(emissions, each.observations, found.posteriors)),
    }
    is_visited = total(lambda _, found: found.posteriors.sum(axis=0)) > 0
    has_emitted = used["emissions"].reshape(chain.n_states, -1).any(axis=1)
    old = _parts(chain, emissions)
    free = _free_parts(chain, frozen)
    log_prior = 0.0
    for part in free:
        added = pseudocounts.get(part, 0.0) * (old[part] > 0)
        log_prior += float(np.sum(added * log(np.where(old[part] > 0, old[part], 1.0))))
        used[part] = used[part] + (added.T * {"start": True, "emissions": has_emitted}.get(part, is_visited)).T

    new = dict(old)
    for part in free & {"start", "emissions"}:
        new[part] = _rescaled(used[part], old[part])
    if "ends" in free:  # ending is one more way to leave a state
        exits = _rescaled(*(np.column_stack([each["transitions"], each["ends"]]) for each in (used, old)))
        new["transitions"], new["ends"] = exits[:, :-1], exits[:, -1]
    elif "transitions" in free:
        new["transitions"] = _rescaled(used["transitions"], old["transitions"])
    objective = total(lambda _, found: found.log_likelihood) + log_prior
    return GuidedStep(Chain(new["start"], new["transitions"], new["ends"]), new["emissions"], objective)


def n_free_parameters(chain: Chain, emissions: Floats, frozen: Collection[str] = ()) -> int:
    """The dimension of the space that training moves in: its coordinates, less one for each sum that is fixed."""
    parts, free, rows = _parts(chain, emissions), _free_parts(chain, frozen), []
    for part in free - {"ends"}:
        with_ends = part == "transitions" and "ends" in free
        table = np.column_stack([parts[part], parts["ends"]]) if with_ends else parts[part]
        rows += table.reshape(-1, table.shape[-1]).tolist()
    return sum(sum(cell > 0 for cell in row) - 1 for row in rows if any(row))


def _parts(chain: Chain, emissions: Floats) -> dict[str, Any]:
    return {"start": chain.start, "transitions": chain.transitions, "ends": chain.ends, "emissions": emissions}


def _free_parts(chain: Chain, frozen: Collection[str]) -> set[str]:
    has_free_ends = chain.ends is not None and "transitions" not in frozen
    return {"start", "transitions", "emissions", *(["ends"] if has_free_ends else [])} - set(frozen)


def _counts(chain: Chain, emissions: Floats, example: Example) -> Counts:
    logs = np.where(example.allowed, symbol_log_emissions(emissions, example.observations), -math.inf)
    if example.path is None:
        return expected_counts(chain, logs)
    visits = np.eye(chain.n_states)[example.path]
    return Counts(
        visits[0], visits[:-1].T @ visits[1:], visits[-1], visits, path_log_probability(chain, logs, example.path)
    )


def _rescaled(counts: Floats, old: Floats) -> Floats:
    """Each row of counts, scaled to the old row's sum. A row without counts stays as it was."""
    totals = counts.sum(axis=-1, keepdims=True)
    return np.divide(counts * old.sum(axis=-1, keepdims=True), totals, out=old.copy(), where=totals > 0)

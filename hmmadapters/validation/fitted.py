"""Whether a fitted model is a local maximum of the likelihood, and the same one as another model leads to.

The engine climbs from it, and the judge scores where that ends, so a fault of the engine cannot raise an alarm.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from ..core.errors import InputError
from ..core.probabilities import normalised
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from .choosing import judge_for
from .judge import Judge
from .parameters import CHAIN_PARTS, closest_order, parameters_of, row_totals, with_parts
from .report import Finding
from .tolerances import model_error

Reading = Callable[[ModelSpec], tuple[ModelSpec, Batch]]

_CONVERGED = 0.01  # nats: a fit that could gain less is at its maximum, for any use
_MAX_ITER, _TOL = 1000, 1e-7
_STATIONARY = 1e-6  # nats gained in a step
_NUDGE, _N_NUDGES = 0.05, 2


def judge_fitted(claimed: ModelSpec, model: ModelSpec, read: Reading, decimals: int | None) -> Finding:
    """Each model reads the data for itself, since they may differ in their columns or their formulas."""
    claimed, batch = read(claimed)
    judge = judge_for(claimed, batch)
    if (own := judge.log_likelihood) == -np.inf:
        return Finding("fitted", "fault", "The data are impossible under it.", "impossible")
    slack = _CONVERGED + (0.0 if decimals is None else model_error(judge, decimals).total)
    why = "stopped early", "More steps of EM raise the likelihood. A prior or a penalty would explain that too."
    if _optimised(claimed, batch, max_iter=1).log_likelihood < own + _STATIONARY:
        why = "saddle point", "EM stays there, but climbs after a nudge. Are two states alike, or is a zero locked in?"
    for start in (claimed, *_perturbed(claimed, model)):
        if (climbed := _optimised(start, batch).log_likelihood) > own + slack:
            break
    if (gain := climbed - own) > slack:
        message = f"It is not a local maximum: its log-likelihood is {own:.10g}, and one nearby has {climbed:.10g}."
        return Finding("fitted", "fault", message, "value", None, None, own, climbed, *why, error=gain)
    message = f"It is a local maximum, with a log-likelihood of {own:.10g}."
    with suppress(InputError):  # the data may be impossible under the other model
        message += " " + _comparison(judge, _optimised(*read(model)), slack)
    return Finding("fitted", "pass", message)


def _optimised(spec: ModelSpec, batch: Batch, max_iter: int = _MAX_ITER) -> Judge:
    from ..training.baum_welch import baum_welch

    return judge_for(baum_welch(spec, batch, max_iter, _TOL, 0.0, None).model, batch)


def _perturbed(spec: ModelSpec, model: ModelSpec) -> Iterator[ModelSpec]:
    """Slightly moved at random, and off any zero that the `model` does not have too."""
    rng, family = np.random.default_rng(0), spec.emissions.numeric
    has_plain_rows = spec.drawing is None and spec.is_plain and spec.start_model is None and not spec.frozen
    for _ in range(_N_NUDGES):
        nudged = spec
        if has_plain_rows:
            rows, others = {}, parameters_of(model)
            for part, values in parameters_of(spec).items():
                if part in (*CHAIN_PARTS, "emissions"):
                    is_free = others[part].all() if part in others else False  # whatever the order of the states
                    rows[part] = (values + 1e-4 * is_free) * np.exp(_NUDGE * rng.standard_normal(values.shape))
            if "emissions" in rows:
                rows["emissions"] = rows["emissions"][list(spec.emissions.ties)]
            totals = {part: row_totals(part, rows, "ends" in rows) for part in rows}
            nudged = with_parts(spec, {part: normalised(rows[part], totals[part], rows[part]) for part in rows})
        if family is not None and "emissions" not in spec.frozen:
            free = family.free_parameters()
            nudged = nudged.replace(emissions=free.emissions(free.vector + rng.normal(0, _NUDGE, len(free.vector))))
        if not (form := spec.transition_model).is_fixed and hasattr(form, "vector") and not spec.frozen:
            nudged = nudged.replace(transitions=form.with_vector(form.vector + rng.normal(0, _NUDGE, len(form.vector))))
        yield nudged


def _comparison(claimed: Judge, other: Judge, slack: float) -> str:
    """States are matched by their posteriors, which needs no knowledge of their parameters."""
    if abs(lead := other.log_likelihood - claimed.log_likelihood) > slack:
        side = "higher" if lead > 0 else "lower"
        return f"Training from the model given finds a {side} one, {other.log_likelihood:.10g}."
    assert claimed.posteriors is not None and other.posteriors is not None
    order = closest_order(claimed.posteriors, other.posteriors)
    if (order == np.arange(len(order))).all():
        return "Training from the model given finds the same one."
    pairs = (
        f"{claimed.spec.state_names[at]!r} is {name!r}" for at, name in zip(order, other.spec.state_names, strict=True)
    )
    return (
        f"Training from the model given finds the same one, with the states in another order: its {', '.join(pairs)}."
    )

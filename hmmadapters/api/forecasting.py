"""Where a chain is going: over the next steps, and in the long run."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..adapters import to_spec
from ..core.arrays import Floats
from ..core.edges import Edges
from ..core.errors import InputError, InvalidSequence, UnsupportedModel, check_count
from ..core.formulas import columns_of
from ..core.frames import frame_of_columns
from ..core.probabilities import as_floats, sums_to_one
from ..inference.filtering import Stream, filtered
from ..inference.inputs import log_emissions
from ..spec.containers import is_frame, numbers_of
from ..spec.groups import grouped, rows_of
from ..spec.model import ModelSpec
from ..transitions.log_linear import LogLinear
from .covariates import covariate_table, emission_covariates, unobserved
from .reading import read


@dataclass(eq=False)
class Forecast:
    """P(state | the sequence) for each position after its end, given that the sequence goes on that far."""

    spec: ModelSpec = field(repr=False)
    compiled: Floats = field(repr=False)  # (steps, compiled states)
    covariates: Floats | None = field(repr=False)  # of the emissions, at each step

    @property
    def probabilities(self) -> Floats:
        """(steps, states)."""
        return self.spec.named.columns(self.compiled)

    def density(self, values: Any) -> Floats:
        """The probability, or the density, of each of some values at each step, as (steps, values)."""
        family = self.spec.emissions
        if family.order:
            raise UnsupportedModel("these emissions depend on the values before them, so sample their future instead")
        if family.covariates and self.covariates is None:
            raise InputError(f"the emissions read the columns {list(family.covariates)}: forecast with covariates=")
        if self.covariates is None:
            return self.compiled @ np.exp(log_emissions(*read(self._independent(), values))).T
        if is_frame(values):
            values = numbers_of(columns_of(values, family.response_names or tuple(values.columns)), family)
        responses = as_floats(values, "the values")
        if responses.shape[1:] not in ((), (family.n_responses,)) or responses.size % family.n_responses:
            raise InvalidSequence(f"the values have shape {responses.shape}, not (values, {family.n_responses})")
        responses = responses.reshape(-1, family.n_responses)
        rows = (family.encode(np.hstack([responses, np.tile(given, (len(responses), 1))])) for given in self.covariates)
        return np.array(
            [
                np.exp(family.log_probabilities(each)) @ weights
                for each, weights in zip(rows, self.compiled, strict=True)
            ]
        )

    def _independent(self) -> ModelSpec:
        """The emissions alone, on a chain that reads no covariates."""
        states, ones = np.arange(self.spec.n_states), np.ones(self.spec.n_states)
        return ModelSpec(ones / len(ones), Edges(states, states, ones), self.spec.emissions)

    def to_frame(self) -> Any:
        """A column for each state, and a row for each step ahead, from 1."""
        frame = frame_of_columns(dict(zip(self.spec.named.names, self.probabilities.T, strict=True)))
        return frame.set_axis(frame.index + 1).rename_axis("step")


def forecast(model: Any, sequence: Any, steps: int | None = None, *, covariates: Any = None) -> Forecast:
    """The states and values to come after one sequence.

    Args:
        steps: how many positions to look ahead.
        covariates: in place of `steps`, the future rows of the times and covariates that the model reads.
    """
    spec, batch = read(model, sequence := grouped(sequence))
    if len(batch) != 1:
        raise InvalidSequence(f"a forecast follows one sequence, and these are {len(batch)}")
    if spec.transition_model.has_length:
        raise UnsupportedModel("this model has a rate for each step of the sequence, and none for the steps after it")
    future = table = covariate_table(spec, covariates)
    if future is not None and steps not in (None, len(future)):
        raise InputError(f"steps is {steps}, but the covariates have {len(future)} rows")
    check_count("steps", steps := steps if future is None else len(future))
    compiled = spec.replace(ends=None, part_of=None, drawing=None)
    last = filtered(compiled, Stream(), batch)[0][-1]
    if spec.chain_columns:
        import pandas as pd

        table = pd.concat([columns_of(rows_of(sequence), spec.chain_columns).tail(1), future])
    blind, ahead = unobserved(compiled.replace(start=last), 1 + steps, table)  # type: ignore[operator]
    return Forecast(spec, filtered(blind, Stream(), ahead)[0][1:], emission_covariates(spec, future))


def stationary(model: Any, covariates: Any = None) -> Floats:
    """The share of the time that the chain spends in each state, in the long run.

    Given a data frame of covariates, there is a row for each of its rows, as if those were to hold for ever.
    """
    spec = to_spec(model)
    if spec.ends is not None and not sums_to_one(spec.row_totals):
        raise UnsupportedModel("a model that ends has no stationary distribution")
    if covariates is None:
        return spec.named.columns(spec.transition_model.stationary())
    if not isinstance(spec.transition_model, LogLinear):
        raise InputError("this model's transitions have no covariates")
    return spec.named.columns(spec.transition_model.stationary_at(covariates))

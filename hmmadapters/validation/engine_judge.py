"""The engine, standing in for the reference where that would take too long. Importing this loads Numba."""

from functools import cached_property
from typing import Any

import numpy as np

from .. import engine
from ..core.arrays import Floats, Integers, log
from ..core.errors import ImpossibleSequence
from ..emissions.symbols import as_symbols
from ..engine import Block, plan_jobs
from ..inference import counting, inference, inputs
from ..spec.model import ModelSpec
from ..training import baum_welch as training
from .judge import Judge
from .parameters import Parameters, parameters_of


class EngineJudge(Judge):
    name = "engine"

    @cached_property
    def _observations(self) -> engine.Observations:
        return inputs.observations_of(self.spec, self.batch)

    @cached_property
    def log_emissions(self) -> Floats:
        return inputs.log_emissions(self.spec, self.batch)

    def emitted(self, positions: Integers, states: Integers) -> Floats:
        logs = np.empty(len(positions))
        for block in plan_jobs(self.batch.bounds, self.spec.n_states)[0]:
            inside = slice(*positions.searchsorted([block.start, block.stop]))
            if inside.start < inside.stop:
                table, rows = self._observations.emissions(block)
                logs[inside] = table.logs[rows[positions[inside] - block.start], states[inside]]
        return logs

    @cached_property
    def log_likelihood(self) -> float:
        return float(inference.log_likelihoods(self.spec, self.batch).sum())

    @cached_property
    def best(self) -> tuple[Integers, float] | int:
        return self._decode(self._observations)

    def best_within(self, labels: Integers, label_of_state: Integers) -> tuple[Integers, float] | int:
        def allowed(start: int, stop: int) -> Floats:
            table, rows = self._observations.emissions(Block(start, stop, 0, np.array([0, stop - start])))
            return np.where(labels[start:stop, None] == label_of_state, table.logs[rows], -np.inf)

        return self._decode(engine.MatrixObservations(allowed, self.batch.bounds, self.spec.n_states))

    def _decode(self, observations: engine.Observations) -> tuple[Integers, float] | int:
        path, ([score], [impossible_at]) = engine.best_paths(inputs.chain_of(self.spec, self.batch), observations)
        return (path, float(score)) if score > -np.inf else int(impossible_at)

    @cached_property
    def forward(self) -> Floats:
        return inference.log_table(self.spec, self.batch, backward=False)

    @cached_property
    def backward(self) -> Floats:
        return inference.log_table(self.spec, self.batch, backward=True)

    @cached_property
    def posteriors(self) -> Floats | None:
        try:
            return inference.posteriors(self.spec, self.batch)[0]
        except ImpossibleSequence:
            return None

    def _after(self, n_steps: int) -> ModelSpec:
        return training.baum_welch(self.spec, self.batch, n_steps, 0.0, self.pseudocount, None).model

    @cached_property
    def trained(self) -> Parameters | None:
        try:
            return parameters_of(self._after(self.n_steps))
        except ImpossibleSequence:
            return None

    @cached_property
    def counts(self) -> Parameters:
        spec = self._after(self.n_steps - 1).without_hubs()
        counts, _ = counting.expected_counts(spec, self.batch)
        parts = {
            "start": counts.start,
            "transitions": spec.edges.as_matrix(spec.n_states, counts.edges),
            "ends": counts.ends,
        }
        parts["visits"] = parts["transitions"].sum(1) + parts["ends"]
        if symbols := as_symbols(spec.emissions):
            parts["emissions"] = symbols.pooled_counts(counts.emissions, 0.0)
        return parts


class JumpJudge(EngineJudge):
    """For stay or jump among many states, where the reference's matrix for each step would not fit in memory."""

    @cached_property
    def degree(self) -> int:
        return self.spec.n_states

    def log_moves(self, path: Integers, steps: Integers) -> Floats:
        form: Any = self.spec.transition_model
        covariates, positions, starts = self.batch.covariates, np.minimum(steps, len(path) - 1), self.spec.start
        rates = form.rate * covariates.rows[:, 0].take(covariates.index[positions], mode="clip")
        sources, targets = path[steps - 1], path[positions]
        moves = np.exp(-rates) * (sources == targets) - np.expm1(-rates) * form.targets[targets]
        if inputs.starts_of(self.spec, self.batch) is not None:  # which are in the first emissions already
            starts = np.ones_like(starts)
        return log(np.select([steps == 0, steps == len(path)], [starts[targets], 1.0], moves))

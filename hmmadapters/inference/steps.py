"""What the engine runs to decode a batch, and how to read its answers by position."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Integers, index_type
from ..engine import Block, Chain, Observations, Scores, Smoothed
from ..engine.varying.edge_states import STEPS, EdgesAndStates, through_edges
from ..engine.varying.matrices import MAX_STATES, MatrixSteps
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from .inputs import chain_of, observations_of, require_possible
from .varying import checked_edges


def matrix_steps(spec: ModelSpec, batch: Batch) -> MatrixSteps | None:
    """A shortcut to try before `Steps`, if the batch has transitions that suit it."""
    steps = spec.transition_model.steps(batch.covariates, batch.bounds)
    if steps is None or steps[0].ndim != 3 or spec.n_states > MAX_STATES:
        return None
    return MatrixSteps(chain_of(spec), observations_of(spec, batch), steps, spec.row_totals)


class Steps(NamedTuple):
    """The engine takes one step a position or, if the transitions vary, two. The last is in the model's own states."""

    spec: ModelSpec
    batch: Batch
    chain: Chain
    observations: Observations
    per_position: int = 1
    leads_to: Integers | None = None  # the model's state for each of the chain's, if they differ

    @staticmethod
    def of(spec: ModelSpec, batch: Batch) -> "Steps":
        chain, observations = chain_of(spec), observations_of(spec, batch)
        if (steps := spec.transition_model.steps(batch.covariates, batch.bounds)) is None:
            return Steps(spec, batch, chain, observations)
        sources, targets, columns = checked_edges(spec, batch, steps)
        chain, leads_to = through_edges(chain, sources, targets)
        return Steps(spec, batch, chain, EdgesAndStates(observations, steps, columns), STEPS, leads_to)

    def require_possible(self, scores: Scores) -> None:
        if self.leads_to is not None:
            scores = scores._replace(impossible_at=scores.impossible_at // STEPS)
        require_possible(scores, self.batch)

    def drawn_states(self) -> Integers:
        """The drawn state of each of the chain's."""
        return self.spec.named.path(np.arange(self.spec.n_states) if self.leads_to is None else self.leads_to)

    def path(self, steps: Integers) -> Integers:
        """The chain's paths, along the last axis, as the model's."""
        return steps if self.leads_to is None else steps[..., 1::STEPS].astype(index_type(self.spec.n_states))

    def smoothed(self, steps: Smoothed) -> Smoothed:
        """A block's positions and posteriors, as the model's."""
        if self.leads_to is None:
            return steps
        start, stop = steps.block.start // STEPS, steps.block.stop // STEPS
        block = Block(
            start, stop, steps.block.first_sequence, (steps.block.start + steps.block.bounds) // STEPS - start
        )
        rows = slice(1 - steps.block.start % STEPS, None, STEPS)
        return steps._replace(block=block, posteriors=steps.posteriors[rows, : self.spec.n_states])

"""pomegranate's training methods, on the engine."""

import time
from typing import Any

import numpy as np
import torch
from pomegranate.distributions import Categorical

from ...algorithms.counting import Counts, expected_counts, given_counts
from ...algorithms.inference import posteriors_and_edge_counts
from ...algorithms.training import reestimate_chain
from ...core.arrays import Floats
from ...core.emissions import GivenLogEmissions
from ...core.errors import InputError, InvalidSequence
from ...core.probabilities import normalised, sums_to_one
from ...core.sequences import encode
from ...core.spec import ModelSpec
from .distributions import distinct, refresh, update
from .emissions import DistributionTally, TabulatedDistributions
from .inference import InferenceMethods
from .parameters import edge_values, to_spec, write_chain
from .queries import Query, as_blocks, is_text, observed, query, sequence_weights, with_priors
from .tensors import as_array, as_tensor


class TrainingMethods(InferenceMethods):
    """An impossible sequence is an error, and a state that is never visited keeps its parameters."""

    def fit(self, X: Any, sample_weight: Any = None, priors: Any = None) -> Any:
        """Baum-Welch, in place, until the log-likelihood gains less than `tol` or `max_iter` steps are done."""
        self._initialize_from(X)
        spec = to_spec(self)
        batch = encode(X if is_text(X) else [each for block in as_blocks(X, "X") for each in block], spec.emissions)
        weights = sequence_weights(sample_weight, len(batch))
        # Normalising rows and ends can lower the likelihood once, and that is not convergence.
        first_may_fall = self.learns_ends and not sums_to_one(spec.row_totals + (1 if spec.ends is None else spec.ends))
        previous = -np.inf
        for iteration in range(self.max_iter):
            started, data = time.time(), Query(to_spec(self), batch)
            total = self._summarize(data, with_priors(data, priors), weights).sum()
            gain, previous = total - previous, total
            if self.verbose and iteration:
                print(f"[{iteration}] Improvement: {gain}, Time: {time.time() - started:4.4}s")
            if gain < self.tol and not (iteration == 1 and first_may_fall and gain < 0):
                break
            self.from_summaries()
        self._reset_cache()
        return self

    def summarize(self, X: Any, sample_weight: Any = None, emissions: Any = None, priors: Any = None) -> torch.Tensor:
        """Add the expected counts of X to those kept so far. Returns the unweighted log-likelihoods."""
        self._initialize_from(X)
        data = observed(self, X)
        scored = with_priors(data, priors) if emissions is None else query(self, None, emissions, None)
        if not np.array_equal(scored.batch.bounds, data.batch.bounds):
            raise InputError("emissions must have the sequences and the length of X")
        return self._result(self._summarize(data, scored, sequence_weights(sample_weight, len(data.batch))))

    @torch.no_grad()
    def _summarize(self, data: Query, scored: Query, weights: Floats) -> Floats:
        """Count the values of `data`, by the posteriors of `scored`."""
        tally = DistributionTally(self.distributions)
        try:
            if scored is data:
                counts, log_likelihoods = expected_counts(*data, weights, tally)
            else:
                posteriors, edge_counts, log_likelihoods = posteriors_and_edge_counts(*scored, as_logs=False)
                counts = given_counts(*data, posteriors.__getitem__, weights, tally)
                counts.edges = weights @ edge_counts
        except BaseException:
            self._reset_cache()  # the distributions may hold part of this batch
            raise
        if isinstance(data.spec.emissions, TabulatedDistributions):
            data.spec.emissions.add_counts(self.distributions, counts.emissions)
        if not self.frozen:
            self._xw_starts_sum.add_(self._result(counts.start))
            self._xw_sum.add_(self._result(edge_values(self, data.spec, counts.edges)))
            self._xw_ends_sum.add_(self._result(counts.ends))
        return log_likelihoods

    @torch.no_grad()
    def from_summaries(self) -> None:
        """Set the parameters from the counts kept, and clear those."""
        for distribution, _ in distinct(self.distributions):
            update(distribution)
        if not self.frozen and self.inertia < 1:
            old = to_spec(self, GivenLogEmissions(self.n_distributions))
            if self.learns_ends and old.ends is None:
                old = old.replace(ends=np.ones(old.n_states))
            edge_counts = as_array(self._xw_sum)
            edge_counts = edge_counts[old.edges.sources, old.edges.targets] if edge_counts.ndim == 2 else edge_counts
            counts = Counts(as_array(self._xw_starts_sum), edge_counts, as_array(self._xw_ends_sum))
            write_chain(self, _blend(old, reestimate_chain(old, counts), float(self.inertia)))
        self._reset_cache()

    def _initialize_from(self, X: Any) -> None:
        if all(distribution._initialized for distribution in self.distributions or ()):
            if self.distributions and not self._initialized:
                self._initialize()
            return
        values = as_tensor(np.concatenate([block.reshape(-1, block.shape[-1]) for block in as_blocks(X, "X")]))
        blank = [each for each, _ in distinct(self.distributions) if not each._initialized]
        if all(type(each) is Categorical for each in blank):
            _initialize_categoricals(blank, values, self.random_state)
            self.d = values.shape[-1]
            self._initialize()
            return
        self._initialize(values[None].to(self.device))
        for distribution in blank:  # k-means can leave a state with no data
            if not all(parameter.isfinite().all() for parameter in distribution.parameters()):
                refresh(distribution.fit(values))


def _initialize_categoricals(blank: list[Any], values: torch.Tensor, random_state: np.random.RandomState) -> None:
    """Symbol frequencies, jittered. pomegranate's k-means would give each state symbols that no other can emit."""
    if values.min() < 0 or not torch.equal(values.long().to(values.dtype), values):
        raise InvalidSequence("a categorical distribution needs whole numbers from 0")
    n_keys = max(int(values.max()) + 1, *(each.n_keys or 0 for each in blank))
    frequencies = np.array([np.bincount(feature, minlength=n_keys) + 1 for feature in values.long().numpy().T])
    for distribution in blank:
        weights = frequencies * random_state.uniform(0.5, 1.5, frequencies.shape)
        distribution._initialize(*weights.shape)
        distribution.probs.copy_(torch.from_numpy(weights / weights.sum(1, keepdims=True)))
        distribution._reset_cache()


def _blend(old: ModelSpec, new: ModelSpec, inertia: float) -> ModelSpec:
    """Average probabilities, not logs, and give each row the total that the update gave it."""
    if inertia == 0:
        return new
    old_ends, new_ends = (np.zeros(spec.n_states) if spec.ends is None else spec.ends for spec in (old, new))
    old_totals = old.row_totals + old_ends
    rescale = normalised(new.row_totals + new_ends, old_totals, old_totals)
    edges = inertia * old.edges.probabilities * rescale[old.edges.sources] + (1 - inertia) * new.edges.probabilities
    return new.replace(
        start=inertia * old.start + (1 - inertia) * new.start,
        transitions=new.edges._replace(probabilities=edges),
        ends=None if new.ends is None else inertia * old_ends * rescale + (1 - inertia) * new_ends,
    )

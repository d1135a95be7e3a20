"""pomegranate's training methods, on the engine."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pomegranate.distributions import Categorical, IndependentComponents
from pomegranate.kmeans import KMeans

from ...core.arrays import Floats
from ...core.errors import InputError, InvalidModel, InvalidSequence
from ...core.probabilities import normalised, sums_to_one
from ...emissions.foreign import GivenLogEmissions
from ...inference.backend import Backend
from ...inference.counting import Counts, given_counts
from ...inference.inference import posteriors_and_edge_counts
from ...spec.model import PARTS, ModelSpec
from ...spec.sequences import Batch, encode
from ...training.baum_welch import reestimate, reestimate_chain
from ...training.priors import Pseudocounts
from .copies import as_array, detached_copy, distinct, has_counts, parameters_of, parts, refresh
from .distributions import estimates, input_tensor, widened
from .emissions import DistributionAccumulator, NumericDistributions, TabulatedDistributions, update_all
from .inference import InferenceMethods
from .parameters import edge_values, to_spec, write_chain
from .queries import Query, Resident, as_blocks, is_for_verbs, observed, query, resident, sequence_weights, with_priors


class TrainingMethods(InferenceMethods):
    """An impossible sequence is an error, and a state that is never visited keeps its parameters."""

    def fit(self, X: Any, sample_weight: Any = None, priors: Any = None) -> Any:
        """Baum-Welch, in place, until the log-likelihood gains less than `tol` or `max_iter` steps are done."""
        blocks = [] if is_for_verbs(X) else as_blocks(X, "X")
        self._initialize_from(X)
        spec = to_spec(self)
        is_one_block = len(blocks) == 1 and blocks[0].size
        batch = encode(blocks[0] if is_one_block else [row for block in blocks for row in block] or X, spec.emissions)
        weights, backend = sequence_weights(sample_weight, len(batch), len(blocks)), self._backend()
        if priors is None and self._trains_as_spec(spec):
            self._fit_spec(spec, batch, weights, backend)
            return self

        def summarized() -> Floats:
            data = Query(to_spec(self), batch)
            return self._summarize(data, with_priors(self, data, priors), weights, backend)

        with widened(self.distributions):
            self._iterate(spec, summarized, self.from_summaries)
        self._reset_cache()
        return self

    def _iterate(self, spec: ModelSpec, e_step: Callable[[], Floats], m_step: Callable[[], None]) -> None:
        """By pomegranate's rule of stopping, which is not that of `training.em`."""
        previous = -np.inf
        for iteration in range(self.max_iter):
            started, total = time.time(), e_step().sum()
            gain, previous = total - previous, total
            if self.verbose and iteration:
                print(f"[{iteration}] Improvement: {gain}, Time: {time.time() - started:4.4}s")
            if gain < self.tol and not (iteration == 1 and gain < 0 and self._normalises(spec)):
                break
            m_step()

    def _normalises(self, spec: ModelSpec) -> bool:
        """Whether the first step makes rows and ends sum to 1. That can lower the likelihood, and is no convergence."""
        return self.learns_ends and not sums_to_one(spec.row_totals + (1 if spec.ends is None else spec.ends))

    def _trains_as_spec(self, spec: ModelSpec) -> bool:
        """Whether the update is our own M step, with no counts kept from before. The tensors are then set once."""
        if not isinstance(spec.emissions, TabulatedDistributions | NumericDistributions) or spec.drawing is not None:
            return False
        if spec.exact_logs is not None or self._buffers["inertia"].item() or self.max_iter < 1:  # type: ignore[union-attr]
            return False
        return spec.emissions.trains_plainly and not has_counts(self)

    def _fit_spec(self, spec: ModelSpec, batch: Batch, weights: Floats, backend: Backend) -> None:
        trained, counts = spec, None

        def e_step() -> Floats:
            nonlocal counts
            counts, scores = backend.expected_counts(trained, batch, weights)
            return scores

        def m_step() -> None:
            nonlocal trained
            trained = reestimate(self._with_ends(trained), counts, Pseudocounts())  # type: ignore[arg-type]

        try:
            self._iterate(spec, e_step, m_step)
        finally:  # an interrupted fit keeps its progress
            if trained is not spec:
                write_chain(self, trained)
                trained.emissions.write(self.distributions)  # type: ignore[attr-defined]

    def _with_ends(self, spec: ModelSpec) -> ModelSpec:
        """As pomegranate trains it: a model without an end state gains one."""
        gains_ends = self.learns_ends and spec.ends is None
        return spec.replace(ends=np.ones(spec.n_states), drawing=None) if gains_ends else spec

    def summarize(self, X: Any, sample_weight: Any = None, emissions: Any = None, priors: Any = None) -> torch.Tensor:
        """Add the expected counts of X to those kept so far. Returns the unweighted log-likelihoods."""
        self._initialize_from(X)
        here = resident(self, X, None, priors) if emissions is None else None
        if here and (scores := self._summarize_resident(here, sequence_weights(sample_weight, len(X)))) is not None:
            return self._result(scores)
        data = observed(self, X)
        scored = with_priors(self, data, priors) if emissions is None else query(self, None, emissions, None)
        if not np.array_equal(scored.batch.bounds, data.batch.bounds):
            raise InputError("emissions must have the sequences and the length of X")
        weights = sequence_weights(sample_weight, len(data.batch))
        return self._result(self._summarize(data, scored, weights, self._backend()))

    @torch.no_grad()
    def _summarize(self, data: Query, scored: Query, weights: Floats, backend: Backend) -> Floats:
        """Count the values of `data`, by the posteriors of `scored`."""
        accumulator = DistributionAccumulator(self.distributions)
        try:
            if scored is data:
                counts, log_likelihoods = backend.expected_counts(*data, weights, accumulator)
            else:
                posteriors, edge_counts, log_likelihoods = posteriors_and_edge_counts(*scored, as_logs=False)
                counts = given_counts(*data, posteriors.__getitem__, weights, accumulator)
                counts.edges = weights @ edge_counts
        except BaseException:
            self._reset_cache()  # the distributions may hold part of this batch
            raise
        self._keep(data.spec, counts)
        return log_likelihoods

    def _summarize_resident(self, here: Resident, weights: Floats) -> torch.Tensor | None:
        spec: Any = to_spec(self)
        if not (found := here.run(lambda trellis: trellis.counts(torch.tensor(weights, device=self.device)))):
            return None
        start, matrix, ends, by_symbol = map(as_array, found[0])
        by_row = np.pad(by_symbol, [(0, spec.emissions.n_rows - len(by_symbol)), (0, 0)])  # for ambiguity codes
        self._keep(spec, Counts(start, matrix[spec.edges.sources, spec.edges.targets], ends, by_row))
        return found[1]

    @torch.no_grad()
    def _keep(self, spec: ModelSpec, counts: Counts) -> None:
        if isinstance(family := spec.emissions, TabulatedDistributions):
            pool = spec.drawing.pooled_symbol_counts if spec.drawing else type(family).pooled_counts
            family.add_counts(self.distributions, pool(family, counts.emissions, 0.0))
        if not self.frozen:
            self._xw_starts_sum.add_(self._result(counts.start))
            self._xw_sum.add_(self._result(edge_values(self, spec, counts.edges)))
            self._xw_ends_sum.add_(self._result(counts.ends))

    @torch.no_grad()
    def from_summaries(self) -> None:
        """Set the parameters from the counts kept, and clear those."""
        update_all(self.distributions)
        if not self.frozen and self.inertia < 1:
            old = self._with_ends(to_spec(self, GivenLogEmissions(self.n_distributions)))
            edge_counts = as_array(self._xw_sum)
            edge_counts = edge_counts[old.edges.sources, old.edges.targets] if edge_counts.ndim == 2 else edge_counts
            counts = Counts(as_array(self._xw_starts_sum), edge_counts, as_array(self._xw_ends_sum))
            write_chain(self, _updated_chain(old, counts, float(self.inertia)))
        self._reset_cache()

    def _initialize_from(self, X: Any) -> None:
        if not all(distribution._initialized for distribution in self.distributions or ()):
            rows = [block.reshape(-1, block.shape[-1]) for block in as_blocks(X, "X")]
            _initialize_blanks(self, np.ma.concatenate(rows))
            self._reset_cache()
        self._complete()


def _updated_chain(old: ModelSpec, counts: Counts, inertia: float) -> ModelSpec:
    if (drawing := old.drawing) is None:
        return _blend(old, reestimate_chain(old, counts), inertia)
    new = drawing.reestimated(old, counts.start, counts.edges, counts.ends, None, dict.fromkeys(PARTS, 0.0)).drawing
    assert new is not None
    blended = inertia * drawing.probabilities + (1 - inertia) * new.probabilities
    return drawing.with_probabilities(blended).applied_to(old, old.emissions)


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


@torch.no_grad()
def _initialize_blanks(model: Any, values: NDArray[Any]) -> None:
    """Guess the parameters of distributions that have none, from the positions at which nothing is masked."""
    values = np.ma.getdata(values)[~np.ma.getmaskarray(values).any(1)]
    if not len(values):
        raise InvalidSequence("blank distributions need some positions at which no feature is masked")
    blank = [each for each, _ in distinct(model.distributions) if not each._initialized]
    if all(type(each) is Categorical for each in blank):
        _guess_frequencies(blank, values, model.random_state)
    else:
        _guess_by_clusters(model, values)
    model.d = values.shape[1]


def _guess_frequencies(blank: list[Any], values: NDArray[Any], random_state: np.random.RandomState) -> None:
    """Symbol frequencies, jittered. pomegranate's k-means would give each state symbols that no other can emit."""
    if not np.all((values >= 0) & (values < np.inf) & (values == np.floor(values))):
        raise InvalidSequence("a categorical distribution needs whole numbers from 0")
    n_keys = max(int(values.max()) + 1, *(each.n_keys or 0 for each in blank))
    frequencies = np.array([np.bincount(feature, minlength=n_keys) + 1 for feature in values.astype(np.int64).T])
    for distribution in blank:
        weights = frequencies * random_state.uniform(0.5, 1.5, frequencies.shape)
        distribution._initialize(*weights.shape)
        distribution.probs.copy_(torch.from_numpy(weights / weights.sum(1, keepdims=True)))
        distribution._reset_cache()


def _guess_by_clusters(model: Any, values: NDArray[Any]) -> None:
    """pomegranate's k-means, except that a state whose cluster is empty or has no spread gets all the data."""
    kmeans = KMeans(model.n_distributions, init=model.init, max_iter=1, random_state=model.random_state)
    clusters = kmeans.fit_predict(torch.tensor(values, dtype=torch.float32)).numpy()
    for distribution, states in distinct(model.distributions):
        choices = values[np.isin(clusters, states)], values
        usable = next((each for each in choices if _fits(detached_copy(distribution), each)), None)
        if usable is None:
            raise InvalidModel(f"the {type(distribution).__name__} of state {states[0]} cannot be fitted to the data")
        _fits(distribution, usable)


def _fits(distribution: Any, values: NDArray[Any]) -> bool:
    if not len(values) or not estimates(distribution, lambda: distribution.fit(input_tensor(distribution, values))):
        return False
    for part in parts(distribution):
        if isinstance(part, IndependentComponents):  # which does not notice that its components were fitted
            part._initialized = True
    refresh(distribution)
    return all(parameter.isfinite().all() for parameter in parameters_of(distribution))

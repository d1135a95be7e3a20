"""pomegranate's inference methods, on the engine."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ...core.errors import InputError
from ...inference import inference
from ...inference.backend import Backend
from ...inference.choosing import backend_for
from ...inference.inputs import log_emissions
from ...inference.sampling import PathSampler, check_end_is_certain, ends_by_itself, graph_of, sample_values
from ...spec.model import ModelSpec
from ..autograd.function import log_likelihoods
from ..autograd.recursions import Recursions
from .distributions import draw
from .parameters import edge_values, held_drawing, to_spec
from .queries import Query, needs_gradient, operands_of, query, resident


class InferenceMethods(torch.nn.Module):
    """Shapes and dtypes are pomegranate's. Arithmetic is float64, and only the result is rounded."""

    def __getattr__(self, name: str) -> Any:  # pomegranate's attributes are unknown to the type checker
        return super().__getattr__(name)

    @property
    def device(self) -> torch.device:
        return self._parameters["_device"].device  # type: ignore[union-attr]

    def _query(self, X: Any, emissions: Any, priors: Any) -> Query:
        result = query(self, X, emissions, priors)
        if not self._initialized:
            self._initialize()
        return result

    def _backend(self) -> Backend:
        return backend_for(device=self.device)

    def _complete(self) -> None:
        """Fill in what was omitted, as the first use does, unless some distribution awaits data."""
        if not self._initialized and self.distributions and all(each._initialized for each in self.distributions):
            self._initialize()

    def _emission_matrix(self, X: Any, priors: Any = None) -> torch.Tensor:
        data = self._query(X, None, priors)
        return self._result(data.by_sequence(log_emissions(*data)))

    def _result(self, values: NDArray[Any] | torch.Tensor, emissions: Any = None) -> torch.Tensor:
        # A reversed axis of length 1 counts as contiguous, but torch refuses its negative stride.
        tensor = values if isinstance(values, torch.Tensor) else torch.from_numpy(values.ravel().reshape(values.shape))
        dtype = torch.promote_types(self.dtype, emissions.dtype) if isinstance(emissions, torch.Tensor) else self.dtype
        dtype, device = dtype if tensor.is_floating_point() else torch.int64, self.device
        return tensor if (tensor.dtype, tensor.device) == (dtype, device) else tensor.to(device, dtype)

    def _recursions(self, data: Query, X: Any, emissions: Any, priors: Any) -> Recursions | None:
        if not needs_gradient(self, X, emissions, priors):
            return None
        return Recursions(*operands_of(self, data, X, emissions, priors))

    def log_probability(self, X: Any = None, priors: Any = None, *, emissions: Any = None) -> torch.Tensor:
        """log P(sequence), the end included, as (sequences,). An impossible sequence gives -inf."""
        if here := resident(self, X, emissions, priors):
            return self._result(log_likelihoods(here.operands, here.structure), emissions)
        data = self._query(X, emissions, priors)
        if needs_gradient(self, X, emissions, priors):
            return self._result(log_likelihoods(*operands_of(self, data, X, emissions, priors)), emissions)
        return self._result(self._backend().log_likelihoods(*data), emissions)

    def viterbi(self, X: Any = None, emissions: Any = None, priors: Any = None) -> torch.Tensor:
        """The most probable paths, as (sequences, length)."""
        here = resident(self, X, emissions, priors)
        if here and held_drawing(self) is None and (found := here.run(lambda trellis: trellis.best_paths())):
            return self._result(here.by_sequence(found[0]))
        data = self._query(X, emissions, priors)
        return self._result(data.by_sequence(self._backend().viterbi(*data)[0].astype(np.int64)))

    def forward(self, X: Any = None, emissions: Any = None, priors: Any = None) -> torch.Tensor:
        """log P(x[:t + 1], state at t), as (sequences, length, states)."""
        return self._table(X, emissions, priors, backward=False)

    def backward(self, X: Any = None, emissions: Any = None, priors: Any = None) -> torch.Tensor:
        """log P(x[t + 1:], end | state at t), as (sequences, length, states)."""
        return self._table(X, emissions, priors, backward=True)

    def _table(self, X: Any, emissions: Any, priors: Any, backward: bool) -> torch.Tensor:
        data = self._query(X, emissions, priors)
        if recursions := self._recursions(data, X, emissions, priors):
            return self._result(recursions.backward() if backward else recursions.forward(), emissions)
        return self._result(data.by_sequence(inference.log_table(*data, backward)), emissions)

    def forward_backward(self, X: Any = None, emissions: Any = None, priors: Any = None) -> tuple[torch.Tensor, ...]:
        """Transition counts, log posteriors, the first and last posteriors, and log-likelihoods."""
        data = self._query(X, emissions, priors)
        flat_logs, edge_counts, scores = inference.posteriors_and_edge_counts(*data, as_logs=True)
        results = edge_values(self, data.spec, edge_counts), data.by_sequence(flat_logs), scores
        recursions = self._recursions(data, X, emissions, priors)
        counts, logs, totals = recursions.forward_backward() if recursions else map(torch.from_numpy, results)
        return tuple(
            self._result(each, emissions) for each in (counts, logs, logs[:, 0].exp(), logs[:, -1].exp(), totals)
        )

    def predict_log_proba(self, X: Any, priors: Any = None) -> torch.Tensor:
        """Log posteriors, as (sequences, length, states)."""
        return self._posteriors(X, priors, as_logs=True)

    def predict_proba(self, X: Any, priors: Any = None) -> torch.Tensor:
        """Posteriors, as (sequences, length, states)."""
        return self._posteriors(X, priors, as_logs=False)

    def _posteriors(self, X: Any, priors: Any, as_logs: bool) -> torch.Tensor:
        if needs_gradient(self, X, priors):
            logs = self.forward_backward(X, priors=priors)[1]
            return logs if as_logs else logs.exp()
        if not as_logs and (table := self._resident_posteriors(X, priors)) is not None:
            return self._result(table)
        data = self._query(X, None, priors)
        dtype = np.float32 if self.dtype == torch.float32 else np.float64
        if as_logs:
            return self._result(data.by_sequence(inference.posteriors(*data, dtype=dtype, as_logs=True)[0]))
        return self._result(data.by_sequence(self._backend().posteriors(*data, dtype)[0]))

    def _resident_posteriors(self, X: Any, priors: Any) -> torch.Tensor | None:
        if (here := resident(self, X, None, priors)) and (found := here.run(lambda trellis: trellis.posteriors())):
            return here.by_sequence(found[0])
        return None

    def predict(self, X: Any, priors: Any = None) -> torch.Tensor:
        """Each position's most probable state, as (sequences, length). This is not the Viterbi path."""
        if (table := self._resident_posteriors(X, priors)) is not None:
            return table.argmax(2)
        data = self._query(X, None, priors)
        return self._result(data.by_sequence(self._backend().likeliest_states(*data).astype(np.int64)))

    @torch.no_grad()
    def sample(self, n: int) -> Any:
        """A list of n (length, features) tensors; with `return_sample_paths`, their state lists too.

        `sample_length` caps a model that can end, and is the length for one that cannot.
        """
        self._complete()
        samples, paths = _sample(self, n)
        samples = [self._result(each) if isinstance(each, np.ndarray) else each for each in samples]
        return (samples, paths) if self.return_sample_paths else samples


def _sample(model: Any, n: int) -> tuple[list[Any], list[list[int]]]:
    """n (length, features) arrays or tensors, and their paths."""
    spec, limit = to_spec(model), model.sample_length
    can_end = ends_by_itself(spec)
    if not can_end and limit is None:
        raise InputError("set sample_length, or give ends that complete each row of edges to 1")
    if can_end and spec.alphabet is None and not getattr(spec.emissions, "order", 0):
        paths = _paths_as_stock_draws(spec, n, limit, model.random_state)
        return [torch.vstack([draw(model.distributions[state], 1) for state in path]) for path in paths], paths
    rng = np.random.default_rng(model.random_state.randint(2**31, size=4))
    draw_path = PathSampler(spec, None if can_end else limit, at_most=limit)
    sampled = [draw_path(rng) for _ in range(n)]
    return [sample_values(spec, path, rng).reshape(len(path), -1) for path in sampled], [
        path.tolist() for path in sampled
    ]


def _paths_as_stock_draws(
    spec: ModelSpec, n: int, limit: int | None, random_state: np.random.RandomState
) -> list[list[int]]:
    """Use the random numbers as pomegranate does, so that seeded programs keep their samples."""
    if limit is None:
        check_end_is_certain(spec)
    first_edge, targets, probabilities = graph_of(spec, with_ends=True)
    paths: list[list[int]] = [[] for _ in range(n)]
    for path in paths:
        state = spec.n_states
        while len(path) != limit:
            choices = slice(first_edge[state], first_edge[state + 1])
            weights = probabilities[choices]  # renormalised, since `choice` refuses float32's rounding in float64
            if (state := int(random_state.choice(targets[choices], p=weights / weights.sum()))) < 0:
                break
            path.append(state)
    return paths

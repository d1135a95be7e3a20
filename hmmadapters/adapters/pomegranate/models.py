"""Drop-in subclasses of pomegranate's two models."""

import copy
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np
import torch
from pomegranate import hmm as stock
from pomegranate._utils import _cast_as_parameter, _cast_as_tensor, _check_parameter
from pomegranate.distributions import IndependentComponents

from ...core.alphabets import Alphabet
from ...core.arrays import Floats, Integers
from ...core.errors import InputError, InvalidModel
from .copies import as_array, copied_tensors, distinct, parts, refresh
from .parameters import LogChain, checked_edge, read_triples, to_spec
from .training import TrainingMethods


class _Plugin(TrainingMethods):
    alphabet: Alphabet | None = None  # lets the verbs and the methods read text
    state_names: Sequence[str] | None = None
    labels: Sequence[str] | None = None
    part_of: Sequence[str] | None = None  # the drawn state of each, where a drawn state needs several
    learns_ends = True  # as pomegranate does; False for a model that was built without an end state

    @property
    def dtype(self) -> torch.dtype:
        """float64 if any of the chain is. pomegranate looks only at a placeholder that has the default dtype."""
        dtypes = [each.dtype for each in self._parameters.values() if each is not None]
        return torch.float64 if torch.float64 in dtypes else dtypes[0]

    def _repr_html_(self) -> str | None:
        """None, which makes a notebook show the plain repr, while the model still lacks parameters."""
        try:
            return to_spec(self)._repr_html_()
        except InputError:
            return None

    def _apply(self, change: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Any:
        self._adopt_components()
        if isinstance(self.distributions, list | tuple):  # not submodules until the model is first used
            for distribution in self.distributions:
                distribution._apply(change)
        return super()._apply(change, recurse)

    def _adopt_components(self) -> None:
        """IndependentComponents keeps a plain list, which `.to`, `state_dict` and optimisers would miss."""
        for part in [part for distribution in self.distributions or () for part in parts(distribution)]:
            if isinstance(part, IndependentComponents) and not isinstance(part.distributions, torch.nn.ModuleList):
                part.distributions = torch.nn.ModuleList(part.distributions)

    @torch.no_grad()
    def _reset_cache(self) -> None:
        super()._reset_cache()  # type: ignore[misc]
        if self._initialized:
            self._adopt_components()
            for distribution, _ in distinct(self.distributions):
                if hasattr(distribution, "distributions"):
                    refresh(distribution)

    def state_dict(self, *arguments: Any, **options: Any) -> Any:
        self._complete()
        return super().state_dict(*arguments, **options)

    def load_state_dict(self, *arguments: Any, **options: Any) -> Any:
        self._complete()
        return super().load_state_dict(*arguments, **options)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        for key, tensor in copied_tensors(self).items():
            memo.setdefault(key, tensor)
        memo[id(self)] = twin = object.__new__(type(self))
        twin.__setstate__(copy.deepcopy(vars(self), memo))
        return twin

    @torch.no_grad()
    def _set_logs(self, name: str, logs: Floats | None) -> None:
        if logs is None:
            return
        tensor, current = torch.tensor(logs, dtype=self.dtype, device=self.device), getattr(self, name, None)
        if isinstance(current, torch.Tensor) and current.shape == tensor.shape:
            current.copy_(tensor)  # an optimiser may hold it
        else:
            setattr(self, name, _cast_as_parameter(tensor))

    def _set_boundaries(self, chain: LogChain) -> None:
        self._set_logs("starts", chain.log_starts)
        self._set_logs("ends", chain.log_ends)


class DenseHMM(_Plugin, stock.DenseHMM):
    """pomegranate's DenseHMM, with its constructor and methods, running on the hmmadapters engine."""

    @torch.no_grad()
    def add_edge(self, start: Any, end: Any, prob: float) -> None:
        """Set one probability, at any time. A state is its distribution or its index."""
        chain = read_triples(self, [(start, end, prob)])
        self._set_boundaries(chain)
        if len(chain.sources):
            if self.edges is None:
                self._set_logs("edges", np.full((self.n_distributions,) * 2, -np.inf))
            self.edges[chain.sources[0], chain.targets[0]] = chain.log_probabilities[0]


class SparseHMM(_Plugin, stock.SparseHMM):
    """pomegranate's SparseHMM, with its constructor and methods, running on the hmmadapters engine.

    Omitted ends are 1/K, as in DenseHMM. An edge may name a state by its index.
    """

    edges: Any

    @wraps(stock.SparseHMM.__init__)  # type: ignore[misc]
    def __init__(
        self,
        distributions: Any = None,
        edges: Any = None,
        starts: Any = None,
        ends: Any = None,
        *rest: Any,
        **options: Any,
    ) -> None:
        super().__init__(distributions, None, starts, None, *rest, **options)
        if ends is not None:
            shape = (self.n_distributions,)
            ends = _check_parameter(_cast_as_tensor(ends), "ends", ndim=1, shape=shape, min_value=0.0, max_value=1.0)
            self.ends = _cast_as_parameter(ends.log())
        if edges is not None:
            self._unpack(edges)
            self._complete()

    def add_edge(self, start: Any, end: Any, probability: float) -> None:
        """Add an edge at any time or, once the model is in use, change one. A state is its distribution or index."""
        if not isinstance(self.edges, torch.Tensor):
            self.edges = self.edges or []
            self.edges.append(checked_edge(start, end, probability))
            return
        chain = read_triples(self, [(start, end, probability)])
        self._set_boundaries(chain)
        logs = dict(zip(self._edge_keymap, as_array(self.edges), strict=True))
        logs.update(zip(zip(chain.sources, chain.targets, strict=True), chain.log_probabilities, strict=True))
        sources, targets = np.transpose(list(logs))
        self._set_edges(sources, targets, np.array(list(logs.values())))
        self._reset_cache()

    def _initialize(self, X: Any = None, sample_weight: Any = None) -> None:
        if not isinstance(self.edges, torch.Tensor):
            self._unpack(self.edges or ())
        super()._initialize(X, sample_weight=sample_weight)

    def _unpack(self, triples: Any) -> None:
        chain = read_triples(self, triples)
        if not len(chain.sources):
            raise InvalidModel("a sparse model needs at least one edge between its states")
        self._set_boundaries(chain)
        for name in ("starts", "ends"):
            if getattr(self, name) is None:
                self._set_logs(name, np.full(self.n_distributions, -np.log(self.n_distributions)))
        self._set_edges(chain.sources, chain.targets, chain.log_probabilities)

    def _set_edges(self, sources: Integers, targets: Integers, logs: Floats) -> None:
        self._edge_idx_starts, self._edge_idx_ends = (
            _cast_as_parameter(torch.tensor(states, dtype=torch.int64, device=self.device))
            for states in (sources, targets)
        )
        self._set_logs("_edge_log_probs", logs)
        self.edges, self.n_edges = self._edge_log_probs, len(logs)
        self._edge_keymap = {
            pair: index for index, pair in enumerate(zip(sources.tolist(), targets.tolist(), strict=True))
        }

"""`ModelBuilder`: the methods that users call. docs/guides/builder.md describes them with examples."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import pairwise
from numbers import Real
from typing import Any, Self

from ..core.alphabets import Alphabet
from ..core.errors import InvalidModel, check_count
from ..spec.model import ModelSpec
from .assembly import include, mirror, spec_of
from .draft import Draft, DraftEdge, DraftState, shared_duration
from .durations import Duration, check_size
from .emissions import read_emissions
from .structure import BEGIN, END


class ModelBuilder:
    """Draw named states and the edges between them, in any order. Edges may also leave "begin" and enter "end".

    Args:
        alphabet: the symbols. Without one, states emit integers or numbers.
        min_variance: the floor in training Gaussian emissions.
        drop_tiny_routes: whether a route through silent states that is too improbable for a float counts as
            impossible, and not as a mistake. One through a silent state that is kept as a hub is never lost.
    """

    def __init__(
        self,
        alphabet: Alphabet | Iterable[str] | None = None,
        *,
        min_variance: Any = None,
        drop_tiny_routes: bool = False,
    ) -> None:
        self._draft = Draft(None if alphabet is None else Alphabet.of(alphabet))
        self._min_variance, self._namespace = min_variance, object()
        self._drop_tiny_routes, self._n_nodes = drop_tiny_routes, 0

    def state(
        self,
        name: str,
        emit: Any = None,
        *,
        start: float | None = None,
        to: Mapping[str, float] | None = None,
        label: str | None = None,
        duration: Duration | str | None = None,
        length: int | None = None,
        like: str | None = None,
        mirrored: bool = False,
    ) -> Self:
        """Add a state that emits.

        Args:
            emit: a probability for each symbol, with one more axis for each symbol of context; a mapping from
                symbols, words or contexts; one symbol or word; numeric parameters by name, such as
                `{"mean": 0, "variance": 1}`; `Emissions` of one state; or a pomegranate distribution.
            start, to: its edge from "begin", and its edges to other states or "end".
            label: the group in which segments are reported.
            duration: how many times it emits before it takes an edge, or a state whose duration it shares.
            length: says that an array is P(word), for words of this many symbols.
            like: in place of `emit`, a state whose emissions it shares, in training too.
            mirrored: it emits the reverse complement of those.
        """
        self._draft.claim(name)
        if (emit is None) == (like is None):
            raise InvalidModel(f"{name!r} needs either emissions or `like`; draw a state without any with `silent`")
        if not isinstance(like, str | None):
            raise InvalidModel(f"`like` of {name!r} must be a state's name, not {like!r:.60}")
        if length is not None:
            check_count(f"the length of {name!r}", length)
        emissions: Any = like
        if like is None:
            emissions = read_emissions(name, emit, length, self._draft.alphabet, self._n_nodes)
            self._n_nodes += emissions.length
        self._draft.states[name] = DraftState(label, emissions, mirrored, shared_duration(duration))
        return self._edges(name, start, to)

    def silent(self, name: str, *, start: float | None = None, to: Mapping[str, float] | None = None) -> Self:
        """Add a state that emits nothing, and so takes up no position."""
        self._draft.claim(name)
        self._draft.states[name] = DraftState(None, None)
        return self._edges(name, start, to)

    def edge(self, source: str, target: str, probability: float = 1.0, *, tie: Hashable | None = None) -> Self:
        """Add an edge. Those with the same `tie` share one probability in training."""
        if not isinstance(probability, Real):
            raise InvalidModel(f"the edge from {source!r} to {target!r} needs a probability, not {probability!r}")
        shared = object() if tie is None else (self._namespace, tie)
        self._draft.edges.append(DraftEdge(source, target, float(probability), shared))
        return self

    def add(
        self,
        name: str,
        part: "ModelBuilder",
        *,
        start: float | None = None,
        to: Mapping[str, float] | None = None,
        label: str | None = None,
        tied: bool = False,
    ) -> Self:
        """Add a copy of another graph, as states "name.state". Edges to and from `name` use its begin and end.

        `label` replaces its states' labels. Copies that are all added as `tied` share their parameters.
        """
        if not isinstance(part, ModelBuilder):
            raise InvalidModel(f"the part {name!r} must be a ModelBuilder, not a {type(part).__name__}")
        include(self._draft, part._draft, name, label, tied)
        return self._edges(name, start, to)

    @staticmethod
    def joined(parts: Mapping[str, "ModelBuilder"], *, tied: bool = False) -> "ModelBuilder":
        """Named graphs, one after another."""
        if not parts:
            raise InvalidModel("there are no parts to join")
        whole = next(iter(parts.values()))._blank()
        for name, part in parts.items():
            whole.add(name, part, tied=tied)
        for source, target in pairwise([BEGIN, *parts, END]):
            whole.edge(source, target)
        return whole

    def repeated(self, times: int = 1, *, again: float = 0.0, tied: bool = True) -> "ModelBuilder":
        """Copies named "1", "2", ... one after another. With probability `again`, the last is then run once more."""
        check_count("times", times)
        check_size(times * len(self._draft.states), "this repeat")
        whole = self._blank().edge(BEGIN, "1")
        for copy in range(1, times):
            whole.add(str(copy), self, to={str(copy + 1): 1.0}, tied=tied)
        return whole.add(str(times), self, to={str(times): again, END: 1 - again} if again else {END: 1.0}, tied=tied)

    def mirrored(self, emit: Mapping[str, Any] | None = None) -> "ModelBuilder":
        """The same graph on the reverse strand. `emit` gives new emissions by state, as order k requires."""
        result, alphabet = self._blank(), self._draft.alphabet
        own = {name: read_emissions(name, each, None, alphabet) for name, each in (emit or {}).items()}
        result._draft = mirror(self._draft, own)
        return result

    def spec(self) -> ModelSpec:
        """The model, without loading torch.

        Raises:
            InvalidModel: naming the state and the mistake.
        """
        return spec_of(self._draft, self._min_variance, self._drop_tiny_routes)

    def build(self) -> Any:
        """The model, as a float64 `DenseHMM` or `SparseHMM`; or its `spec`, if hubs are too large to multiply out."""
        spec = self.spec()
        if not spec.transition_model.has_edges:
            return spec
        from ..adapters.pomegranate.conversion import from_spec

        return from_spec(spec)

    def _blank(self) -> "ModelBuilder":
        return ModelBuilder(
            self._draft.alphabet, min_variance=self._min_variance, drop_tiny_routes=self._drop_tiny_routes
        )

    def _edges(self, name: str, start: float | None, to: Mapping[str, float] | None) -> Self:
        if start is not None:
            self.edge(BEGIN, name, start)
        if not isinstance(to, Mapping | None):
            raise InvalidModel(
                f"`to` of {name!r} must map states to probabilities, as in {{'next': 1}}, not {to!r:.60}"
            )
        for target, probability in (to or {}).items():
            self.edge(name, target, probability)
        return self

"""Maximise over the paths of a model as it was drawn, where the compiled model has merged or split them."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

from ..core.arrays import Floats, Integers
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from ..spec.state_graph import BestRoutes
from .backend import Backend

Extra = TypeVar("Extra")

_SHORTEST_REACH: WeakKeyDictionary[ModelSpec, BestRoutes[ModelSpec]] = WeakKeyDictionary()


def over_best_routes(
    spec: ModelSpec, decode: Callable[[ModelSpec], tuple[list[Integers], Extra]]
) -> tuple[ModelSpec, list[Integers], Extra]:
    """Call `decode` on a model whose paths are the drawn ones, each by its best route through silent states.

    Returns that model, and what `decode` gave: paths in that model's states, and anything else.
    """
    if spec.drawing is None:
        return spec, *decode(spec)
    routes, paths, extra = _decode_exactly(spec, lambda routes: decode(routes.spec))
    return routes.spec, paths, extra


def best_named_paths(spec: ModelSpec, batch: Batch, backend: Backend) -> tuple[Integers, Floats]:
    """The Viterbi paths, laid end to end, in the states as the user named them, and their log probabilities."""
    if spec.drawing is None:
        paths, scores = backend.best_paths(spec, batch)
        return spec.named.path(paths), scores

    def decode(routes: ModelSpec) -> tuple[list[Integers], Floats]:
        paths, scores = backend.best_paths(routes, batch)
        return [paths], scores

    routes, (paths,), scores = over_best_routes(spec, decode)
    return routes.named.path(paths), scores


def best_compiled_paths(spec: ModelSpec, batch: Batch, backend: Backend) -> Integers:
    """The best drawn paths, laid end to end, in the states of `spec` itself."""
    if spec.drawing is None:
        return backend.best_paths(spec, batch)[0]

    def decode(routes: BestRoutes[ModelSpec]) -> tuple[list[Integers], None]:
        is_by_state = spec.emissions.is_by_state
        routed = Batch(batch.values[:, routes.alike], batch.bounds) if is_by_state else batch
        return [backend.best_paths(routes.spec, routed)[0]], None

    routes, (path,), _ = _decode_exactly(spec, decode)
    return routes.alike[path]


def _decode_exactly(
    spec: ModelSpec, decode: Callable[[BestRoutes[ModelSpec]], tuple[list[Integers], Extra]]
) -> tuple[BestRoutes[ModelSpec], list[Integers], Extra]:
    """Very long visits of a negative binomial duration are scored by an upper bound.

    Best paths without one are therefore truly best. Otherwise the exact range is doubled, and all is done again.
    """
    assert spec.drawing is not None
    if (routes := _SHORTEST_REACH.get(spec)) is None:
        _SHORTEST_REACH[spec] = routes = spec.drawing.best_routes(spec.emissions, 1)
    reach = 1
    while True:
        paths, extra = decode(routes)
        if not routes.is_bound.any() or not any(routes.is_bound[path].any() for path in paths):
            return routes, paths, extra
        reach *= 2
        routes = spec.drawing.best_routes(spec.emissions, reach)

"""Maximise over the paths of a model as it was drawn, where the compiled model has merged or split them."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

from ..core.arrays import Floats, Integers, index_type
from ..spec.model import ModelSpec
from ..spec.sequences import Batch
from ..spec.state_graph import BestRoutes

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


def best_drawn_paths(
    spec: ModelSpec, batch: Batch, best_paths: Callable[[ModelSpec, Batch], tuple[Integers, Floats]]
) -> tuple[Integers, Floats]:
    """The Viterbi paths of a model that has a drawing, in its compiled states, and their log probabilities."""

    def decode(routes: BestRoutes[ModelSpec]) -> tuple[list[Integers], Floats]:
        routed = Batch(batch.values[:, routes.alike], batch.bounds) if spec.emissions.is_by_state else batch
        paths, scores = best_paths(routes.spec, routed)
        return [paths], scores

    routes, (paths,), scores = _decode_exactly(spec, decode)
    if routes.is_bound.any():  # the stages of a duration were spelled out
        paths = routes.alike.astype(index_type(spec.n_states))[paths]
    return paths, scores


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

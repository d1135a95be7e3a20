"""Maximise over the paths of a model as it was drawn, where the compiled model has merged or split them."""

from collections.abc import Callable
from typing import TypeVar

from ..core.arrays import Integers
from ..core.spec import ModelSpec

Extra = TypeVar("Extra")


def over_best_routes(
    spec: ModelSpec, decode: Callable[[ModelSpec], tuple[list[Integers], Extra]]
) -> tuple[ModelSpec, list[Integers], Extra]:
    """Call `decode` on a model whose paths are the drawn ones, each by its best route through silent states.

    Returns that model, and what `decode` gave: paths in that model's states, and anything else.

    Very long visits of a negative binomial duration are scored by an upper bound. Best paths without one are
    therefore truly best. Otherwise the exact range is doubled, and `decode` is called again.
    """
    if spec.drawing is None:
        return spec, *decode(spec)
    reach = 1
    while True:
        routes, is_bound = spec.drawing.best_routes(reach)
        paths, extra = decode(routes)
        if not is_bound.any() or not any(is_bound[path].any() for path in paths):
            return routes, paths, extra
        reach *= 2

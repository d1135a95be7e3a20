"""The draws behind a model's `sample` method."""

from typing import Any

import numpy as np
import torch

from ...core.errors import InputError
from ...inference.sampling import PathSampler, check_end_is_certain, ends_by_itself, graph_of, sample_values
from ...spec.model import ModelSpec
from .distributions import draw
from .parameters import to_spec


def sample(model: Any, n: int) -> tuple[list[Any], list[list[int]]]:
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
    drawn = [draw_path(rng) for _ in range(n)]
    return [sample_values(spec, path, rng).reshape(len(path), -1) for path in drawn], [path.tolist() for path in drawn]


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

"""Weighted k-means, from k-means++ centres (Arthur and Vassilvitskii, 2007)."""

import numpy as np

from ...core.arrays import Floats, Integers

_N_POINTS, _N_ROUNDS = 3000, 5  # a start need only be rough


def clusters(points: Floats, n_clusters: int, rng: np.random.Generator, weights: Floats | None = None) -> Integers:
    """The cluster of each of (points, dimensions). Some are empty if there are too few distinct points."""
    chances = None if weights is None or not weights.any() else weights / weights.sum()
    drawn = points[rng.choice(len(points), max(_N_POINTS, 20 * n_clusters), p=chances)]
    centres = _spread_out(drawn, n_clusters, rng)
    for _ in range(_N_ROUNDS):
        members = np.eye(len(centres))[_nearest(drawn, centres)]
        sizes = members.sum(0)[:, None]
        centres = np.divide(members.T @ drawn, sizes, out=centres, where=sizes > 0)
    return _nearest(points, centres)


def _spread_out(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Each centre is drawn in proportion to its squared distance from those before it."""
    centres, distances = [points[0]], np.full(len(points), np.inf)
    while len(centres) < count:
        distances = np.minimum(distances, ((points - centres[-1]) ** 2).sum(1))
        if not distances.any():
            break
        centres.append(points[rng.choice(len(points), p=distances / distances.sum())])
    return np.array(centres)


def _nearest(points: Floats, centres: Floats) -> Integers:
    return (points @ (-2 * centres.T) + (centres**2).sum(1)).argmin(1)

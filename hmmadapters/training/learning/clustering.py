"""Weighted k-means, by SciPy's on a weighted sample."""

import warnings

import numpy as np

from ...core.arrays import Floats, Integers

_N_POINTS, _N_ROUNDS = 3000, 5  # a start need only be rough


def clusters(points: Floats, n_clusters: int, rng: np.random.Generator, weights: Floats | None = None) -> Integers:
    """The cluster of each of (points, dimensions). Some are empty if there are too few distinct points."""
    from scipy.cluster.vq import kmeans2, vq  # slow to load, and every command loads this module

    chances = None if weights is None or not weights.any() else weights / weights.sum()
    sample = points[rng.choice(len(points), max(_N_POINTS, 20 * n_clusters), p=chances)]
    n_distinct = len(np.unique(sample @ rng.random(sample.shape[1])))  # k-means++ needs one for each centre
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of an empty cluster
        centres, _ = kmeans2(sample, min(n_clusters, n_distinct), _N_ROUNDS, minit="++", seed=rng, check_finite=False)
    return vq(points, centres, check_finite=False)[0]

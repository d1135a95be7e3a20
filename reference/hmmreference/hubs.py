"""Chains whose steps may pass through silent hubs, as the matrix that an ordinary `Chain` takes.

The nodes of a matrix of log weights are the K states and then the hubs. No hub leads back to itself.
"""

import numpy as np

from hmmreference.logspace import Floats


def log_routes(log_weights: Floats, n_states: int, combine: np.ufunc = np.logaddexp) -> Floats:
    """Between any two nodes, the total of the routes with only hubs in between; with `np.maximum`, the best route."""
    for hub in range(n_states, len(log_weights)):  # Floyd and Warshall's order
        log_weights = combine(log_weights, log_weights[:, hub, None] + log_weights[hub])
    return log_weights


def edge_counts(log_weights: Floats, step_counts: Floats) -> Floats:
    """The uses of each edge, given the (K, K) uses of each step. A step's routes share it by their weights."""
    n_states, counts = len(step_counts), np.zeros(log_weights.shape)
    routes, is_hub = log_routes(log_weights, n_states), np.arange(len(log_weights)) >= n_states
    for first, last in np.argwhere(step_counts):
        before, after = np.where(is_hub, routes[first], -np.inf), np.where(is_hub, routes[:, last], -np.inf)
        before[first] = after[last] = 0.0
        counts += step_counts[first, last] * np.exp(before[:, None] + log_weights + after - routes[first, last])
    return counts

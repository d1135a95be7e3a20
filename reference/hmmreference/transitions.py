"""Transition matrices that depend on covariates or on elapsed time, one at a time."""

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


def logit_matrix(probabilities: Matrix, effects: Matrix, terms: Matrix) -> Matrix:
    """Each row's odds are multiplied by exp(sum of term * effect). `effects` has a matrix for each term."""
    logits = np.where(probabilities > 0, np.tensordot(terms, effects, 1), -np.inf)
    weights = probabilities * np.exp(logits - logits.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def rate_matrix(rates: Matrix, effects: Matrix, terms: Matrix) -> Matrix:
    """The rates between different states, times exp(sum of term * effect), with rows that sum to 0."""
    between = rates * np.exp(np.tensordot(terms, effects, 1))
    np.fill_diagonal(between, 0)
    return between - np.diag(between.sum(1))


def interval_matrix(generator: Matrix, time: float, exact: tuple[int, ...] = ()) -> Matrix:
    """exp(generator * time), as the Taylor series of a short time, squared up to the whole.

    A state in `exact` is entered at the very end: the chain is in some other state just before, and jumps.
    """
    n_squarings = max(int(np.ceil(np.log2(np.abs(generator).max() * time + 1e-300))) + 4, 0)
    short = generator.astype(np.longdouble) * time / 2**n_squarings
    term = total = np.eye(len(generator), dtype=np.longdouble)
    for power in range(1, 30):
        term = term @ short / power
        total = total + term
    for _ in range(n_squarings):
        total = total @ total
    matrix = total.astype(np.float64)
    matrix[:, list(exact)] = matrix @ generator[:, list(exact)]
    return matrix


def stationary(matrix: Matrix) -> Matrix:
    """The row vector d with d @ matrix = d, which solves d (I - matrix + ones) = ones."""
    return np.linalg.solve((np.eye(len(matrix)) - matrix + 1).T, np.ones(len(matrix))).astype(np.float64)

"""Build the same pomegranate model with a stock class or with ours."""

import contextlib

import numpy as np
import pytest
import torch
from pomegranate import hmm as stock
from pomegranate.distributions import (
    Bernoulli,
    Categorical,
    Exponential,
    Gamma,
    IndependentComponents,
    Normal,
    Poisson,
)
from pomegranate.distributions._distribution import Distribution
from pomegranate.gmm import GeneralMixtureModel

import hmmadapters as ha

STOCK = {ha.DenseHMM: stock.DenseHMM, ha.SparseHMM: stock.SparseHMM}
both_classes = pytest.mark.parametrize("kind", list(STOCK))


class Laplace(Distribution):
    """A user's own class, whose parameter is a plain attribute."""

    def __init__(self, centre):
        super().__init__(inertia=0.0, frozen=False, check_data=True)
        self.centre, self.d, self._initialized = centre, 2, True
        self._reset_cache()

    def _reset_cache(self):
        self.total = self.weight = 0.0

    def log_probability(self, X):
        return -(X - self.centre).abs().sum(1) - 2 * np.log(2)

    def summarize(self, X, sample_weight=None):
        X, weights = super().summarize(X, sample_weight)
        self.total, self.weight = self.total + float((X * weights).sum()), self.weight + float(weights.sum())

    def from_summaries(self):
        self.centre = self.total / self.weight
        self._reset_cache()


def _symbols(count, features):
    return lambda rng: rng.integers(count, size=(3, 12, features))


def _amounts(rng):
    return rng.gamma(2, size=(3, 12, 2)).astype(torch.empty(0).numpy().dtype)


# For each family: a distribution from a number between 0 and 1, and (3, 12, features) data for it.
FAMILIES = {
    "categorical": (lambda p: Categorical([[p / 2, p / 2, 1 - p]]), _symbols(3, 1)),
    "two categoricals": (lambda p: Categorical([[p, 1 - p], [0.4, 0.6]]), _symbols(2, 2)),
    "exponential": (lambda p: Exponential([3 * p, 1.5]), _amounts),
    "diagonal normal": (lambda p: Normal([3 * p, 2.0], [1.0, 2.0], "diag"), _amounts),
    "full normal": (lambda p: Normal([3 * p, 2.0], [[1.0, p], [p, 2.0]]), _amounts),
    "poisson": (lambda p: Poisson([4 * p, 2.0]), _symbols(6, 2)),
    "bernoulli": (lambda p: Bernoulli([p, 0.4]), _symbols(2, 2)),
    # With any other tol, rounding decides whether Gamma refines its first estimate at all.
    "gamma": (lambda p: Gamma([4 * p, 2.0], [1.0, 1.5], tol=0.0), _amounts),
    "independent": (lambda p: IndependentComponents([Exponential([3 * p]), Normal([p], [2.0], "diag")]), _amounts),
    "mixture": (lambda p: GeneralMixtureModel([Exponential([p, 1.0]), Exponential([3.0, 2.0])], [p, 1 - p]), _amounts),
    "own class": (lambda p: Laplace(3 * p), _amounts),
}


def build(kind, distributions, edges=((0.7, 0.2), (0.3, 0.5)), starts=(0.6, 0.4), ends=(0.1, 0.2), **options):
    if issubclass(kind, stock.SparseHMM):
        pairs = np.argwhere(edges)[::-1].tolist()  # out of order, since results must follow the user's order
        nodes = range(len(distributions)) if kind is ha.SparseHMM else distributions
        edges = [(nodes[a], nodes[b], float(edges[a][b])) for a, b in pairs]
    return kind(distributions, edges, starts, ends, **options)


def example(kind, family="categorical", **options):
    """A two-state model, and data for it."""
    make, data = FAMILIES[family]
    return build(kind, [make(0.3), make(0.8)], **options), torch.tensor(data(np.random.default_rng(0)))


def categoricals(table, **options):
    return [Categorical(np.array([row], np.float64), **options) for row in table]


def of_problem(kind, problem):
    """In float64. No end state becomes ends of all ones."""
    chain, table = problem.chain, problem.emissions
    distributions = categoricals(table) if table.ndim == 2 else [ha.MarkovCategorical(each) for each in table]
    ends = np.ones(chain.n_states) if chain.ends is None else chain.ends
    model = build(kind, distributions, chain.transitions, chain.start, ends, max_iter=1)
    model.learns_ends = chain.ends is not None
    return model


def as_batch(observations):
    return torch.tensor(observations).reshape(1, -1, 1)


@contextlib.contextmanager
def default_float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)

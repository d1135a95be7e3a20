"""Starting models. Each is the M step from a guess at which state each position is in."""

import warnings
from collections.abc import Sequence

import numpy as np

from ...core.arrays import Floats, Integers
from ...core.probabilities import normalised
from ...emissions.base import Emissions
from ...inference.counting import given_counts
from ...inference.inference import posteriors
from ...inference.inputs import log_emissions
from ...spec.model import ModelSpec
from ...spec.sequences import Batch

# States may differ at single positions, or only in their averages over a stretch. Starts take turns at these widths.
_NUMBER_WIDTHS, _SYMBOL_WIDTHS = (1, 5, 1, 15, 3, 1, 50), (30, 1, 10, 100, 1, 3, 300)
_MAX_DIMENSIONS = 24
_N_POINTS, _N_ROUNDS = 3000, 5  # of k-means; a start need only be rough
_DOUBT = 0.01  # the share of a guess that is spread over all states, so that nothing starts as good as ruled out


class Starts:
    """Makes models of the flat one's family from a batch."""

    def __init__(self, flat: ModelSpec, batch: Batch, rng: np.random.Generator) -> None:
        self.flat, self.batch, self.rng = flat, batch, rng
        self.has_symbols = flat.emissions.emits_symbols
        self.points = _points(flat.emissions, batch, rng)
        # A family that was given with zeros, such as a state for death, rules some states out at some positions.
        has_zeros = not all(flat.emissions.has_influence(key).all() for key in flat.emissions.parameters)
        self.is_possible = log_emissions(flat, batch) > -np.inf if has_zeros and flat.n_states > 1 else None
        widths = _SYMBOL_WIDTHS if self.has_symbols else _NUMBER_WIDTHS
        self.widths = [min(width, max(1, len(batch.values) // (4 * flat.n_states))) for width in widths]
        self._averages = {1: self.points}

    def fresh(self, turn: int) -> ModelSpec:
        """From clusters of the data."""
        n_states, width = self.flat.n_states, self.widths[turn % len(self.widths)]
        if width == 1 and self.has_symbols:
            guess = self._at_random(n_states)
        else:
            guess = np.eye(n_states)[clusters(self._averaged(width), n_states, self.rng)]
            if (is_empty := ~guess.any(0)).any():
                guess[:, is_empty] = 0.2 * self._at_random(int(is_empty.sum()))
        return self._from_guess(guess)

    def rearranged(self, without: ModelSpec, freed: int, states: list[int]) -> list[ModelSpec]:
        """From a model that never enters one state: a model for each of `states`, split in two with the freed one."""
        known, models = posteriors(without, self.batch, threads=1)[0], []
        for split in states:
            guess, width = known.copy(), self.rng.choice(self.widths)
            if width == 1 and self.has_symbols:
                shares = self._at_random(2)[:, 0]
            else:
                shares = clusters(self._averaged(width), 2, self.rng, known[:, split]).astype(np.float64)
            guess[:, freed] = known[:, split] * (0.02 + 0.96 * shares)
            guess[:, split] -= guess[:, freed]
            models.append(self._from_guess(guess, _DOUBT / 10, like=without, changed=[freed, split]))
        return models

    def _averaged(self, width: int) -> Floats:
        from scipy.ndimage import uniform_filter1d  # slow to load, and every command loads this module

        if width not in self._averages:
            self._averages[width] = uniform_filter1d(self.points, width, axis=0, mode="nearest")
        return self._averages[width]

    def _at_random(self, n_states: int) -> Floats:
        """Shares that are a random function of a position and its neighbours."""
        logits = np.zeros((len(self.points), n_states))
        for shift in (-1, 0, 1):
            logits += np.roll(self.points, shift, 0) @ self.rng.normal(0, 1.5, (self.points.shape[1], n_states))
        shares = np.exp(logits - np.maximum(logits.max(1, keepdims=True), 0.0)) + 1e-9
        return shares / (shares.sum(1, keepdims=True) + (n_states == 1))

    def _from_guess(
        self, guess: Floats, doubt: float = _DOUBT, like: ModelSpec | None = None, changed: Sequence[int] = ()
    ) -> ModelSpec:
        """States that have not `changed` keep the mixtures that they have in `like`."""
        n_states, family = self.flat.n_states, self.flat.emissions
        guess = guess + 1e-9
        if self.is_possible is not None:
            guess = normalised(guess * self.is_possible, (guess * self.is_possible).sum(1, keepdims=True), guess)
        steps = guess[:-1].T @ guess[1:] + 1e-9
        transitions = (1 - doubt) * steps / steps.sum(1, keepdims=True) + doubt / n_states
        if family.is_discrete:  # a density's spread would only be widened
            guess = guess + doubt * guess.mean(0) * (guess > 0)
        family = family.started(guess, self._fitted, lambda k, weights: clusters(self.points, k, self.rng, weights))
        if like is not None and family.n_components > 1:
            is_new, kept = np.isin(np.arange(n_states), changed), like.emissions.parameters
            family = family.with_parameters(
                {key: np.where(is_new, new.T, kept[key].T).T for key, new in family.parameters.items()}
            )
        return self.flat.replace(transitions=transitions, emissions=family)

    def _fitted(self, family: Emissions, guess: Floats) -> Emissions:
        size = family.n_states
        spec = self.flat if family is self.flat.emissions else ModelSpec(np.full(size, 1 / size), np.eye(size), family)
        counts = given_counts(spec, self.batch, lambda positions: guess[positions], np.ones(len(self.batch)))
        return family.reestimated(counts.emissions, 0.1)


def _points(family: Emissions, batch: Batch, rng: np.random.Generator) -> Floats:
    """Each position as a few numbers of about unit size, in which distance means something."""
    if (categories := family.categories(batch.values)) is not None:
        distinct, numbers = np.unique(categories.clip(0), return_inverse=True)
        points = _projection(len(distinct), rng)[numbers]
        return (points - points.mean(0)) * (categories >= 0)[:, None]
    values = family.coordinates(family.extended(batch.values, batch.bounds))
    is_seen = ~np.isnan(values)
    values = np.where(is_seen, values - np.nansum(values, 0) / np.maximum(is_seen.sum(0), 1), 0.0)
    return values if values.shape[1] <= _MAX_DIMENSIONS else values @ _projection(values.shape[1], rng)


def _projection(n_dimensions: int, rng: np.random.Generator) -> Floats:
    """Onto few dimensions. A random one roughly keeps distances."""
    if n_dimensions <= _MAX_DIMENSIONS:
        return np.eye(n_dimensions)
    return rng.normal(0, _MAX_DIMENSIONS**-0.5, (n_dimensions, _MAX_DIMENSIONS))


def clusters(points: Floats, n_clusters: int, rng: np.random.Generator, weights: Floats | None = None) -> Integers:
    """Weighted k-means of (points, dimensions), on a sample. A cluster is empty if too few points are distinct."""
    from scipy.cluster.vq import kmeans2, vq  # slow to load, and every command loads this module

    chances = None if weights is None or not weights.any() else weights / weights.sum()
    sample = points[rng.choice(len(points), max(_N_POINTS, 20 * n_clusters), p=chances)]
    n_distinct = len(np.unique(sample @ rng.random(sample.shape[1])))  # k-means++ needs one for each centre
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of an empty cluster
        centres, _ = kmeans2(sample, min(n_clusters, n_distinct), _N_ROUNDS, minit="++", seed=rng, check_finite=False)
    return vq(points, centres, check_finite=False)[0]

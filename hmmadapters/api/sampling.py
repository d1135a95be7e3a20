"""Sample sequences from a model."""

from collections.abc import Callable, Iterator, Sized
from typing import Any

import numpy as np

from ..adapters import to_spec
from ..core.arrays import Integers, random_generator
from ..core.errors import InputError, check_count
from ..inference import decoding, sampling
from ..spec.results import Sample
from .covariates import covariate_table, emission_covariates, unobserved


def sample(
    model: Any,
    length: int | None = None,
    *,
    seed: int | np.random.Generator | None = None,
    covariates: Any = None,
    transitions: Any = None,
) -> Sample:
    """Sample a sequence and its path.

    A model with an end state runs until it ends or, given a `length`, is conditioned on ending there.

    Args:
        covariates: a data frame, or columns by name, with the times and covariates that the model reads at each
            position. It gives the length.
        transitions: a matrix for each step, in place of the model's. They give the length too.
    """
    return next(samples(model, length, seed, covariates, transitions))


def samples(
    model: Any,
    length: int | None,
    seed: int | np.random.Generator | None,
    covariates: Any = None,
    transitions: Any = None,
) -> Iterator[Sample]:
    """One sample after another, without end."""
    spec, rng = to_spec(model), random_generator(seed)
    table = covariate_table(spec, covariates)
    length = _agreed_length(length, table, transitions)
    if spec.is_plain and transitions is None:
        sample_path: Callable[[np.random.Generator], Integers] = sampling.PathSampler(spec, length)
    elif length is None:
        raise InputError("give a length")
    else:
        blind, batch = unobserved(spec, length, table, transitions)
        sample_path = lambda rng: decoding.sampled_paths(blind, batch, 1, rng)[0]  # noqa: E731
    given = emission_covariates(spec, table)
    while True:
        values = sampling.sample_values(spec, path := sample_path(rng), rng, given)
        yield Sample(spec.named.path(path), spec, values if spec.alphabet is None else spec.alphabet.decode(values))


def _agreed_length(length: int | None, table: Any, transitions: Any) -> int | None:
    if not isinstance(transitions, Sized | None):
        raise InputError(f"transitions are a matrix for each step, not {transitions!r:.60}")
    given = length, None if table is None else len(table), None if transitions is None else len(transitions) + 1
    lengths = [each for each in given if each is not None]
    for each in lengths:
        check_count("length", each)
    if len(set(lengths)) > 1:
        raise InputError(f"the length, covariates and transitions disagree: they need {sorted(set(lengths))} positions")
    return lengths[0] if lengths else None

"""A model of named marks, and marks as the verbs read them."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...api.inference import log_likelihood
from ...core.errors import ImpossibleSequence, InputError, InvalidModel, InvalidSequence
from ...emissions.counts import BernoulliEmissions
from ...formats.chromhmm import MISSING, Tracks, read_binarized
from ...formats.chromhmm_model import Saved, write_model
from ...formats.files import FilePath
from ...spec.model import ModelSpec

Data: TypeAlias = FilePath | Tracks | Iterable[FilePath | Tracks]

_NAME = re.compile(r"[^\x00-\x1f\x7f\x85\u2028\u2029]+")


@dataclass(frozen=True, eq=False)
class ChromatinModel:
    """`spec` works with every verb. Its features are `marks`, in that order."""

    spec: ModelSpec
    marks: tuple[str, ...]
    training_log_likelihood: float = math.nan
    n_iterations: int = 0

    def __post_init__(self) -> None:
        family = self.spec.emissions
        if not isinstance(family, BernoulliEmissions) or self.spec.ends is not None:
            raise InvalidModel("a chromatin model has Bernoulli emissions and no end state")
        if family.n_features != len(self.marks):
            raise InvalidModel(f"the model has {family.n_features} features, but {len(self.marks)} marks")
        check_names(self.marks)

    @property
    def emissions(self) -> NDArray[np.float64]:
        """P(mark present | state), as (states, marks)."""
        return self.spec.emissions.probabilities  # type: ignore[attr-defined]

    def log_likelihood(self, data: Data, *, threads: int | None = None) -> float:
        """Of all the chromosomes together."""
        return math.fsum(
            log_likelihood(self.spec, observations(each, self.marks), threads=threads) for each in as_tracks(data)
        )

    def save(self, path: FilePath) -> None:
        """In ChromHMM's format."""
        write_model(Saved(self.spec, self.marks, self.training_log_likelihood, self.n_iterations), path)


def check_names(marks: Sequence[str]) -> None:
    if len(set(marks)) < len(marks) or not all(isinstance(mark, str) and _NAME.fullmatch(mark) for mark in marks):
        raise InputError(f"marks need distinct names, without tabs or line breaks, not {list(marks)}")


def as_tracks(data: Data) -> list[Tracks]:
    items: list[Any] = [data] if isinstance(data, str | os.PathLike | Tracks) else list(data)
    if items and all(isinstance(item, Tracks) for item in items):
        if len({item[:2] for item in items}) < len(items):
            raise InputError("two Tracks have the same cell type and chromosome")
        return items
    if not items or not all(isinstance(item, str | os.PathLike) for item in items):
        raise InputError("give binarized files, folders of them, or Tracks")
    return read_binarized(items)


def observations(tracks: Tracks, marks: Sequence[str]) -> NDArray[Any]:
    """The columns of these marks, with NaN for what is missing."""
    values, place = np.asarray(tracks.values), f"{tracks.chromosome!r} of {tracks.cell!r}"
    if values.ndim != 2 or values.shape[1] != len(tracks.marks) or not values.size:
        raise InvalidSequence(f"{place}: values have shape {values.shape}, not (bins, {len(tracks.marks)} marks)")
    if sorted(tracks.marks) != sorted(marks):
        raise InvalidSequence(f"{place} has the marks {list(tracks.marks)}, but the model has {list(marks)}")
    if tuple(tracks.marks) != tuple(marks):
        values = values.take([tracks.marks.index(mark) for mark in marks], 1)
    return np.where(is_missing, np.float32("nan"), values) if (is_missing := values == MISSING).any() else values


@contextmanager
def naming(tracks: Sequence[Tracks]) -> Iterator[None]:
    """Name the chromosome and the bin, if the model finds one of these impossible."""
    try:
        yield
    except ImpossibleSequence as error:
        cell, chromosome = tracks[error.sequence][:2]
        error.args = (f"{chromosome!r} of {cell!r}: no state of the model can have the marks of bin {error.position}",)
        raise

"""Mistakes in what a user gave us. Any other exception is our own fault."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """Bad input. Keyword arguments become attributes, so that programs need not parse the message."""

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.__dict__.update(details)


class InvalidModel(InputError):
    """The parameters do not describe a hidden Markov model."""


class UnsupportedModel(InputError):
    """The model is valid, but the library or file format asked for cannot express it."""


class InvalidSequence(InputError):
    """The sequence is not something that the model could read."""


class ImpossibleSequence(InputError):
    """The sequence has probability zero, so it has no path and no posteriors."""

    sequence: int  # its index in the batch
    position: int  # the first, from 0, at which no state is left; the last if only ending there is impossible


class InvalidFile(InputError):
    """The file is damaged, or not in the format expected."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put the name of a file, record or sequence in front of the message of any InputError."""
    try:
        yield
    except InputError as error:
        error.args = (f"{place}: {error}",)
        raise


def check_count(name: str, value: Any, minimum: int = 1, limit: float = math.inf) -> None:
    if not isinstance(value, Integral) or value < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}")
    if int(value) > limit:
        raise InputError(f"{name} is {value:,}; the limit is {limit:,}")


def check_amount(name: str, value: Any, hint: str = "") -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{name} must be a finite number of at least 0, not {value!r}{hint}")


def check_range(name: str, value: Any, low: float = 0, high: float = 1) -> None:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be from {low:g} to {high:g}, not {value!r}")


def check_type(name: str, value: Any, kind: type) -> None:
    if not isinstance(value, kind):
        raise InputError(f"{name} must be a {kind.__name__} object, not this {type(value).__name__}")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")

"""What every motif format holds, and the rows of numbers that the text formats share."""

import warnings
from collections.abc import Iterator, Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InvalidFile, UnsupportedModel
from ..cells import data_lines

PSEUDOCOUNT = 0.25  # added to each count by default: one made-up site, spread over the four bases
ASSUMED_SITES = 20  # behind probabilities that come without a number of sites, as in MEME
_ROUNDING = 0.021  # four probabilities of two digits
_NEARLY_WHOLE = 0.03  # of a count and its pseudocount, so a position's score moves by under 0.05 bits


class Entry(NamedTuple):
    """A motif as plain tables, one for each position, with A, C, G and T last. It has counts, probabilities or both."""

    name: str
    description: str = ""
    counts: Any = None
    probabilities: Any = None
    background: Any = None  # the table of a Markov chain
    decoys: Any = None  # or a background with a table for each position


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """With single spaces, and without those that are blank or comments."""
    return data_lines(" ".join(line.split()) for line in text.split("\n"))


def numbers(fields: Sequence[str], line_number: int, count: int | None = None) -> list[float]:
    try:
        values = [float(field) for field in fields]
    except ValueError:
        values = []
    if not values or count not in (None, len(values)):
        raise InvalidFile(
            f"line {line_number} should hold {count or 'a row of'} numbers of a motif's matrix, "
            f"not {' '.join(fields)[:40]!r}"
        )
    if wrong := [value for value in values if not 0 <= value < inf]:
        raise InvalidFile(
            f"line {line_number} has {wrong[0]:g}; a matrix holds counts or probabilities, not scores "
            "(from HOCOMOCO, take the .pcm file and not the .pwm)"
        )
    return values


def base_order(letters: Sequence[str], line_number: int) -> list[int]:
    """Where A, C, G and T stand among the labels of some rows or columns."""
    bases = [letter.upper().replace("U", "T") for letter in letters]
    if sorted(bases) != list("ACGT"):
        raise InvalidFile(f"line {line_number}: the bases must be A, C, G and T, not {' '.join(letters)[:40]!r}")
    return [bases.index(base) for base in "ACGT"]


def as_counts(matrix: Floats) -> Floats:
    """A format for counts may hold probabilities, which a pseudocount would swamp."""
    are_probabilities = np.abs(matrix.sum(1) - 1).max() <= _ROUNDING and (matrix % 1).any()
    return matrix * ASSUMED_SITES if are_probabilities else matrix


def from_probabilities(name: str, rows: Any, n_sites: float) -> Floats:
    if not len(rows):
        raise InvalidFile(f"motif {name!r} has no matrix of probabilities")
    totals = np.sum(rows, 1, keepdims=True)
    if abs(totals[worst := np.abs(totals - 1).argmax(), 0] - 1) > _ROUNDING:
        raise InvalidFile(f"row {worst + 1} of motif {name!r} sums to {totals[worst, 0]:.6g}, not 1")
    return np.array(rows) / totals * n_sites


def matrix_of(entry: Entry, format: str) -> Floats:
    """The (width, 4) counts or, failing those, probabilities."""
    tables = entry.probabilities if entry.counts is None else entry.counts
    if order := np.ndim(tables[-1]) - 1:
        raise UnsupportedModel(f"{entry.name!r} has order {order}, but {format} holds only order 0; use JSON")
    if entry.decoys is not None or np.ndim(entry.background) > 1:
        raise UnsupportedModel(f"{format} cannot hold the background of {entry.name!r}; use JSON")
    return np.array(tables)


def counts_of(entry: Entry, format: str) -> Floats:
    """Whole counts, as other programs need. They are scaled up, pseudocount and all, if rounding would move scores."""
    counts = matrix_of(entry, format)
    if entry.counts is None:
        raise UnsupportedModel(f"{format} holds counts, and {entry.name!r} has none; use MEME or JSON")
    if not np.allclose(entry.background, 0.25, rtol=0, atol=1e-9):
        raise UnsupportedModel(
            f"{format} cannot hold the background of {entry.name!r}, on which its scores depend; use MEME or JSON, "
            "or give the background up with --background uniform (in Python, motif.against('uniform'))"
        )
    for scale in 1, 10, 100:
        wanted = (counts + PSEUDOCOUNT) * scale
        whole = (wanted - PSEUDOCOUNT).round()
        if np.allclose(whole + PSEUDOCOUNT, wanted, rtol=_NEARLY_WHOLE, atol=0):
            break
    if scale > 1:
        warnings.warn(
            f"{format} holds whole counts, so fractional ones were scaled up, which keeps the scores", stacklevel=2
        )
    return whole

"""Inhomogeneous Markov chains of DNA, as one table a position.

`tables[i][oldest, ..., latest, base]` is P(base at i | the bases before it), with min(i, order) bases of context.
Since a context's latest bases are its last axes, tables of different orders broadcast against each other.
Tables of order 0 may be the rows of one matrix, which is far quicker to work on.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ....core.alphabets import DNA
from ....core.arrays import Floats, Integers, log
from ....core.errors import InvalidModel, check_count, located
from ....core.probabilities import as_floats, check_weights
from ....training.markov import count_columns, words_of

Tables: TypeAlias = Sequence[Floats] | Floats

MAX_WIDTH, MAX_ORDER, MAX_CELLS = 1000, 10, 1 << 24
_FEW_SITES = 200  # for fewer, a pass for each position would be mostly overhead


def check_size(width: int, order: int) -> None:
    check_count("the order", order, minimum=0)
    if not 1 <= width <= MAX_WIDTH:
        raise InvalidModel(f"a motif has 1 to {MAX_WIDTH:,} positions, not {width:,}")
    if order > MAX_ORDER or sum(4 ** (min(i, order) + 1) for i in range(width)) > MAX_CELLS:
        raise InvalidModel(
            f"order {order} at width {width} is too large: the limits are order {MAX_ORDER}, and {MAX_CELLS:,} numbers"
        )


def as_tables(values: Any, what: str) -> Tables:
    if type(values) is np.ndarray and values.shape[1:] == (4,):
        check_size(len(values), 0)
        check_weights(matrix := as_floats(values, what), lambda position, _: f"position {position}: one of the {what}")
        return matrix
    values = by_letter(values)
    if not np.iterable(values):
        raise InvalidModel(f"{what} must be a row of four numbers for each position")
    tables = [as_floats(row, what) for row in (values if isinstance(values, list | tuple) else np.asarray(values))]
    if tables and all(table.ndim == 0 for table in tables):  # a single position
        tables = [as_floats(tables, what)]
    order = max(tables[-1].ndim - 1, 0) if tables else 0
    check_size(len(tables), order)
    for position, table in enumerate(tables):
        if table.shape != (expected := (4,) * (min(position, order) + 1)) or order >= len(tables):
            hint = "; rows are positions, so is the matrix transposed?" if len(tables) == 4 else ""
            raise InvalidModel(f"the {what} at position {position} have shape {table.shape}, not {expected}{hint}")
        with located(f"position {position}"):
            check_weights(table, lambda *_: f"one of the {what}")
    return tuple(tables) if order else as_floats(tables, what)


def by_letter(values: Any) -> Any:
    """A dict from bases to numbers, or to rows of them, as a list with the bases last. Anything else is kept.

    A pandas series or frame that is labelled with the bases, either way round, counts as a dict.
    """
    if not isinstance(values, Mapping):
        if not hasattr(values, "keys"):
            return values
        labelled = [each for each in (values, values.T) if sorted(map(_base, each.keys())) == list("ACGT")]
        if not labelled:
            return values
        values = dict(labelled[0].items())
    rows = {_base(letter): row for letter, row in values.items()}
    if len(values) != 4 or set(rows) != set("ACGT"):
        raise InvalidModel(f"the keys must be A, C, G and T, not {list(values)}")
    return as_floats([rows[letter] for letter in "ACGT"], "the values").T


def _base(letter: Any) -> str:
    return str(letter).upper().replace("U", "T")


def each(function: Callable[[Floats], Floats], tables: Tables) -> Tables:
    """A function that works along the last axis, applied to every table."""
    return function(tables) if isinstance(tables, np.ndarray) else [function(table) for table in tables]


def order_of(tables: Tables) -> int:
    return int(tables[-1].ndim - 1)


def word_indices(sites: Integers, order: int) -> Iterator[Integers]:
    """For each position, every site's index in the flattened table. An ambiguous base gives a meaningless one."""
    words, mask = np.zeros(len(sites), np.int32), 4 ** (order + 1) - 1
    for bases in np.ascontiguousarray(sites.T & 3):
        words = (words << 2 | bases) & mask
        yield words


def count_sites(sites: Integers, order: int) -> list[Floats]:
    """Counts in the shape of the tables. A word with an ambiguous base is left out."""
    columns, order = np.asfortranarray(sites), min(order, sites.shape[1] - 1)
    parts = [(columns[:, :width], width) for width in range(1, order + 1)] + [(columns, order + 1)]
    return [row.reshape((4,) * width) for part, width in parts for row in count_columns(words_of(part, width), width)]


def conditional(counts: Floats) -> Floats:
    """Each context's share of its counts; uniform for a context that has none."""
    totals = counts.sum(-1, keepdims=True)
    if totals.all():
        return counts / totals
    return np.divide(counts, totals, out=np.full(counts.shape, 0.25), where=totals > 0)


def joints(tables: Tables, order: int | None = None) -> Iterator[Floats]:
    """For each position, the joint probability of its base and the `order` before it (at least the chain's order)."""
    order, context = order_of(tables) if order is None else order, np.ones(())
    for table in tables:
        yield (joint := context[..., None] * table)
        context = joint.sum(0) if joint.ndim > order else joint


def sum_of_terms(terms: Tables, sites: Integers) -> Floats:
    """Add up each unambiguous site's entries, from the first position to the last."""
    if isinstance(terms, np.ndarray) and len(sites) < _FEW_SITES:
        return terms[np.arange(len(terms)), sites & 3].cumsum(1)[:, -1]
    total = np.zeros(len(sites))
    for term, words in zip(terms, word_indices(sites, order_of(terms)), strict=True):
        total += term.ravel().take(words)
    return total


def summed_log_probability(tables: Tables, sites: Integers) -> Floats:
    """The log of each site's probability, summed over all that its ambiguous bases stand for."""
    order, result = order_of(tables), np.zeros(len(sites))
    step = max(1, (1 << 20) // tables[-1].size)
    for first in range(0, len(sites), step):
        block = sites[first : first + step]
        context = np.ones((len(block), 1))
        for table, codes in zip(tables, block.T, strict=True):
            joint = context[:, :, None] * table.reshape(-1, 4) * DNA.members[codes, None]
            context = joint.reshape(len(block), 4 if table.ndim > order else 1, -1).sum(1)
            total = context.sum(1, keepdims=True)
            context /= np.where(total > 0, total, 1)
            result[first : first + step] += log(total[:, 0])
    return result


def reverse_complement(tables: Tables) -> list[Floats]:
    """The chain that gives each word's reverse complement the same probability."""
    order = order_of(tables)
    turned = [np.flip(joint).T for joint in joints(tables)][order:][::-1]
    for _ in range(order):
        turned.insert(0, turned[0].sum(-1))
    return [conditional(joint) for joint in turned]


def sample(tables: Tables, count: int, random: np.random.Generator) -> Integers:
    sites, contexts = np.empty((count, len(tables)), np.uint8), np.zeros(count, np.int64)
    for position, table in enumerate(tables):
        bounds = table.reshape(-1, 4).cumsum(1)[contexts]
        sites[:, position] = (random.random((count, 1)) * bounds[:, 3:] >= bounds[:, :3]).sum(1)
        contexts = (4 * contexts + sites[:, position]) % 4 ** order_of(tables)
    return sites

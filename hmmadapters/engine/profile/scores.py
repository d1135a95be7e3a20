"""Scores of spans, and where their hits begin and end. Memory does not grow with the product of the two lengths."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from .kernels.sweep import LEAVING, LOG_SCALE, WAITING, sweep_spans
from .kernels.weights import LOGS
from .nodes import Nodes, Tables, matrix

# With one hit, scaled weights hold every path that matters for as long as the total stays below this, in nats.
SAFELY_SCALED = 550.0


def spans_of(starts: Integers, ends: Integers, shortest: int = 0) -> Integers:
    """Their flanks expect their own length, or `shortest` if that is more."""
    spans = np.empty((len(starts), 3), np.int64)
    spans[:, 0], spans[:, 1], spans[:, 2] = starts, ends, np.maximum(ends - starts, shortest)
    return spans


def sweep(
    nodes: Nodes,
    kind: int,
    codes: Integers,
    spans: Integers,
    *,
    multihit: bool = True,
    backward: bool = False,
    tables: Tables | None = None,
    rows: Any = None,
    outside: Floats | None = None,
) -> Floats:
    """The log weight of each span. `rows` and `outside` are filled if given."""
    tables, totals = tables or nodes.tables(kind, backward), np.empty(len(spans))
    if rows is None:
        three = matrix(3, tables[0].shape[1], kind)
        rows = three[:1], three[1:2], three[2:]
    outside = np.empty((1, 4)) if outside is None else outside
    sweep_spans(kind)(tables, read_only(codes), spans, backward, multihit, rows, outside, totals)
    return totals


def total(nodes: Nodes, codes: Integers, multihit: bool) -> float:
    """The log weight of a whole sequence."""
    spans = np.array([[0, len(codes), len(codes)]])
    (weight,) = sweep(nodes, nodes.sum_kind, codes, spans, multihit=multihit)
    if nodes.is_local and not multihit and weight >= SAFELY_SCALED:
        (weight,) = sweep(nodes, LOGS, codes, spans, multihit=False)
    return float(weight)


def reweighted_totals(nodes: Nodes, log_factors: Floats, codes: Integers, spans: Integers) -> Floats:
    """The log weight of one hit in each span, with the odds of each code changed by that span's row of factors."""
    kind, totals = nodes.sum_kind, np.empty(len(spans))
    odds, moves = nodes.tables(kind)
    for index, logs in enumerate(log_factors[:, :, None]):
        tables = odds + logs if kind == LOGS else odds * np.exp(logs), moves
        (totals[index],) = sweep(nodes, kind, codes, spans[index : index + 1], multihit=False, tables=tables)
    return totals


class Boundaries(NamedTuple):
    """A span of n codes has n + 1 places before, between and after them. Those of all spans follow each other."""

    totals: Floats  # the log weight of each span
    firsts: Integers  # the index of each span's first place
    begins: Floats  # P(a hit begins at this place)
    ends: Floats


def boundaries(nodes: Nodes, codes: Integers, spans: Integers) -> Boundaries:
    """Over any number of hits."""
    counts, kind = spans[:, 1] - spans[:, 0] + 1, nodes.sum_kind
    ahead, behind = both = np.empty((2, counts.sum() + 1, 4))
    totals = sweep(nodes, kind, codes, spans, outside=ahead)
    sweep(nodes, kind, codes, spans, backward=True, outside=behind)
    ahead, behind = both[:, :-1]
    constants = np.log(1.5 / (spans[:, 2] + 3)) - np.where(totals > -np.inf, totals, 0.0)
    shift = ahead[:, LOG_SCALE] + behind[:, LOG_SCALE] + constants.repeat(counts)
    if kind == LOGS:
        begins = np.exp(ahead[:, WAITING] + behind[:, LEAVING] + shift)
        ends = np.exp(ahead[:, LEAVING] + behind[:, WAITING] + shift)
    else:
        factor = np.exp(shift)
        begins, ends = ahead[:, WAITING] * behind[:, LEAVING] * factor, ahead[:, LEAVING] * behind[:, WAITING] * factor
    return Boundaries(totals, counts.cumsum() - counts, begins, ends)


def read_only(codes: Integers) -> Integers:
    """Numba would compile everything twice, for arrays that can and cannot be written."""
    view = codes.view()
    view.flags.writeable = False
    return view

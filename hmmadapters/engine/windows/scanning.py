"""Search a sequence of four symbols for windows that score highly under any of many patterns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Integers
from . import scan_kernel as scan

_PATTERN = np.dtype(
    [(name, np.int64) for name in ("width", "n_words", "is_mirrored", "first_term", "first_row", "last_row")]
    + [("threshold", np.float64)]
)
_SLACK = 1e-6  # far above the rounding of a sum of scores, which therefore cannot make the filter lose a hit


class Pattern(NamedTuple):
    """A window scores the sum of `terms[i][symbols i - k to i]`, where k is the lesser of i and the order."""

    terms: Sequence[Floats]
    threshold: float = np.inf


class WindowSearch:
    """With `mirror`, each pattern also reads windows backwards, with symbol s as 3 - s.

    Pattern i is then reported as 2i, or as 2i + 1 when mirrored. A window with a code above 3 is never a hit.
    """

    def __init__(self, patterns: Sequence[Pattern], mirror: bool) -> None:
        records, losses, offsets, n_terms, n_rows = [], [], [], 0, 0
        for terms, threshold in patterns:
            width, (places, rows) = len(terms), _filter(terms, threshold)
            for is_mirrored in range(1 + mirror):
                records.append((width, terms[-1].size, is_mirrored, n_terms, n_rows, n_rows + len(rows), threshold))
                if is_mirrored:  # a lone symbol has no neighbour to change places with
                    places, rows = max(width - 2, 0) - places, rows[:, ::-1, ::-1]
                    rows = rows.transpose(0, 2, 1) if width > 1 else rows
                offsets.append(places)
                losses.append(rows.reshape(-1, 16))
                n_rows += len(rows)
            n_terms += sum(term.size for term in terms)
        self._patterns = np.array(records, _PATTERN)
        self._patterns["threshold"] = np.maximum(self._patterns["threshold"], np.finfo(float).min)  # -inf is no hit
        all_terms = np.concatenate([term.ravel() for pattern in patterns for term in pattern.terms])
        self._tables = np.ascontiguousarray(np.concatenate(losses)), np.concatenate(offsets), all_terms
        self.n_patterns, self.longest = len(records), int(self._patterns["width"].max())

    def find(self, codes: Integers, first: int, last: int) -> tuple[Integers, Integers, Floats]:
        """The starts, patterns and scores of the hits that start from `first` up to `last`, in that order."""
        piece = _for_kernels(codes[first : last + self.longest - 1])
        pairs = np.zeros(scan.BLOCK + self.longest + scan.LANES, np.uint8)
        n_starts, count, room = min(last - first, len(piece)), 1 << 15, 0
        while count > room:
            keys, scores = np.empty(room := count, np.int64), np.empty(room)
            count = scan.find_windows()(piece, n_starts, self._patterns, *self._tables, pairs, keys, scores)
        in_order = np.argsort(keys[:count], kind="stable")  # it merges the runs that are sorted already
        starts, patterns = np.divmod(keys[in_order], self.n_patterns)
        return starts + first, patterns, scores[in_order]

    def scores(self, codes: Integers, n_starts: int) -> Floats:
        """Of the first windows, whatever the thresholds, as (patterns, starts). One that is no hit has -inf."""
        scores = np.empty((self.n_patterns, n_starts))
        scan.score_windows()(_for_kernels(codes), self._patterns, self._tables[-1], scores)
        return scores


def _for_kernels(codes: Integers) -> Integers:
    """One type of array, so one compiled kernel."""
    view = np.ascontiguousarray(codes, np.uint8).view()
    view.flags.writeable = False
    return view


def _filter(terms: Sequence[Floats], threshold: float) -> tuple[Integers, Integers]:
    """Offsets in the window, and for each a (4, 4) table of what the pair there loses, in bytes rounded down."""
    width = len(terms)
    if terms[-1].ndim == 1:  # independent positions go two to a pair
        rows = np.array(terms)
        places, bounds = np.arange(0, width - 1, 2), rows[:-1:2, :, None] + rows[1::2, None, :]
        if width % 2:
            alone = np.zeros((1, 4, 4)) + (rows[-1] if width > 1 else rows[-1, :, None])
            places, bounds = np.append(places, max(width - 2, 0)), np.concatenate([bounds, alone])
    else:  # a term is at most its best over all but the latest symbol of its context
        places, bounds = np.arange(width - 1), np.array([term.reshape(-1, 4, 4).max(0) for term in terms[1:]])
        bounds[0] += terms[0][:, None]
    best = bounds.max((1, 2), keepdims=True)
    if not (allowed := best.sum() - threshold + _SLACK) > 0:
        return places[:1], np.full((1, 4, 4), scan.REJECTED, np.uint8)
    losses = (best - bounds) * ((scan.REJECTED - 1) / min(allowed, 1e300))
    return places, np.minimum(losses, scan.REJECTED).astype(np.uint8)

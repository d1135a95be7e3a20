"""Search a sequence of four symbols for windows that score highly under any of many patterns."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Integers
from . import scan_kernel as scan

_PATTERN = np.dtype(
    [(name, np.int64) for name in ("width", "n_words", "is_mirrored", "first_term", "first_row", "last_row")]
    + [("threshold", np.float64)]
)
_SLACK = 1e-6  # far above the rounding of a sum of scores, which therefore cannot make the filter lose a hit


class Pattern(NamedTuple):
    """A window scores the sum of `terms[i][symbols i - k to i]`, where k is the lesser of i and the order."""

    terms: Sequence[Floats] | Floats
    threshold: float = np.inf


class WindowSearch:
    """With `mirror`, each pattern also reads windows backwards, with symbol s as 3 - s.

    Pattern i is then reported as 2i, or as 2i + 1 when mirrored. A window with a code above 3 is never a hit.
    """

    def __init__(self, patterns: Sequence[Pattern], mirror: bool) -> None:
        alike = defaultdict(list)  # patterns of one shape are prepared together
        for index, (terms, _) in enumerate(patterns):
            alike[len(terms), terms[-1].size].append(index)
        records: list[Any] = [None] * (len(patterns) * (1 + mirror))
        losses, offsets, all_terms, n_terms = [], list[int](), [], 0
        for (width, n_words), indices in alike.items():
            flat = np.array([_flattened(patterns[index].terms) for index in indices])
            thresholds = [max(patterns[index].threshold, -sys.float_info.max) for index in indices]  # -inf is no hit
            places, rows = _filter(flat, width, n_words, np.array(thresholds))
            for strand in range(1 + mirror):
                if strand:  # a lone symbol has no neighbour to change places with
                    places, rows = max(width - 2, 0) - places, rows[..., ::-1, ::-1]
                    rows = rows.swapaxes(2, 3) if width > 1 else rows
                for at, (index, threshold) in enumerate(zip(indices, thresholds, strict=True)):
                    first_term, first_row = n_terms + at * flat.shape[1], len(offsets)
                    offsets += places.tolist()
                    record = width, n_words, strand, first_term, first_row, len(offsets), threshold
                    records[index * (1 + mirror) + strand] = record
                losses.append(rows.reshape(-1, 16))
            all_terms.append(flat.ravel())
            n_terms += flat.size
        self._patterns = np.array(records, _PATTERN)
        self._tables = np.ascontiguousarray(np.concatenate(losses)), np.array(offsets), np.concatenate(all_terms)
        self.n_patterns, self.longest = len(records), max(width for width, _ in alike)

    def find(self, codes: Integers, first: int, last: int) -> tuple[Integers, Integers, Floats]:
        """The starts, patterns and scores of the hits that start from `first` up to `last`, in that order."""
        block = _for_kernels(codes[first : last + self.longest - 1])
        pairs = np.zeros(scan.BLOCK + self.longest + scan.LANES, np.uint8)
        n_starts, count, room = min(last - first, len(block)), 1 << 15, 0
        while count > room:
            keys, scores = np.empty(room := count, np.int64), np.empty(room)
            count = scan.find_windows()(block, n_starts, self._patterns, *self._tables, pairs, keys, scores)
        in_order = np.argsort(keys[:count], kind="stable")  # it merges the runs that are sorted already
        starts, patterns = np.divmod(keys[in_order], self.n_patterns)
        return starts + first, patterns, scores[in_order]

    def scores(self, codes: Integers, n_starts: int) -> Floats:
        """Of the first windows, whatever the thresholds, as (patterns, starts). One that is no hit has -inf."""
        scores = np.empty((self.n_patterns, n_starts))
        scan.score_windows()(_for_kernels(codes), self._patterns, self._tables[-1], scores)
        return scores

    def best(self, codes: Integers, starts: Integers, ends: Integers) -> tuple[Floats, Integers, NDArray[np.bool_]]:
        """The score and start of the best window over each interval, and whether it is mirrored.

        They are (intervals, patterns), for a search with `mirror`. Ties go to the plain pattern, then to the left.
        """
        scores, places = (np.empty((len(starts), self.n_patterns), kind) for kind in (np.float64, np.int64))
        scan.best_windows()(_for_kernels(codes), starts, ends, self._patterns, self._tables[-1], scores, places)
        is_mirrored = scores[:, 1::2] > scores[:, ::2]
        return (
            np.maximum(scores[:, 1::2], scores[:, ::2]),
            np.where(is_mirrored, places[:, 1::2], places[:, ::2]),
            is_mirrored,
        )


def _for_kernels(codes: Integers) -> Integers:
    """One type of array, so one compiled kernel."""
    view = np.ascontiguousarray(codes, np.uint8).view()
    view.flags.writeable = False
    return view


def _flattened(terms: Sequence[Floats] | Floats) -> Floats:
    return terms.ravel() if isinstance(terms, np.ndarray) else np.concatenate([term.ravel() for term in terms])


def _filter(terms: Floats, width: int, n_words: int, thresholds: Floats) -> tuple[Integers, Integers]:
    """Offsets in the window, and what the pair at each loses, in bytes rounded down, as (patterns, offsets, 4, 4).

    `terms` has a row for each pattern.
    """
    if n_words == 4:  # independent positions go two to a pair
        rows = terms.reshape(-1, width, 4)
        places, bounds = np.arange(0, width - 1, 2), rows[:, :-1:2, :, None] + rows[:, 1::2, None, :]
        if width % 2:
            alone = np.zeros((4, 4)) + (rows[:, -1:, None, :] if width > 1 else rows[:, -1:, :, None])
            places, bounds = np.append(places, max(width - 2, 0)), np.concatenate([bounds, alone], 1)
    else:  # a term is at most its best over all but the latest symbol of its context
        first, *rest = np.split(terms, np.cumsum([min(4 ** (i + 1), n_words) for i in range(width - 1)]), 1)
        places, bounds = np.arange(width - 1), np.stack([each.reshape(len(terms), -1, 4, 4).max(1) for each in rest], 1)
        bounds[:, 0] += first[:, :, None]
    best = bounds.max((2, 3), keepdims=True)
    allowed = best.sum(1, keepdims=True) - thresholds[:, None, None, None] + _SLACK
    losses = (best - bounds) * ((scan.REJECTED - 1) / np.minimum(np.maximum(allowed, _SLACK / 2), 1e300))
    return places, np.where(allowed > _SLACK / 2, np.minimum(losses, scan.REJECTED), scan.REJECTED).astype(np.uint8)

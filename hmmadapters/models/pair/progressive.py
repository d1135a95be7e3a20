"""A multiple alignment from the posteriors of every pair: a guide tree, and consistency at each of its joins."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...core.alphabets import PROTEIN, Alphabet
from ...core.arrays import Floats, Integers, bounds_of
from ...core.progress import Report
from ...engine.pair.consistency import Group, joined, leaf
from ...engine.pair.forward import Forward, WideWeights
from ...engine.pair.inter_sequence import MAX_CELLS, Lanes, Matches, MatchOdds
from ...engine.pair.stripes import LANES, Weights
from ...engine.parallel import map_in_order, stop_if_abandoned
from .defaults import dna, from_scores
from .model import PairHMM

_FLOOR = 0.02  # smaller posteriors are dropped

# These were chosen on the even-numbered balifam families; docs/benchmarks/alignment.md has the method.
_MATRICES, _OFFSET = {"GONNET1992": 0.78, "BLOSUM62": 0.42}, 0.02  # the weights of their log odds, and a constant
_SHORT_GAP, _LONG_GAP, _FLANK = (0.016, 0.42), (0.0006, 0.91), (0.03, 0.95)
# Gaps avoid the buried core of a protein, so a residue's code also says how hydrophobic its neighbourhood is.
_HYDROPATHY = np.array(  # Kyte and Doolittle (1982)
    [1.8, 2.5, -3.5, -3.5, 2.8, -0.4, -3.2, 4.5, -3.9, 3.8, 1.9, -3.5, -1.6, -3.5, -4.5, -0.8, -0.7, 4.2, -0.9, -1.3]
)
_USUAL_HYDROPATHY, _WINDOW, _LEVEL_EDGES = -0.4, 5, (-0.9, 0.0, 0.9)
_LEVELS, _FOR_EACH_LEVEL, _FOR_THEIR_PRODUCT = np.array([-1.3, -0.4, 0.4, 1.3]), 0.08, 0.06  # the last two in nats


class Placed(NamedTuple):
    columns: Integers  # of each letter, with the sequences laid end to end
    confidence: Floats  # of each column


def progressive(sequences: list[Integers], alphabet: Alphabet, threads: int | None, report: Report) -> Placed:
    bounds, n = bounds_of(list(map(len, sequences))), len(sequences)
    odds, codes = _odds(alphabet), [_in_context(each) if alphabet == PROTEIN else each for each in sequences]
    matches: list[list[Any]] = [[] for _ in sequences]
    similarity, done = np.zeros((n, n)), 0
    for found in map_in_order(lambda first: list(_posteriors(odds, codes, first)), range(1, n, LANES), threads):
        for x, y, (in_x, in_y, posteriors) in found:
            matches[x].append((in_y + np.int32(bounds[y]), in_x, posteriors))
            matches[y].append((in_x + np.int32(bounds[x]), in_y, posteriors))
            similarity[x, y] = similarity[y, x] = posteriors @ posteriors / min(len(codes[x]), len(codes[y]))
        report("Comparing pairs", done := done + len(found), n * (n - 1) // 2)
    groups = {x: leaf(np.arange(bounds[x], bounds[x + 1]), matches.pop()) for x in reversed(range(n))}
    for done, (x, y) in enumerate(_upgma(similarity), 1):
        groups[x] = joined(groups[x], groups.pop(y))
        report("Joining", done, n - 1)
    (whole,) = groups.values()
    columns = whole.columns[whole.letters.argsort()]
    return Placed(columns, _confidence(whole, columns, n))


def _log_odds(model: PairHMM) -> Floats:
    members = model.alphabet.members
    alone = members @ model.background
    return np.log(members @ model.match @ members.T / np.outer(alone, alone))


@cache
def _odds(alphabet: Alphabet) -> MatchOdds:
    if alphabet != PROTEIN:
        return MatchOdds(np.exp(_log_odds(dna()) - 0.05), (0.02, 0.5), _LONG_GAP, _FLANK)
    scores = _OFFSET + sum(weight * _log_odds(from_scores(name, 11, 1)) for name, weight in _MATRICES.items())
    context = _FOR_EACH_LEVEL * np.add.outer(_LEVELS, _LEVELS) + _FOR_THEIR_PRODUCT * np.outer(_LEVELS, _LEVELS)
    return MatchOdds(np.kron(np.exp(scores), np.exp(context)), _SHORT_GAP, _LONG_GAP, _FLANK)


def _in_context(codes: Integers) -> Integers:
    excess = np.append(_HYDROPATHY - _USUAL_HYDROPATHY, 0.0).take(codes, mode="clip")
    means = np.convolve(excess, np.full(_WINDOW, 1 / _WINDOW))[_WINDOW // 2 :][: len(codes)]
    return codes.astype(np.int64) * len(_LEVELS) + np.digitize(means, _LEVEL_EDGES)


def _posteriors(odds: MatchOdds, codes: list[Integers], first: int) -> Iterator[tuple[int, int, Matches]]:
    """Of one vector's sequences, from `first`, with each earlier one."""
    ys = codes[first : first + LANES]
    longest_x = min(max(map(len, codes[: first + len(ys) - 1])), MAX_CELLS // max(map(len, ys)))
    lanes = Lanes(odds, ys, longest_x, _FLOOR)
    for x in range(first + len(ys) - 1):
        stop_if_abandoned()
        for y, found in enumerate(lanes.matches(codes[x]) if len(codes[x]) <= longest_x else [None] * len(ys), first):
            if y > x:
                yield x, y, found or _by_global_model(odds, codes[x], codes[y])


def _by_global_model(odds: MatchOdds, x: Integers, y: Integers) -> Matches:
    """For a pair that is too long for the lanes. This model has one kind of gap, and cannot underflow."""
    opening, extension = np.log([_SHORT_GAP[0] / 3, 0.8])
    weights = WideWeights.of(Weights(np.log(odds.table) - 2 * extension, opening, 0.0))
    posteriors = Forward(weights, x, y, keep=True).smooth().matches()
    in_x, in_y = np.nonzero(posteriors > _FLOOR)
    return Matches(in_x, in_y, posteriors[in_x, in_y])


def _upgma(similarity: Floats) -> Iterator[tuple[int, int]]:
    """The joins of the guide tree, each named by the first sequences of its two groups."""
    sizes, similarity = np.ones(len(similarity)), similarity.copy()
    np.fill_diagonal(similarity, -np.inf)
    for _ in range(len(sizes) - 1):
        x, y = sorted(divmod(int(similarity.argmax()), len(sizes)))
        yield x, y
        similarity[x] = similarity[:, x] = np.average(similarity[[x, y]], 0, sizes[[x, y]])
        similarity[y] = similarity[:, y] = -np.inf
        sizes[x] += sizes[y]


def _confidence(whole: Group, columns: Integers, n_sequences: int) -> Floats:
    """The mean posterior of a column's pairs of letters. A letter alone has that of matching nothing."""
    letters, supported, weights = whole.support
    sizes, own = np.bincount(columns), columns[letters]
    inside = np.bincount(own, weights * (own == supported)) - sizes
    elsewhere = np.bincount(own, weights * (own != supported))
    paired, alone = inside / np.maximum(sizes * (sizes - 1), 1), 1 - elsewhere / max(n_sequences - 1, 1)
    return np.where(sizes > 1, paired, alone).clip(0, 1)

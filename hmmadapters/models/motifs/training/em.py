"""The two steps of EM for a weight matrix in unaligned sequences. Twin: `hmmreference.motifs.discovery_step`."""

from typing import Any, NamedTuple

import numpy as np

from ....core.arrays import Floats, Integers, log
from ....core.errors import InputError
from ....training.em import EM
from ....training.markov import words_of
from ..model.background import Background
from ..model.motif import Motif
from ..prediction.calling import WindowOdds, flanking_background
from ..prediction.scanning import JoinedRecords

MODES = ("zero-or-one", "one", "any")
_RAREST = 1e-9  # a rate of 0 or 1 could never change again
_CHANCE = 6.0  # a chi-square of three degrees of freedom stays below this nine times in ten


class Estimate(NamedTuple):
    motif: Motif
    rate: float
    forward: float = 0.5  # the share of the sites that lie on the forward strand


class Problem:
    """Sequences end to end, each followed by an unknown base."""

    def __init__(
        self,
        text: JoinedRecords,
        width: int,
        mode: str,
        both_strands: bool,
        pseudocount: float,
        learns_background: bool,
    ) -> None:
        self.codes, self.firsts = np.append(text.codes(), np.uint8(4)), text.firsts
        self.width, self.mode, self.both_strands = width, mode, both_strands
        self.pseudocount, self.learns_background = pseudocount, learns_background
        self.lengths = np.diff(self.firsts, append=len(self.codes))
        self.is_whole = np.convolve(self.codes < 4, np.ones(width, np.uint8))[width - 1 :] == width
        self.n_windows = np.add.reduceat(self.is_whole, self.firsts, dtype=np.int64)
        if not self.n_windows.any():
            raise InputError(f"no sequence has {width} unambiguous bases in a row")
        if mode == "one" and not self.n_windows.all():
            name = text.names[self.n_windows.argmin()]
            raise InputError(f"record {name!r} cannot have a site: it has no {width} unambiguous bases in a row")

    def em(self, start: Estimate) -> EM[Estimate, Floats]:
        return EM(start, lambda estimate: self.expected(self.regularised(estimate)), self.maximised)

    def expected(self, estimate: Estimate) -> tuple[Floats, float]:
        """P(a site starts here) as (strands, places), and the log-likelihood over that of the background alone."""
        motif, rate, forward = estimate
        ratios = WindowOdds(motif, flanking_background(motif, None), self.both_strands)
        if self.mode == "any":
            placements, n_bases = ratios.placements(self.codes, rate, forward), len(self.codes) - len(self.firsts)
            return np.hstack(list(placements.posteriors())), placements.log_total + n_bases * float(np.log1p(-rate))
        odds = ratios.of(self.codes, 0, len(self.codes))
        odds += np.log(rate / self.n_windows.clip(1)).repeat(self.lengths) + ratios.log_shares(forward)
        none = np.where(self.n_windows > 0, log(1 - rate), 0)
        largest = np.maximum(np.maximum.reduceat(odds.max(0), self.firsts), none)
        odds = np.exp(odds - largest.repeat(self.lengths))
        totals = np.add.reduceat(odds.sum(0), self.firsts) + np.exp(none - largest)
        return odds / totals.repeat(self.lengths), float((np.log(totals) + largest).sum())

    def maximised(self, estimate: Estimate, posteriors: Floats) -> Estimate:
        motif, either = estimate.motif, posteriors.sum(0)
        places = np.flatnonzero(either > 1e-12)
        counts = self.counts(places, posteriors[:, places])
        background = flanking_background(motif, None)
        if self.learns_background:
            outside = (1 - np.convolve(either, np.ones(self.width))[: len(either)]).clip(0)
            order = background.order
            words = np.bincount(words_of(self.codes, order + 1), outside[order:], 4 ** (order + 1) + 1)
            background = Background.from_counts(words[:-1], order, self.both_strands)
        motif = self.motif_of(counts, motif.name, background)
        return Estimate(motif, self.rate_for(n_sites := either.sum()), float((posteriors[0].sum() + 1) / (n_sites + 2)))

    def regularised(self, estimate: Estimate) -> Estimate:
        """For the next E step: without the contrasts that chance explains, which EM would feed back and so amplify.

        That matters most in a near palindrome, where noise in the flanks would otherwise choose each site's strand.
        """
        motif = estimate.motif
        counts = np.array(motif.counts)
        if self.both_strands:
            counts = _shrunk(counts, (counts + np.flip(counts)) / 2, n_samples=2)
        counts = _shrunk(counts, counts.mean(1, keepdims=True), n_samples=1)
        return estimate._replace(motif=self.motif_of(counts, motif.name, motif.background))

    def motif_of(self, counts: Floats, name: str, background: Any) -> Motif:
        return Motif.from_counts(counts, self.pseudocount, name=name, background=background)

    def counts(self, places: Integers, weights: Floats) -> Floats:
        """The bases of the windows at some places, as (width, 4). `weights` has a row for each strand."""
        counts = np.zeros((2, self.width, 4))
        for position in range(self.width):
            bases = self.codes[position:].take(places).astype(np.intp)
            for strand, row in enumerate(weights):
                counts[strand, position] = np.bincount(bases, row, 4)
        return counts[0] + np.flip(counts[1])

    def rate_for(self, n_sites: float) -> float:
        if self.mode == "one":
            return 1.0
        n_steps = len(self.codes) - len(self.firsts) - (self.width - 1) * n_sites
        n_chances = n_steps if self.mode == "any" else np.count_nonzero(self.n_windows)
        return float(np.clip(n_sites / max(n_chances, 1), _RAREST, 1 - _RAREST))


def _shrunk(counts: Floats, expected: Floats, n_samples: int) -> Floats:
    """Each row moves to what is expected of it: all the way if chance explains the gap, and hardly if it is large."""
    chi_square = n_samples * ((counts - expected) ** 2 / (expected + _RAREST)).sum(1, keepdims=True)
    return counts + (expected - counts) * (_CHANCE / chi_square.clip(_CHANCE)) ** 2

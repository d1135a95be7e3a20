"""Find a motif in unaligned sequences: search widely for a start, and let `em` take the best to its optimum.

Hundreds of words each seed a matrix. They take EM steps together, as matrix products in float32, and the worse
ones drop out. The winner is then slid sideways, which EM cannot do, for as long as that helps.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....core.alphabets import DNA
from ....core.arrays import Floats
from ....core.errors import InputError, check_amount, check_count
from ....core.progress import Progress, reporting
from ....core.threads import serial_blas
from ....engine.parallel import map_in_order
from ....formats.motifs.entry import PSEUDOCOUNT
from ....formats.records import read_records
from ..model import chains
from ..model.background import Background
from ..model.motif import Motif, as_background
from ..prediction.calling import MIN_POSTERIOR, WindowOdds, as_block, likely_sites
from ..prediction.hits import Hits
from ..prediction.scanning import JoinedRecords
from .em import MODES, Estimate, Problem

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_WIDTH, MAX_BASES = 100, 20_000_000
_ROUNDS = ((384, 2), (96, 4), (24, 10), (6, 30))  # how many matrices take how many steps
_MOST_WINDOWS, _BATCH_CELLS = 100_000, 1 << 20
_CHUNK = 100  # where a sequence may have any number of sites, each chunk of it is given zero or one
_SHIFTS, _WORD = (0, -1, 1, -2, 2, -3, 3, -5, 5), 8


class Discovery(NamedTuple):
    motif: Motif  # as read on the strand that has more of the sites
    sites: Hits  # those with a posterior of at least a half
    rate: float  # the share of the sequences that have a site or, for "any", the HMM's rate
    log_likelihood_ratio: float  # against the background alone
    converged: bool

    def to_frame(self) -> "DataFrame":
        """The sites, as a pandas data frame."""
        return self.sites.to_frame()


@serial_blas()
def discover(
    sequences: Any,
    width: int,
    *,
    sites: str = "zero-or-one",
    both_strands: bool = True,
    background: Any = None,
    background_order: int = 2,
    pseudocount: float = PSEUDOCOUNT,
    max_iter: int = 200,
    tol: float = 0.005,
    seed: int = 0,
    name: str = "motif",
    threads: int | None = None,
    progress: Progress = False,
) -> Discovery:
    """The motif of this width that best explains some DNA, given as for `scan`.

    Args:
        sites: how many each sequence has: "zero-or-one", "one" or "any".
        background: by default a chain of `background_order`, learned along with the motif.
    """
    for what, value, minimum in ("the width", width, 2), ("max_iter", max_iter, 1), ("seed", seed, 0):
        check_count(what, value, minimum)
    check_amount("the pseudocount", pseudocount)
    if sites not in MODES:
        raise InputError(f"a sequence has {' or '.join(map(repr, MODES))} sites, not {sites!r}")
    if width > MAX_WIDTH or not pseudocount:
        raise InputError(f"discovery needs a width of at most {MAX_WIDTH}, and a pseudocount above 0")
    text = gathered(sequences)
    problem = Problem(text, width, sites, both_strands, pseudocount, learns_background=background is None)
    if background is None:
        background = Background.from_codes([problem.codes], background_order, both_strands)
    background = as_background(background)
    counts = best_start(problem, background, np.random.default_rng(seed), threads)
    motif = problem.motif_of(counts, name, background)
    with reporting(progress) as report:
        run = problem.em(Estimate(motif, problem.rate_for(counts[0].sum()))).run(max_iter, tol, report)
    estimate, converged = run.model, run.converged
    if estimate.forward < 0.5:
        estimate = Estimate(estimate.motif.reverse_complement(), estimate.rate, 1 - estimate.forward)
    posteriors, log_ratio = problem.expected(estimate)
    hits = as_block([estimate.motif], text, [likely_sites([posteriors], MIN_POSTERIOR)]).hits
    return Discovery(estimate.motif, hits, estimate.rate, log_ratio, converged)


def gathered(sequences: Any) -> JoinedRecords:
    kept, n_bases = [], 0
    for name, letters, _, _ in read_records(sequences, alphabet=DNA):
        if (n_bases := n_bases + len(letters)) > MAX_BASES:
            raise InputError(f"discovery takes at most {MAX_BASES:,} bases; choose the best sequences, or trim them")
        kept.append((name, letters))
    if not n_bases:
        raise InputError("there is no sequence to search")
    return JoinedRecords.of(kept, sequences)


class _Candidates(NamedTuple):
    """Rival matrices, best first."""

    counts: Floats  # (matrices, width, 4)
    rates: Floats

    def best(self, count: int) -> "_Candidates":
        return _Candidates(self.counts[:count], self.rates[:count])


def best_start(problem: Problem, background: Background, random: np.random.Generator, threads: int | None) -> Floats:
    """Counts, as (width, 4)."""
    windows = _Windows(problem, background, random, threads)
    seeds = windows.seeds(_ROUNDS[0][0], random)
    candidates = _Candidates(seeds, np.full(len(seeds), 0.5))
    for count, n_steps in _ROUNDS:
        candidates, log_ratio = windows.improved(candidates.best(count), n_steps)
    for _ in range(problem.width):
        shifted = np.array([_shifted(candidates.counts[0], shift) for shift in _SHIFTS if abs(shift) < problem.width])
        before, rates = log_ratio, candidates.rates[[0] * len(shifted)]
        candidates, log_ratio = windows.improved(_Candidates(shifted, rates), 20)
        if log_ratio < before + 0.5:
            break
    return candidates.counts[0] / windows.share


def _shifted(counts: Floats, shift: int) -> Floats:
    padded = np.pad(counts, ((abs(shift),) * 2, (0, 0)), constant_values=counts[0].mean())
    return padded[abs(shift) + shift :][: len(counts)]


class _Windows:
    """Those of a sample of the sequences, one-hot. Each group of them has at most one site."""

    def __init__(
        self, problem: Problem, background: Background, random: np.random.Generator, threads: int | None
    ) -> None:
        self.threads = threads
        self.problem, self.background, width = problem, background, problem.width
        places = np.flatnonzero(problem.is_whole)
        groups = np.searchsorted(problem.firsts, places, "right")
        chunk = _CHUNK if problem.mode == "any" else _MOST_WINDOWS // 10
        keys = groups * len(problem.codes) + (places - problem.firsts[groups - 1]) // chunk
        groups = np.cumsum(np.diff(keys, prepend=0) > 0) - 1
        sizes = np.bincount(groups)
        shuffled = random.permutation(len(sizes))
        is_kept = np.isin(groups, shuffled[sizes[shuffled].cumsum() <= _MOST_WINDOWS])
        places, self.share = places[is_kept], is_kept.mean()
        _, self.firsts, self.groups, self.sizes = np.unique(groups[is_kept], True, True, True)
        self.sites = sliding_window_view(problem.codes, width)[places]
        self.one_hot = np.eye(4, dtype=np.float32)[self.sites].reshape(len(places), -1)
        flat = WindowOdds(Motif(np.full((width, 4), 0.25)), background, False).of(problem.codes, 0, len(problem.codes))
        self.offsets = (flat[0, places] - np.log(self.sizes * (1 + problem.both_strands))[self.groups]).astype("f4")

    def seeds(self, count: int, random: np.random.Generator) -> Floats:
        """Half are random windows. The others are those whose middle word is in surprisingly many groups."""
        length = min(_WORD, self.problem.width)
        middles = self.sites[:, (self.problem.width - length) // 2 :][:, :length]
        words = middles @ 4 ** np.arange(length)
        if self.problem.both_strands:
            words = np.minimum(words, (3 - middles[:, ::-1]) @ 4 ** np.arange(length))
        distinct, examples = np.unique(words, return_index=True)
        observed = np.bincount(np.unique(self.groups * 4**length + words) % 4**length)[distinct]
        log_terms = [np.log(table) for table in self.background.tables_for(length)]
        chance = np.exp(chains.sum_of_terms(log_terms, middles[examples])) * len(words)
        chance *= 1 + self.problem.both_strands
        surprise = observed * np.log(observed / chance).clip(0)
        chosen = [examples[np.argsort(-surprise, kind="stable")[: count // 2]], random.permutation(len(words))]
        seeds = self.one_hot[np.concatenate(chosen)[:count]].reshape(-1, self.problem.width, 4)
        return (4 * seeds + 1.0) * (1 + self.problem.pseudocount)

    def improved(self, candidates: _Candidates, n_steps: int) -> tuple[_Candidates, float]:
        """Also the best log-likelihood ratio."""
        size = max(_BATCH_CELLS // len(self.sites) // 2, 6)

        def improve(first: int) -> tuple[Floats, Floats, Floats]:
            counts, rates = candidates.counts[first : first + size], candidates.rates[first : first + size]
            for _ in range(n_steps):
                counts, rates, log_ratios = self._step(counts, rates)
            return counts, rates, log_ratios

        results = map_in_order(improve, range(0, len(candidates.rates), size), self.threads)
        counts, rates, log_ratios = map(np.concatenate, zip(*results, strict=True))
        ranking = np.argsort(-log_ratios, kind="stable")
        return _Candidates(counts[ranking], rates[ranking]), float(log_ratios.max())

    def _step(self, counts: Floats, rates: Floats) -> tuple[Floats, Floats, Floats]:
        weights = np.log(4 * chains.conditional(counts + self.problem.pseudocount))
        strands = np.array([weights, np.flip(weights, (1, 2))][: 1 + self.problem.both_strands], np.float32)
        odds = strands.reshape(-1, self.one_hot.shape[1]) @ self.one_hot.T
        odds += self.offsets
        np.exp(odds.clip(-30, 50, out=odds), out=odds)  # within float32, and clear of its slow subnormal numbers
        by_strand = odds.reshape(len(strands), len(rates), -1)
        with_site = np.add.reduceat(by_strand, self.firsts, 2).sum(0) * rates[:, None]
        totals = with_site + 1 - rates[:, None]
        by_strand *= (rates[:, None] / totals).astype(np.float32).repeat(self.sizes, 1)
        found = (odds @ self.one_hot).reshape(strands.shape).astype(np.float64)
        counts = found[0] + np.flip(found[1:].sum(0), (1, 2))
        rates = np.ones_like(rates) if self.problem.mode == "one" else (with_site / totals).mean(1)
        return counts, rates.clip(1e-3, 1 - 1e-3), np.log(totals).sum(1)

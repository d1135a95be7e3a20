"""Discover the motifs that some sequences have more of than their controls, and test each on held-out sequences."""

from collections.abc import Sequence
from math import exp, log
from typing import Any, NamedTuple

import numpy as np

from ....core.alphabets import DNA
from ....core.arrays import Integers
from ....core.errors import InputError, check_count, check_range
from ....core.frames import Rows
from ....core.progress import Progress, reporting
from ....core.threads import serial_blas
from ..model.background import Background
from ..model.matching import match
from ..model.motif import Motif
from ..prediction.enrichment import Comparison, read_sets
from ..prediction.hits import Hits, site_scores
from .differential import MAX_WIDTH, MIN_WIDTH, Candidate, Search

MIN_SEQUENCES = 10
_HELD_OUT = 0.35
_MOST_SEARCHED = 1_000_000  # bases of each set; the rest is held out too
_PATIENCE = 2  # the failures that end the search. P-values are multiplied by it (Bonferroni)
_SAME_MOTIF = 0.85
_FINAL_STEPS = 4


class EnrichedMotif(NamedTuple):
    motif: Motif
    sites: Hits  # the best of each sequence that has one
    log_p_value: float  # from the held-out sequences
    share: float  # of the sequences that have a site
    control_share: float

    @property
    def name(self) -> str:
        return self.motif.name

    @property
    def width(self) -> int:
        return self.motif.width

    @property
    def p_value(self) -> float:
        return exp(self.log_p_value)


class EnrichedMotifs(Rows[EnrichedMotif]):
    """A list of `EnrichedMotif`, in the order in which they were found."""

    columns = ("name", "width", "p_value", "log_p_value", "share", "control_share")
    lengths: Integers  # of the sequences, in the order of each `sites.records`

    @property
    def motifs(self) -> list[Motif]:
        return [each.motif for each in self]


@serial_blas()
def discover_enriched(
    sequences: Any,
    control: Any = None,
    *,
    n_motifs: int = 3,
    width: int | None = None,
    p_value: float = 0.05,
    both_strands: bool = True,
    background_order: int = 2,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = False,
) -> EnrichedMotifs:
    """Up to `n_motifs` motifs that are enriched in some DNA, given as for `scan`. Each is erased before the next.

    Args:
        control: by default, shuffles of the sequences that keep their dinucleotides.
        width: by default it is found from the data, from 5 to 30.
        p_value: the highest that is reported. If nothing is enriched, this is the chance of getting any motif.
        background_order: of the Markov chain of the controls, against which sites are scored in the search.
    """
    check_count("n_motifs", n_motifs)
    check_count("seed", seed, minimum=0)
    check_range("the p-value", p_value)
    if width is not None and width not in range(MIN_WIDTH, MAX_WIDTH + 1):
        raise InputError(f"against controls, the width is from {MIN_WIDTH} to {MAX_WIDTH}, not {width!r}")
    random = np.random.default_rng(seed)
    named, families = read_sets(sequences, control, random)
    if min(len(named), len(families)) < MIN_SEQUENCES:
        raise InputError(
            f"testing a motif needs at least {MIN_SEQUENCES} sequences and as many controls; "
            "with fewer, give only a width, for EM without controls"
        )
    background = Background.from_codes((each for family in families for each in family), background_order, both_strands)
    training, held_out, whole = (
        Search(data, background, both_strands, width)
        for data in _split(list(named.values()), families, control is None, random)
    )
    found, n_failures = EnrichedMotifs(), 0
    found.lengths = whole.data.lengths[: len(named)]
    with reporting(progress) as report:
        while len(found) < n_motifs and n_failures < _PATIENCE:
            report("Motifs", len(found), n_motifs)
            if (candidate := training.best(threads)) is None:
                break
            has_site = held_out.sites(candidate.matrix).best >= candidate.threshold
            log_p_value = min(held_out.data.log_p_value(has_site) + log(_PATIENCE), 0.0)
            new = None
            if exp(log_p_value) <= p_value:
                final = whole.refined(candidate, _FINAL_STEPS)
                new = _described(whole, final, log_p_value, list(named), len(found) + 1)
            if new is None or (found and match(new.motif, found.motifs, min_similarity=_SAME_MOTIF)):
                n_failures += 1
            else:
                found.append(new)
            for search in training, held_out, whole:
                search.erase(candidate)
    return found


def _split(
    primary: list[Integers], families: list[list[Integers]], are_shuffles: bool, random: np.random.Generator
) -> list[Comparison]:
    """For training, for the test, and everything. A sequence's shuffles go where it goes."""

    def is_searched(groups: Sequence[Sequence[Integers]]) -> Any:
        in_order = random.permutation(len(groups))
        n_bases = np.cumsum([len(groups[index][0]) for index in in_order])
        count = min(round(len(groups) * (1 - _HELD_OUT)), n_bases.searchsorted(_MOST_SEARCHED) + 1)
        return np.isin(np.arange(len(groups)), in_order[:count])

    def chosen(groups: Sequence[Sequence[Integers]], are_wanted: Any) -> list[Integers]:
        return [codes for index in np.flatnonzero(are_wanted).tolist() for codes in groups[index]]

    singles = [[codes] for codes in primary]
    ours = is_searched(singles)
    theirs = ours if are_shuffles else is_searched(families)
    parts = (ours, theirs), (~ours, ~theirs), (ours | True, theirs | True)
    return [Comparison(chosen(singles, one), chosen(families, other)) for one, other in parts]


def _described(search: Search, candidate: Candidate, log_p_value: float, names: list[str], rank: int) -> EnrichedMotif:
    data, sites, counts = search.data, search.sites(candidate.matrix), candidate.counts.round()
    name = f"{rank}-{DNA.decode(counts.argmax(1))}"
    motif = Motif.from_counts(counts, name=name, background=search.frequencies)
    has_site, owners = sites.best >= candidate.threshold, data.owners[sites.places]
    at = np.flatnonzero((has_site & data.is_primary)[owners] & (sites.scores == sites.best[owners]))
    at = at[np.unique(owners[at], return_index=True)[1]]
    places, is_reverse = sites.places[at], sites.is_reverse[at] > 0
    starts, scores = places - data.bounds[owners[at]], site_scores(motif, data.codes, places, is_reverse)
    hits = Hits(names, [motif], owners[at], np.zeros(len(at), int), starts, is_reverse, scores)
    return EnrichedMotif(motif, hits, log_p_value, *data.shares(has_site))

"""The four kinds of site that bound an exon, and the evidence for each. A site's position is the exon's edge."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ....core.alphabets import DNA
from ....core.arrays import Floats, Integers
from ....core.errors import InvalidModel
from ....engine.segments.periodic import Words
from ....training.markov import conditionals, shortened
from ..genetic_codes import stop_codons
from ..parameters import check_shapes

START, ACCEPTOR, DONOR, STOP, CUT = range(5)  # CUT: the exon runs into the record's end, or into a run of N
ORDER, REGION_ORDER = 2, 4
BRANCH_REACH = 56  # a branch point lies within this many bases before its acceptor
_STRENGTH, _REGION_STRENGTH = 60.0, 200.0


class Layout(NamedTuple):
    """Offsets are from the site."""

    name: str
    consensus_end: int
    window: tuple[int, int]  # of the motif
    regions: tuple[tuple[int, int], ...]  # where words count wherever they lie


LAYOUTS = (
    Layout("start", 3, (-12, 6), ((-200, -60), (-60, -10))),
    Layout("acceptor", 0, (-26, 3), ((-100, -40), (-40, -14), (3, 50))),
    Layout("donor", 2, (-4, 8), ((-50, -4), (8, 35))),
    Layout("stop", 0, (-6, 4), ((-48, -3), (4, 200))),
)


class Signal(NamedTuple):
    sites: Floats  # (window, words): P(a word's last base | its others), at each offset
    decoys: Floats  # the same, around the consensus elsewhere
    matrix: Floats  # (window, 4): log-odds of single bases
    regions: Floats  # (regions, words): log-odds

    def motif(self, name: str = "site") -> Any:
        """A `motifs.Motif` of the sites against the decoys."""
        from ...motifs import Motif

        return Motif(_ragged(self.sites), name=name, background=Motif(_ragged(self.decoys)))

    def check(self, layout: Layout) -> None:
        width = layout.window[1] - layout.window[0]
        if min(self.sites.min(initial=1), self.decoys.min(initial=1)) < 1e-100:
            raise InvalidModel(f"the probabilities of the {layout.name!r} motif must be above zero")
        check_shapes(self, sites=(width, 4 ** (ORDER + 1)), decoys=(width, 4 ** (ORDER + 1)), matrix=(width, 4))
        check_shapes(self, regions=(len(layout.regions), 4 ** (REGION_ORDER + 1)))


def _ragged(rows: Floats) -> list[Floats]:
    return [row[: 4 ** (min(i, ORDER) + 1)].reshape([4] * (min(i, ORDER) + 1)) for i, row in enumerate(rows)]


def consensus_sites(codes: Integers, table: int) -> list[Integers]:
    """For each kind, the sites that have its consensus. `codes` are a `Genome`'s, from 0 to 5."""
    triplets = codes[:-2] * np.uint8(36) + codes[1:-1] * np.uint8(6) + codes[2:]
    consensus = ["ATG"], ["AG"], ["GT", "GC"], stop_codons(table)
    sites: list[Integers] = []
    for words, layout in zip(consensus, LAYOUTS, strict=True):
        wanted = np.zeros((6, 6, 6), bool)
        for word in words:
            wanted[(..., *DNA.encode(word))] = True
        sites.append(np.flatnonzero(wanted.take(triplets)) + 3 - layout.consensus_end)
    return sites


def motif_scores(words: Words, sites: Integers, signal: Signal, layout: Layout) -> Floats:
    """What `signal.motif().score_at` gives, in nats, from the words that are already read."""
    return words.window_sums(np.log(signal.sites / signal.decoys), sites + layout.window[0])


def site_evidence(words: Words, sites: Integers, signal: Signal, layout: Layout) -> dict[str, Floats]:
    rows = {
        "motif": motif_scores(words, sites, signal, layout),
        "weight matrix": words.window_sums(signal.matrix, sites + layout.window[0]),
    }
    for table, (first, last) in zip(signal.regions, layout.regions, strict=True):
        rows[f"bases {first} to {last}"] = words.sums([table] * 3, sites + first, sites + last)
    return rows


class SignalCounts(NamedTuple):
    window: Floats
    regions: Floats

    @classmethod
    def of(cls, words: Words, sites: Integers, layout: Layout) -> "SignalCounts":
        window = words.column_counts(sites + layout.window[0], layout.window[1] - layout.window[0], ORDER + 1)
        regions = np.array([words.counts(sites + first, sites + last).sum(axis=0) for first, last in layout.regions])
        return cls(window, shortened(regions, REGION_ORDER + 1))

    @classmethod
    def total(cls, parts: Iterable["SignalCounts"]) -> "SignalCounts":
        return cls(*(np.sum(each, axis=0) for each in zip(*parts, strict=True)))


def estimate_signal(sites: SignalCounts, decoys: SignalCounts) -> Signal:
    matrix = np.log(conditionals(shortened(sites.window, 1), 0) / conditionals(shortened(decoys.window, 1), 0))
    against = conditionals(decoys.regions, _REGION_STRENGTH)
    regions = np.log(conditionals(sites.regions, _REGION_STRENGTH) / against)
    return Signal(_chain(sites.window), _chain(decoys.window), matrix, regions)


def _chain(counts: Floats) -> Floats:
    """As in any motif, the first positions have only the window's own bases as their context."""
    rows = conditionals(counts, _STRENGTH)
    for i in range(ORDER):
        rows[i] = np.tile(conditionals(shortened(counts[i], i + 1), _STRENGTH), 4 ** (ORDER - i))
    return rows

"""A motif within its background as an HMM, and posterior site calls. Twin: `hmmreference.motifs.site_posteriors`.

A site's states follow each other without choice. So a path is a set of windows that do not overlap, and its
probability, over that of the path with no site, is the product of each window's odds.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ....core.alphabets import DNA
from ....core.arrays import Floats, Integers, log
from ....core.errors import InputError, InvalidModel, check_range
from ....core.progress import Progress
from ....engine.parallel import map_in_order
from ....engine.windows.placements import Placements
from ....engine.windows.scanning import Pattern, WindowSearch
from ....graph.builder import ModelBuilder
from ..model import chains
from ..model.background import Background, words_ending
from ..model.motif import Motif, as_background, as_motifs
from .hits import Hits, site_scores
from .scanning import HitBlock, JoinedRecords, collected, joined_records

RATE = 1e-3
MIN_POSTERIOR = 0.5
_BLOCK = 1 << 17


def hmm(
    motif: Motif, *, rate: float = RATE, background: Any = None, both_strands: bool = True, as_spec: bool = False
) -> Any:
    """A pomegranate model or, with `as_spec`, a ModelSpec. `call_sites` computes its posteriors in little memory.

    Its states are "background", "plus.1" to "plus.w" and "minus.w" to "minus.1". They are labelled "background",
    "site +" and "site -". At order 0 the two strands are tied in training.

    Args:
        rate: the probability that a site starts at a base that is not already in one, on either strand.
        background: in place of the motif's own. Decoys cannot serve, so a motif that has them gets the uniform one.
    """
    check_rate(rate)
    names, site = [str(position + 1) for position in range(motif.width)], ModelBuilder(DNA).edge("begin", "1")
    for name, following, table in zip(names, [*names[1:], "end"], motif.tables, strict=True):
        site.state(name, table, to={following: 1})
    strands = {"plus": (site, "site +")}
    if both_strands:
        turned = dict(zip(reversed(names), chains.reverse_complement(motif.tables), strict=True))
        strands["minus"] = site.mirrored(turned if motif.order else None), "site -"
    model = ModelBuilder(DNA)
    model.state("background", flanking_background(motif, background).probabilities, to={"between": 1})
    model.silent("between", start=1, to={"background": 1 - rate})
    for name, (part, label) in strands.items():
        model.add(name, part, to={"between": 1}, label=label, tied=True)
        model.edge("between", name, rate / len(strands), tie="rate")
    return model.spec() if as_spec else model.build()


def flanking_background(motif: Motif, background: Any) -> Background:
    if background is None and isinstance(motif.background, Background):
        return motif.background
    return as_background(background)


def check_rate(rate: Any) -> None:
    check_range("the rate", rate)
    if rate in (0, 1):
        raise InputError(f"the rate must lie between 0 and 1, not at {rate}")


class WindowOdds:
    """ln P(window | motif) / P(window | background, the bases before it), as (strands, starts), a block at a time."""

    def __init__(self, motif: Motif, background: Background, both_strands: bool) -> None:
        if not background.probabilities.all():
            raise InvalidModel("the background rules out a base; give it a pseudocount")
        self.width, self.background = motif.width, background
        self._search = WindowSearch([Pattern([log(table) for table in motif.tables])], both_strands)

    def of(self, codes: Integers, first: int, last: int) -> Floats:
        end, n_starts = last + self.width - 1, min(last, len(codes)) - first
        by_base = self.background.log_table[words_ending(codes, first, end, self.background.order)]
        by_window = np.convolve(np.append(by_base, 0), np.ones(self.width))[self.width - 1 :]
        return self._search.scores(codes[first:end], n_starts) - by_window[:n_starts]

    def log_shares(self, forward: float) -> Floats:
        """A column with each strand's share of the sites."""
        return np.log([[forward], [1 - forward]] if self._search.n_patterns == 2 else [[1.0]])

    def placements(self, codes: Integers, rate: float, forward: float = 0.5) -> Placements:
        prior = np.log(rate) + self.log_shares(forward) - self.width * np.log1p(-rate)
        firsts = range(0, max(len(codes), 1), _BLOCK)
        return Placements(lambda at: self.of(codes, firsts[at], firsts[at] + _BLOCK) + prior, len(firsts), self.width)


def call_sites(
    motifs: Motif | Iterable[Motif],
    sequences: Any,
    *,
    min_posterior: float = MIN_POSTERIOR,
    rate: float = RATE,
    background: Any = None,
    both_strands: bool = True,
    threads: int | None = None,
    progress: Progress = False,
) -> Hits:
    """The windows that are probably a site, under each motif's own `hmm`. `sequences` are as for `scan`.

    The strands' posteriors are added, since a palindrome shares its own between them, and the likelier is reported.
    No site runs off a record or covers an ambiguous base. Each motif takes one of the `threads`.
    """
    chosen = as_motifs(motifs, background)
    found = call_blocks(chosen, joined_records(sequences), min_posterior, rate, both_strands, threads)
    return collected(found, chosen, progress)


def call_blocks(
    motifs: Sequence[Motif],
    groups: Iterable[JoinedRecords],
    min_posterior: float,
    rate: float,
    both_strands: bool,
    threads: int | None,
) -> Iterator[HitBlock]:
    check_rate(rate)
    check_range("the lowest posterior", min_posterior)
    if not min_posterior:
        raise InputError("the lowest posterior must be above 0")
    all_ratios = [WindowOdds(motif, flanking_background(motif, None), both_strands) for motif in motifs]

    def in_group(group: JoinedRecords) -> HitBlock:
        codes = group.codes()

        def of_motif(ratios: WindowOdds) -> list[Any]:
            return likely_sites(ratios.placements(codes, rate).posteriors(), min_posterior)

        return as_block(motifs, group, list(map_in_order(of_motif, all_ratios, threads)))

    return map(in_group, groups)


def likely_sites(blocks: Iterable[Floats], min_posterior: float) -> list[Any]:
    """Their places, whether each is reversed, and their posteriors."""
    first, columns = 0, []
    for posteriors in blocks:
        places = np.flatnonzero((either := posteriors.sum(0)) >= min_posterior)
        is_reverse = posteriors[-1, places] > posteriors[0, places] * (1 + 1e-9)
        columns.append((places + first, is_reverse, either[places].clip(max=1)))
        first += len(either)
    return [np.concatenate(column) for column in zip(*columns, strict=True)]


def as_block(motifs: Sequence[Motif], group: JoinedRecords, calls: Sequence[list[Any]]) -> HitBlock:
    codes, columns = group.codes(), []
    for index, (motif, (places, is_reverse, posteriors)) in enumerate(zip(motifs, calls, strict=True)):
        scores = site_scores(motif, codes, places, is_reverse)
        columns.append((places, np.full(len(places), index), is_reverse, scores, posteriors))
    merged: Any = [np.concatenate(column) for column in zip(*columns, strict=True)]
    in_order = np.argsort(merged[0], kind="stable")
    places, indices, *rest = (column[in_order] for column in merged)
    records, starts = group.locate(places)
    return HitBlock(Hits(group.names, motifs, records, indices, starts, *rest), codes, places, len(codes))

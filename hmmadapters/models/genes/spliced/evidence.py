"""The evidence for each candidate exon, under the names of `model.PRIOR`. Each is scaled to be of the order of 1.

The network also sees an exon's context, which is read only for the few that survive.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ....core.arrays import Floats, Integers
from ....engine.segments.periodic import Words
from ..genetic_codes import amino_acids, codon_number, stop_codons
from ..genome import Genome
from .exons import Exons, coding_interval
from .lengths import EXON_GRID
from .model import CHAIN_ORDERS, EXON_KINDS, INDEX, SplicedModel
from .signals import ACCEPTOR, DONOR, LAYOUTS, START, STOP, motif_scores, site_evidence

_C = 1
_FLANK, _NEARBY, _FAR = 90, 150, 1000
_OPEN_FRAME = 80  # codons before a start that are searched for another
_EDGE = 30  # bases at each end of an exon, and just outside it
_RESIDUE_CLASSES = ("LIVFM", "DE", "KR", "WYC", "P", "G", "SQ", "AT")
_LAST, _BEFORE_LAST = np.arange(16) % 4, np.arange(16) // 4  # the bases of each pair
_POLYA = np.isin(np.arange(4096), [64 * codon_number(half) for half in ("AAT", "ATT")])  # AATAAA and ATTAAA


class _Rows(NamedTuple):
    """Evidence for some exons. Exons that share a site share a column."""

    values: dict[str, Any]
    exons: Any = slice(None)
    columns: Any = slice(None)


def features_of(genome: Genome, exons: Exons, model: SplicedModel) -> Floats:
    """As (weights, exons)."""
    features = np.zeros((len(INDEX), len(exons.starts)))
    for rows in _evidence(genome, exons, model):
        for name, values in rows.values.items():
            features[INDEX[name], rows.exons] = values[rows.columns]
    return features


def scores_of(genome: Genome, exons: Exons, model: SplicedModel) -> Floats:
    """`model.weights @ features_of(...)`, without that table."""
    scores = np.zeros(len(exons.starts))
    for rows in _evidence(genome, exons, model):
        total: Any = sum(model.weights[INDEX[name]] * values for name, values in rows.values.items())
        scores[rows.exons] += total[rows.columns]
    return scores


def _evidence(genome: Genome, exons: Exons, model: SplicedModel) -> Iterator[_Rows]:
    if len(exons.starts):
        yield from _structure(genome, exons)
        yield from _coding_and_length(genome.words, exons, model)
        yield from _composition(genome, exons, model)
        yield from _sites(genome.words, exons, model)


def _structure(genome: Genome, exons: Exons) -> Iterator[_Rows]:
    """A cut counts as a gene's end, with no evidence for or against it."""
    accepts, donates = exons.opens == ACCEPTOR, exons.closes == DONOR
    splices, before, after = accepts.astype(float) + donates, accepts * exons.phases, donates * exons.end_phases
    rows = {"gene end": 2 - splices, "splice site": splices, "single exon": exons.kinds == 0}
    rows |= {f"phase {phase}": (before == phase) / 2 + (after == phase) / 2 for phase in (1, 2)}
    yield _Rows(rows | {"GC donor": donates & (genome.codes[exons.ends + 1] == _C)})


def _coding_and_length(words: Words, exons: Exons, model: SplicedModel) -> Iterator[_Rows]:
    lengths, kinds = exons.ends - exons.starts, exons.kinds
    chains, scale = words.overlapping_sums(model.chains, *coding_interval(exons)), 10 / np.sqrt(lengths + 20)
    rows = {"length": lengths / 100, "strong coding": np.maximum(chains[0] - 20, 0) / 3}
    for order, sums in zip(CHAIN_ORDERS, chains, strict=True):
        rows |= {f"coding, order {order}": sums, f"coding per root length, order {order}": sums * scale}
    yield _Rows(rows)
    for kind, name in enumerate(EXON_KINDS):
        logs = np.log(lengths[which := np.flatnonzero(kinds == kind)])
        rows = {
            f"{name}: length density": np.interp(logs, EXON_GRID, model.exon_lengths[kind]) + 6,
            f"{name}: log length": logs - 5,
            f"{name}: damped coding": np.arcsinh(chains[0, which] / 5),
        }
        yield _Rows(rows, which)
    starts, phases = np.append(exons.starts - _FLANK, exons.ends), np.append(exons.phases, exons.end_phases)
    before, after = words.overlapping_sums(model.chains[:1], starts, starts + _FLANK, phases).reshape(2, -1) / 2
    rows = {f"coding before the {LAYOUTS[kind].name}": before * (exons.opens == kind) for kind in (START, ACCEPTOR)}
    yield _Rows(rows | {"coding after the donor": after * (exons.closes == DONOR)})


def _composition(genome: Genome, exons: Exons, model: SplicedModel) -> Iterator[_Rows]:
    """GC content varies along many genomes, and a GC-rich stretch looks like coding DNA to any chain."""
    starts, ends, lengths = exons.starts, exons.ends, exons.ends - exons.starts
    excess = np.array([np.isin(np.arange(16) % 4, (1, 2)), np.arange(16) == 0b0110]) - model.composition[:, None]
    sides = [side for reach in (0, _NEARBY, _FAR) for side in (starts - reach, ends + reach)]
    gc, cpg = genome.words.running_sums(excess, places := genome.within_records(np.array(sides), starts))
    own, own_cpg = (gc[1] - gc[0]) / 10, cpg[1] - cpg[0]
    nearby, cpg_nearby = (gc[3] - gc[2]) / 10 - own, (cpg[3] - cpg[2] - own_cpg) * 15 / _NEARBY
    far = (gc[5] - gc[4] - 10 * own) * 10 / (places[5] - places[4] - lengths + 50)
    rows = {
        "GC of the exon": own,
        "GC per root length": own * 10 / np.sqrt(lengths + 20),
        "GC nearby": nearby * 50 / _NEARBY,
        "GC far around": far,
        "GC far around, by length": (by_length := far * lengths / 100),
        "GC far around, squared, by length": far * by_length,
        "GC far around, by the exon's": far * own,
        "GC far around, at a gene end": far * (exons.opens == START) + far * (exons.closes == STOP),
        "CpG of the exon": own_cpg / 5,
        "CpG nearby": cpg_nearby,
        "CpG nearby, by length": cpg_nearby * lengths / 100,
        "CpG nearby, at a start": cpg_nearby * (exons.opens == START),
    }
    yield _Rows(rows)


def _sites(words: Words, exons: Exons, model: SplicedModel) -> Iterator[_Rows]:
    for kind, (signal, layout) in enumerate(zip(model.signals, LAYOUTS, strict=True)):
        sides, positions = (exons.opens, exons.starts) if kind in (START, ACCEPTOR) else (exons.closes, exons.ends)
        sites, columns = np.unique(positions[which := np.flatnonzero(sides == kind)], return_inverse=True)
        rows = site_evidence(words, sites, signal, layout)
        # Ribosomes and spliceosomes scan for the first ATG or AG, so a true one seldom has another before it.
        if kind == START:
            rows["ATG shortly before"] = _occurrences(words, "ATG", sites - 58, sites + 2)
            rows["earlier ATG in its open frame"] = _has_earlier_start(words, sites, model.table)
        elif kind == ACCEPTOR:
            rows["AG shortly before"] = _occurrences(words, "AG", sites - 15, sites - 1)
            if model.branch is not None:
                rows["branch point"] = model.branch.log_odds(words, sites)
        yield _Rows({f"{layout.name}: {name}": values for name, values in rows.items()}, which, columns)


def _occurrences(words: Words, word: str, starts: Integers, ends: Integers) -> Floats:
    """Up to two, less what is usual."""
    table = np.arange(4 ** len(word)) == codon_number(word.rjust(3, "A"))
    return np.minimum(words.sums([table] * 3, starts, ends), 2) - 0.7


def _has_earlier_start(words: Words, starts: Integers, table: int) -> Floats:
    roles = np.zeros(64, np.int8)
    roles[[codon_number(codon) for codon in stop_codons(table)]], roles[codon_number("ATG")] = -1, 1
    codons = words.values[starts[:, None] - 1 - 3 * np.arange(_OPEN_FRAME)]
    earlier = np.append(np.tile(roles, words.n_words // 64), -1)[codons]
    return (earlier[np.arange(len(starts)), (earlier != 0).argmax(axis=1)] > 0).astype(np.float64)


def context_of(genome: Genome, exons: Exons, model: SplicedModel) -> Floats:
    """As (CONTEXT_SIZE, exons). The last REPEAT_ROWS rows are about soft masking."""
    rows = [
        *(exons.opens == kind for kind in (START, ACCEPTOR)),
        *(exons.closes == kind for kind in (DONOR, STOP)),
        exons.phases == exons.end_phases,
        *_frames(genome, exons, model),
        *_protein(genome, exons, model.table),
        *_flanks(genome, exons, model),
        *_surroundings(genome, exons),
        *_repeats(genome, exons),
    ]
    return np.array(rows, np.float64)


def _frames(genome: Genome, exons: Exons, model: SplicedModel) -> list[Floats]:
    """Coding by each GC class, in the five rival frames, and on each side of the exon's edges."""
    assert model.class_chains is not None
    words, chain, (starts, ends, phases) = genome.words, model.chains[0], coding_interval(exons)
    scale = 1 / np.sqrt(ends - starts + 20)
    classes = words.sums(model.class_chains, starts, ends, phases)
    shifted = words.sums([np.roll(chain, turn, axis=0) for turn in (1, 2)], starts, ends, phases)
    mirror = 2 * genome.half
    turned = words.sums([np.roll(chain, turn, axis=0) for turn in range(3)], mirror - ends, mirror - starts)
    rows = [*classes / 3, *classes * scale, shifted.max(axis=0) * scale, turned.max(axis=0) * scale]
    stops = np.zeros((3, 64))
    stops[2] = amino_acids(model.table)[:4, :4, :4].ravel() == ord("*")
    tables = [chain, np.tile(stops, 64)]
    heads, tails = np.minimum(starts + _EDGE, ends), np.maximum(ends - _EDGE, starts)
    for first, last in (starts, heads), (tails, ends):
        rows.append(words.sums(chain, first, last, phases + first - starts))
    for first, last in (starts - _EDGE, starts), (starts - 200, starts), (ends, ends + _EDGE), (ends, ends + 200):
        rows.extend(words.sums(tables, first, last, phases + first - starts))
    return rows


def _protein(genome: Genome, exons: Exons, table: int) -> list[Floats]:
    """The shares of classes of residues, and of G or C at each place in the codon; and signs of a signal peptide."""
    (starts, ends, phases), letters = coding_interval(exons), amino_acids(table)[:4, :4, :4].ravel()
    tables = np.zeros((len(_RESIDUE_CLASSES) + 4, 3, 64))
    tables[: len(_RESIDUE_CLASSES), 2] = [np.isin(letters, list(each.encode())) for each in _RESIDUE_CLASSES]
    tables[[-4, -3, -2], range(3)] = np.isin(np.arange(64) % 4, (1, 2))
    tables[-1, 0] = np.arange(64) % 16 == codon_number("ACG")  # a CpG between two codons
    tables[:, :] -= tables.mean(axis=2, keepdims=True)
    shares = genome.words.sums(tables, starts, ends, phases) * 30 / (ends - starts + 60)
    leader = genome.words.sums(tables[0] - tables[1] - tables[2], starts + 12, np.clip(ends, starts + 12, starts + 66))
    return [*shares, leader * (exons.opens == START) / 3]


def _flanks(genome: Genome, exons: Exons, model: SplicedModel) -> list[Floats]:
    """Short words beside the exon, and the splice sites and poly(A) signals of untranslated regions."""
    words, starts, ends = genome.words, exons.starts, exons.ends
    wanted = [["TTT"], ["GGG"], ["CCC"], ["AAA"]]
    runs = [[np.isin(np.arange(64), list(map(codon_number, each)))] * 3 for each in wanted]
    rows = [*words.sums(runs, starts - 60, starts - 3), *words.sums(runs, ends + 6, ends + 80)]
    rows.append(words.sums([np.isin(np.arange(4), (1, 3)) - 0.5] * 3, starts - 22, starts - 4) / 3)
    rows.append(words.sums([np.arange(16) == 0b0010] * 3, starts - 35, starts - 1))  # AG
    # Many first coding exons begin with a short untranslated stretch, after an acceptor.
    firsts = np.flatnonzero(exons.opens == START)
    places = starts[firsts, None] - np.arange(120)
    owners, columns = np.nonzero(words.values[places - 1] & 15 == 0b0010)
    best = np.full(len(starts), -3.0)
    np.maximum.at(best, firsts[owners], motif_scores(words, places[owners, columns], model.acceptor, LAYOUTS[ACCEPTOR]))
    return [*rows, best + 3]


def _surroundings(genome: Genome, exons: Exons) -> list[Floats]:
    """GC, CpG, the skew that transcription leaves, and poly(A) signals, at several distances on each side."""
    pairs = np.array([np.isin(_LAST, (1, 2)) - 0.42, (_BEFORE_LAST == 1) & (_LAST == 2), np.where(_LAST > 1, 1, -1)])
    tables = np.vstack([np.tile(pairs, 256), _POLYA])
    reaches = np.array([0, 250, 1500, 8000])[:, None]
    places = genome.within_records(np.vstack([exons.starts - reaches[::-1], exons.ends + reaches]), exons.starts)
    sums, sizes = np.diff(genome.words.running_sums(tables, places), axis=1), np.diff(places, axis=0) + 100
    gc, cpg, skew, polya = np.delete(sums / sizes, len(reaches) - 1, axis=1)
    return [*10 * gc, *50 * cpg, *10 * skew, *500 * polya[3:5]]


def _repeats(genome: Genome, exons: Exons) -> list[Floats]:
    starts, ends = exons.starts, exons.ends
    stretches = [(starts, ends), (starts - 15, starts + 5), (ends - 5, ends + 15)]
    stretches += [pair for reach in (150, 2000) for pair in ((starts - reach, starts), (ends, ends + reach))]
    places = genome.within_records(np.array(stretches), starts)
    return [2 * genome.masked_bases(first, last) / np.maximum(last - first, 1) for first, last in places]

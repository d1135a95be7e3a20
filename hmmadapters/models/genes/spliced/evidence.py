"""The evidence for each candidate exon, under the names of `model.PRIOR`. Each is scaled to be of the order of 1."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ....core.arrays import Floats, Integers
from ....engine.segments.periodic import Words
from ..genetic_codes import codon_number, stop_codons
from ..genome import Genome
from .exons import Exons, coding_interval
from .lengths import EXON_GRID
from .model import CHAIN_ORDERS, EXON_KINDS, INDEX, SplicedModel
from .signals import ACCEPTOR, DONOR, LAYOUTS, START, STOP, site_evidence

_C = 1
_FLANK, _NEARBY, _FAR = 90, 150, 1000
_OPEN_FRAME = 80  # codons before a start that are searched for another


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

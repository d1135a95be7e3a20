"""What the network sees of an exon beyond the evidence of the linear score. It is read for the few that survive."""

import numpy as np

from ....core.arrays import Floats
from ..genetic_codes import amino_acids, codon_number
from ..genome import Genome
from .exons import Exons, coding_interval
from .model import SplicedModel
from .signals import ACCEPTOR, DONOR, LAYOUTS, START, STOP, motif_scores

_EDGE = 30  # bases at each end of an exon, and just outside it
_RESIDUE_CLASSES = ("LIVFM", "DE", "KR", "WYC", "P", "G", "SQ", "AT")
_LAST, _BEFORE_LAST = np.arange(16) % 4, np.arange(16) // 4  # the bases of each pair
_POLYA = np.isin(np.arange(4096), [64 * codon_number(half) for half in ("AAT", "ATT")])  # AATAAA and ATTAAA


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

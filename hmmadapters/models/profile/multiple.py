"""`msa`: a multiple alignment of bare sequences. A few are aligned by their pairs, and the rest through a profile."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.alphabets import PROTEIN, Alphabet, is_surely_nucleic
from ...core.arrays import Floats, Integers
from ...core.errors import InvalidSequence, check_count
from ...core.frames import frame_of_columns
from ...core.progress import Progress, Report, reporting
from ...core.threads import serial_blas
from ...engine.profile.nodes import Nodes
from ...formats.alignments import Alignment, distinct_names, tenths
from ..pair.progressive import progressive
from .aligning import align_to_nodes
from .building import build
from .model import Profile
from .targets import Targets

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_LENGTH = 10_000
MAX_CORE = 1000

_CORE, _CORE_CELLS = 48, 2e9  # by default the core has so many sequences, or fewer if its pairs would pass these cells
_REBUILT_FROM = 300  # sequences
_SHORTEST_IN_CORE = 0.75  # of the median length. Fragments would make a poor profile.
_LEAST_END = -200.0  # nats. Far higher, and a distant sequence would skip the profile instead of aligning to it.
_WORD_BINS = 509


@dataclass(frozen=True)
class MultipleAlignment(Alignment):
    """Rows in upper case, in the order of the sequences, with "-" for a gap.

    Attributes:
        column_confidence: the probability that two letters of a column are truly aligned, or that a letter alone in
            its column matches nothing. The "PP_cons" line has it in tenths.
    """

    column_confidence: Floats = field(default_factory=lambda: np.zeros(0), compare=False)

    def to_frame(self) -> "DataFrame":
        """A row for each column, with its number of letters and its confidence."""
        return frame_of_columns({"letters": self.column_sizes(), "confidence": self.column_confidence})

    def column_sizes(self) -> Integers:
        return _column_sums(self.rows, np.arange(256) != ord("-")).astype(np.int64)


@serial_blas()
def msa(
    sequences: Any,
    *,
    alphabet: Alphabet | None = None,
    core: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = False,
) -> MultipleAlignment:
    """Align related proteins or nucleic acids.

    Args:
        sequences: a `pathlib.Path` to FASTA, a mapping from names, or a list. Any gaps are dropped first.
        alphabet: by default, it is told from the letters.
        core: the most sequences to align by the posteriors of all their pairs, which takes time and memory by the
            square of this. The rest are aligned to a profile. It is 48 by default, and fewer above 1,300 residues.
        seed: for the choice of the core.
    """
    check_count("seed", seed, 0)
    targets = Targets.of(sequences, alphabet).alignable(1)
    _check(targets, is_told=alphabet is None)
    if core is None:
        core = min(_CORE, int(math.sqrt(2 * _CORE_CELLS) * len(targets) / len(targets.codes)))
    check_count("core", core)
    if min(core, len(targets)) > MAX_CORE:
        raise InvalidSequence(f"the core may have up to {MAX_CORE:,} sequences, not {core:,}")
    with reporting(progress) as report:
        if len(targets) <= core:
            rows, confidence = _by_pairs(targets, threads, report)
        else:
            rows, confidence = _by_profile(targets, core, np.random.default_rng(seed), threads, report)
    names = distinct_names(targets.names)
    return MultipleAlignment(
        dict(zip(names, rows, strict=True)),
        column_notes={"PP_cons": tenths(confidence).tobytes().decode()},
        descriptions=dict(zip(names, targets.descriptions, strict=True)),
        column_confidence=confidence,
    )


def _check(targets: Targets, is_told: bool) -> None:
    if (length := (lengths := np.diff(targets.bounds)).max()) > MAX_LENGTH:
        name = targets.names[lengths.argmax()]
        raise InvalidSequence(f"record {name!r} has {length:,} letters, and the limit is {MAX_LENGTH:,}")
    if is_told and targets.alphabet == PROTEIN:
        for name, (start, end) in zip(targets.names, pairwise(targets.bounds.tolist()), strict=True):
            if is_surely_nucleic(targets.letters[start:end]):
                raise InvalidSequence(
                    f"record {name!r} looks like DNA, among proteins; if it is not, give the alphabet"
                )


def _by_pairs(targets: Targets, threads: int | None, report: Report) -> tuple[list[str], Floats]:
    columns, confidence = progressive(np.split(targets.codes, targets.bounds[1:-1]), targets.alphabet, threads, report)
    table, rows = np.full((len(targets), len(confidence)), ord("-"), np.uint8), np.arange(len(targets))
    table[rows.repeat(np.diff(targets.bounds)), columns] = np.frombuffer(targets.letters.upper(), np.uint8)
    return [row.tobytes().decode() for row in table], confidence


def _by_profile(
    targets: Targets, core: int, random: np.random.Generator, threads: int | None, report: Report
) -> tuple[list[str], Floats]:
    """The core's profile aligns a larger sample, whose profile aligns all."""
    chosen, alphabet = _diverse(targets, core, random), targets.alphabet
    rows, _ = _by_pairs(targets.taken(chosen), threads, report)
    profile = build(dict(enumerate(rows)), alphabet=alphabet)
    sample = targets.taken(np.union1d(chosen, random.permutation(len(targets))[:_REBUILT_FROM]))
    profile = build(_aligned_whole(profile, sample, threads, report), alphabet=alphabet)
    aligned = _aligned_whole(profile, targets, threads, report)
    chances = np.zeros(256)
    chances[tenths(np.linspace(0, 1, 11))] = np.linspace(0, 1, 11).clip(0.025, 0.975)
    sizes = _column_sums(aligned.confidence, chances > 0)
    mean = _column_sums(aligned.confidence, chances) / np.maximum(sizes, 1)
    is_node = np.frombuffer(aligned.column_notes["RF"].encode(), np.uint8) == ord("x")
    confidence = np.where(sizes > 1, is_node * mean**2, mean)  # inserts share columns, but are not aligned
    rows = [row.upper().replace(".", "-") for row in aligned.rows.values()]
    if not sizes.all():  # a node that every sequence deletes
        rows = [np.frombuffer(row.encode(), np.uint8)[sizes > 0].tobytes().decode() for row in rows]
    return rows, confidence[sizes > 0]


def _aligned_whole(profile: Profile, targets: Targets, threads: int | None, report: Report) -> Alignment:
    """Glocal, but with a bound on the cost of either end, so that a long profile too can use scaled arithmetic."""
    glocal = profile.nodes("glocal")
    entries, exits = np.maximum(glocal.entries, _LEAST_END), np.maximum(glocal.exits, _LEAST_END)
    nodes = Nodes(glocal.odds, glocal.links, entries, exits, exits, is_local=True)
    return align_to_nodes(nodes, profile.name, targets, threads, report, known_single=True)


def _column_sums(rows: Mapping[str, str], by_character: Any) -> Floats:
    return sum((by_character.take(np.frombuffer(row.encode(), np.uint8)) for row in rows.values()), np.zeros(1))


def _diverse(targets: Targets, count: int, random: np.random.Generator) -> Integers:
    """Whole sequences that are unlike each other in their words, picked as k-means++ picks its centres."""
    lengths, width = np.diff(targets.bounds), 3 if targets.alphabet == PROTEIN else 6
    words = np.convolve(targets.codes, 31 ** np.arange(width), "same") % _WORD_BINS
    counts = np.zeros((len(targets), _WORD_BINS), np.float32)
    np.add.at(counts, (np.arange(len(targets)).repeat(lengths), words), 1)
    counts /= np.linalg.norm(counts, axis=1, keepdims=True)
    distances = (lengths >= _SHORTEST_IN_CORE * np.median(lengths)).astype(float)
    chosen: list[int] = []
    while len(chosen) < count and distances.max() > 1e-4:
        chosen.append(random.choice(len(targets), p=distances**2 / (distances**2).sum()))
        distances = np.minimum(distances, (1 - counts @ counts[chosen[-1]]).clip(0))
    return np.sort(chosen)

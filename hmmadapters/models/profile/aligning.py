"""`align`: a multiple alignment of sequences, each through the profile."""

from itertools import pairwise
from typing import Any

import numpy as np

from ...core.arrays import Floats, Integers
from ...core.errors import ImpossibleSequence
from ...core.progress import Progress, Report, reporting
from ...engine.parallel import map_in_order
from ...engine.profile.nodes import Nodes
from ...engine.profile.posteriors import align_hits
from ...formats.alignments import Alignment, from_a2m, tenths
from .model import Profile
from .modes import Mode
from .targets import Targets, target_batches

_CELLS_A_TASK = 1 << 22
_TO_LOWER_CASE = 0x20


def align(
    profile: Profile,
    sequences: Any,
    *,
    mode: Mode = "local",
    trim: bool = False,
    threads: int | None = None,
    progress: Progress = False,
) -> Alignment:
    """Each sequence gets the path, with one hit, that has the most residues in the right state on average.

    Matches are in upper case, deletes are "-", and other residues in lower case. `confidence` has the posterior
    probability of each residue's state in tenths, with "*" for 0.95 and more. The RF line marks the nodes.

    Args:
        sequences: as for `search`. The second row of a name "x" is "x_2".
        trim: leave out the residues before and after the hit.
    """
    targets, nodes = Targets.of(sequences, profile.alphabet).alignable(len(profile)), profile.nodes(mode)
    with reporting(progress) as report:
        return align_to_nodes(nodes, profile.name, targets, threads, report, trim=trim)


def align_to_nodes(
    nodes: Nodes,
    name: str,
    targets: Targets,
    threads: int | None,
    report: Report,
    *,
    trim: bool = False,
    known_single: bool = False,
) -> Alignment:

    def align_part(part: Targets) -> tuple[list[str], list[str]]:
        aligned = align_hits(nodes, part.codes, part.spans, known_single=known_single)
        if aligned.totals[worst := int(aligned.totals.argmin())] == -np.inf:
            message = f"no path of {name} emits record {part.names[worst]!r}"
            raise ImpossibleSequence(message, sequence=part.first + worst, position=int(part.spans[worst, 2]) - 1)
        letters = np.frombuffer(part.letters, np.uint8)
        return a2m_rows(letters, part.bounds, aligned.paths, aligned.confidence, len(nodes), trim)

    rows, digits = [], []
    parts = list(target_batches(targets, targets.alphabet, _CELLS_A_TASK / len(nodes)))
    for more_rows, more_digits in map_in_order(align_part, parts, threads):
        rows += more_rows
        digits += more_digits
        report("Aligning", len(rows), len(targets))
    return from_a2m(targets.names, rows, digits)


def a2m_rows(
    letters: Integers, bounds: Integers, paths: Integers, confidence: Floats, n_nodes: int, trim: bool
) -> tuple[list[str], list[str]]:
    """Sequences that lie end to end, each with the path of one hit, as rows of A2M and of their confidence."""
    rows, is_match = np.arange(len(bounds) - 1).repeat(np.diff(bounds)), paths > 0
    n_matched = np.append(0, is_match.cumsum())
    is_after = n_matched[1:] > n_matched[bounds[:-1]][rows]
    is_insert = paths < 0 if trim else ~is_match
    n_inserted = np.append(0, is_insert.cumsum())
    # A residue comes after all the nodes that it has passed, and all the inserts before it.
    places = rows * n_nodes + np.where(paths == 0, is_after * n_nodes, np.abs(paths) - is_match) + n_inserted[:-1]
    edges, kept = (np.arange(len(bounds)) * n_nodes + n_inserted[bounds]).tolist(), is_match | is_insert

    def spelled(characters: Integers, blank: str) -> list[str]:
        line = np.full(edges[-1], ord(blank), np.uint8)
        line[places[kept]] = characters[kept]
        text = line.tobytes().decode()
        return [text[start:end] for start, end in pairwise(edges)]

    cased = (letters | _TO_LOWER_CASE) - is_match * np.uint8(_TO_LOWER_CASE)
    return spelled(cased, "-"), spelled(tenths(confidence), ".")

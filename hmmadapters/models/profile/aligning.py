"""`align`: a multiple alignment of sequences, each through the profile."""

from typing import Any

import numpy as np

from ...core.errors import ImpossibleSequence, check_type
from ...core.progress import Progress, Report, reporting
from ...engine.parallel import map_in_order
from ...engine.profile.nodes import Nodes
from ...engine.profile.posteriors import align_hits
from ...engine.profile.spelling import a2m_rows
from ...formats.alignments import Alignment, from_a2m, tenths
from .model import Profile
from .modes import Mode
from .targets import Targets, target_batches

_CELLS_A_TASK = 1 << 22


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
    check_type("profile", profile, Profile)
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
        paths = aligned.paths, tenths(aligned.confidence)
        return a2m_rows(part.letters, part.spans, *paths, len(nodes), trim=trim, pad=True)[:2]

    rows, digits = [], []
    parts = list(target_batches(targets, targets.alphabet, _CELLS_A_TASK / len(nodes)))
    for more_rows, more_digits in map_in_order(align_part, parts, threads):
        rows += more_rows
        digits += more_digits
        report("Aligning", len(rows), len(targets))
    return from_a2m(targets.names, rows, digits)

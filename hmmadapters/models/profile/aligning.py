"""`align`: a multiple alignment of sequences, each through the profile."""

from typing import Any

import numpy as np

from ...core.arrays import Integers
from ...core.errors import ImpossibleSequence, InvalidSequence
from ...engine.parallel import map_in_order
from ...engine.profile.posteriors import align_hits
from ...formats.alignments import Alignment
from .model import Profile
from .modes import Mode
from .targets import Targets, batches

_CELLS_A_TASK = 1 << 22
_MAX_LETTERS = 1 << 31
_DIGITS = np.frombuffer(b"0123456789*", np.uint8)


def align(
    profile: Profile, sequences: Any, *, mode: Mode = "local", trim: bool = False, threads: int | None = None
) -> Alignment:
    """Each sequence gets the path, with one hit, that has the most residues in the right state on average.

    Matches are in upper case, deletes are "-", and other residues in lower case. `confidence` has the posterior
    probability of each residue's state in tenths, with "*" for 0.95 and more. The RF line marks the nodes.

    Args:
        sequences: as for `search`.
        trim: leave out the residues before and after the hit.
    """
    targets, nodes = Targets.of(sequences, profile.alphabet).alignable(len(profile)), profile.nodes(mode)
    lengths = np.diff(targets.bounds)
    parts = list(batches(targets, profile.alphabet, _CELLS_A_TASK / len(profile)))
    results = map_in_order(lambda part: align_hits(nodes, part.codes, part.spans), parts, threads)
    totals, path, confidence = map(
        np.concatenate, zip(*((a.totals, a.paths, a.confidence) for a in results), strict=True)
    )
    if totals[worst := int(totals.argmin())] == -np.inf:
        message = f"no path of {profile.name} emits record {targets.names[worst]!r}"
        raise ImpossibleSequence(message, sequence=worst, position=int(lengths[worst]) - 1)

    rows = np.arange(len(targets)).repeat(lengths)
    matched = (path > 0).cumsum()
    is_after = matched > (matched - (path > 0))[targets.bounds[:-1]][rows]
    kept = path != 0 if trim else slice(None)
    slots = np.where(path == 0, is_after * len(profile), np.abs(path))[kept]
    rows, is_match = rows[kept], (path > 0)[kept]
    columns, is_node = _columns(rows, slots, is_match, len(profile))
    if len(targets) * len(is_node) > _MAX_LETTERS:
        raise InvalidSequence(f"the alignment would have more than {_MAX_LETTERS:,} letters; trim it, or align fewer")

    def laid_out(values: Integers, blanks: Any) -> dict[str, str]:
        table = np.full((len(targets), len(is_node)), blanks, np.uint8)
        table[rows, columns] = values
        return {name: row.tobytes().decode() for name, row in zip(targets.names, table, strict=True)}

    assert targets.letters is not None
    letters = np.frombuffer(targets.letters.lower(), np.uint8)[kept] - is_match * np.uint8(ord("a") - ord("A"))
    return Alignment(
        laid_out(letters, np.where(is_node, ord("-"), ord("."))),
        column_notes={"RF": "".join(np.where(is_node, "x", "."))},
        confidence=laid_out(_DIGITS[np.rint(confidence[kept].clip(0, 1) * 10).astype(int)], ord(".")),
    )


def _columns(rows: Integers, slots: Integers, is_match: Any, n_nodes: int) -> tuple[Integers, Any]:
    """The column of each residue, and which columns are nodes. Slot k is node k and the inserts after it."""
    order = np.arange(len(rows))
    opens = (np.diff(rows, prepend=-1) != 0) | (np.diff(slots, prepend=-1) != 0) | is_match | np.roll(is_match, 1)
    rank = np.where(is_match, 0, order + 1 - np.maximum.accumulate(order * opens))
    widths = np.zeros(n_nodes + 1, np.int64)
    np.maximum.at(widths, slots, rank)
    places = np.append(0, (widths + 1).cumsum()[:-1]) - 1
    columns = places[slots] + rank
    is_leading = slots == 0  # these lean on the first node
    columns[is_leading] += widths[0] - np.bincount(rows[is_leading], minlength=rows[-1] + 1)[rows[is_leading]]
    is_node = np.zeros(widths.sum() + n_nodes, bool)
    is_node[places[1:]] = True
    return columns, is_node

"""The paths of single hits as rows of A2M, and where each enters and leaves the profile."""

from typing import Any

import numpy as np

from ...core.arrays import Integers, read_only
from ..compiling import inlined, kernel

_DELETED, _BLANK, _NEWLINE = b"-.\n"
_LOWER_CASE = 0x20


@inlined
def _write(text: Any, at: int, count: int, letter: int, digit: int) -> int:
    for column in range(at, at + count):
        text[0, column], text[1, column] = letter, digit
    return at + count


@kernel
def _spell_kernel(
    letters: Any, spans: Any, paths: Any, digits: Any, n_nodes: int, trim: bool, text: Any, extents: Any
) -> int:
    """Returns the length of the text. With no `n_nodes`, a row runs from its first match to its last."""
    at = step = 0
    for index in range(len(spans)):
        start, node = spans[index, 0], 0
        for place in range(start, spans[index, 1]):
            state, letter, digit = paths[step], letters[place] | _LOWER_CASE, digits[step]
            step += 1
            if state > 0:
                if not node:
                    extents[0, index], extents[2, index] = place - start, state - 1
                extents[1, index], extents[3, index] = place - start + 1, state
                at = _write(text, at, state - 1 - node if node or n_nodes else 0, _DELETED, _BLANK)
                at, node = _write(text, at, 1, letter - _LOWER_CASE, digit), state
            elif state or not trim:
                if node and not state:
                    at, node = _write(text, at, n_nodes - node, _DELETED, _BLANK), n_nodes
                at = _write(text, at, 1, letter, digit)
        at = _write(text, at, max(n_nodes - node, 0), _DELETED, _BLANK)
        at = _write(text, at, 1, _NEWLINE, _NEWLINE)
    return at


def a2m_rows(
    letters: bytes, spans: Integers, paths: Integers, digits: Integers, n_nodes: int, *, trim: bool, pad: bool
) -> tuple[list[str], list[str], Integers]:
    """Each span's row, the `digits` of its residues in the same columns, and the extents of the matches.

    The extents are (4, spans): the start and end within the span, and the first and end node.

    Args:
        trim: leave out the residues before and after the hit.
        pad: give the nodes before and after the hit as deleted. Without it, `trim` must be set.
    """
    text, extents = np.empty((2, len(paths) + len(spans) * (n_nodes + 1)), np.uint8), np.zeros((4, len(spans)), int)
    codes = read_only(np.frombuffer(letters, np.uint8))
    size = _spell_kernel(codes, spans, paths, digits, n_nodes * pad, trim, text, extents)
    rows, marks = (line.tobytes().decode().split("\n") for line in text[:, : size - 1])
    return rows, marks, extents

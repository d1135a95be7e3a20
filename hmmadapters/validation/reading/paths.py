"""Read a path from indices, names, text, a table or intervals."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Integers, index_type
from ...core.errors import InputError
from ...spec.labelling import Labelling
from ...spec.model import ModelSpec
from ...spec.results import Segment, StatePath
from ..judge import MOST_DENSE_STATES
from .numbers import Malformed, as_array, parse, read_numbers
from .tables import Cells

_ROW_INDEX = re.compile(r"^ *\[\d+\](?= +\S)", re.MULTILINE)  # R prints "[1] "
_PUNCTUATION = str.maketrans(",;\"'\N{RIGHTWARDS ARROW}", " " * 5)
_PATH_HEADING = re.compile(r"^(state|path|label)s?$", re.IGNORECASE)
_MOST_TITLES = 5  # lines above that heading
_BLOCK = re.compile(r".{1,65536}\S*", re.DOTALL)


class Segments(list[Segment]):
    """One record's intervals, labelled by BED's name column. Unlike a plain list, it is recognisable when empty."""


class Path(NamedTuple):
    """Indices of drawn states, not yet checked; or, if `label_of_state` is given, indices of labels."""

    indices: Integers
    label_of_state: Integers | None = None
    is_numbered: bool = False  # whether the claim gave numbers, which might count from 1
    is_from_intervals: bool = False


def read_path(claim: Any, spec: ModelSpec, length: int) -> Path:
    claim = claim.path if isinstance(claim, StatePath) else claim
    if isinstance(claim, Segments) or (isinstance(claim, list) and claim and isinstance(claim[0], Segment)):
        return _from_segments(claim, spec, length)
    if isinstance(claim, Cells):
        return _from_table(claim, spec, length)
    if isinstance(claim, str):
        return _from_text(claim, spec, length)
    array = as_array(claim)
    array = array.reshape(-1) if array.ndim > 1 and array.size == max(array.shape) else array
    if array.ndim == 1 and array.size and isinstance(array[0], str | bytes):
        return _from_words(*_coded(map(str, array.astype(str) if array.dtype.kind == "S" else array)), spec)
    return Path(_whole_numbers(array), is_numbered=True)


def _whole_numbers(array: np.ndarray) -> Integers:
    if array.dtype.kind == "i":
        return array
    values = array if array.dtype.kind in "buf" else read_numbers(array, None, False).values
    if not np.all((np.abs(values) < np.float64(2**31)) & (values == np.floor(values))):
        raise Malformed("its states are not whole numbers")
    return values.astype(index_type(int(np.abs(values).max(initial=0)) + 1))


def _coded(words: Iterable[str]) -> tuple[list[str], Integers]:
    """The distinct words, and which is at each position. A chromosome's words are never all held."""
    distinct: dict[str, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(distinct.__getitem__, words), np.int32)
    return list(distinct), codes


def _from_words(distinct: list[str], codes: Integers, spec: ModelSpec) -> Path:
    if named := states_or_labels(distinct, spec):
        are_indices = distinct == list(map(str, named[0]))
        return Path(np.array(named[0], index_type(spec.n_states))[codes], named[1], are_indices)
    if words := [word for word in distinct if parse(word) is None]:
        unknown = next((word for word in words if not states_or_labels([word], spec)), None)
        what = "it mixes ways to name states" if unknown is None else f"{unknown[:40]!r} is not a state"
        raise Malformed(f"{what}; the states are {', '.join(spec.named.names[:20])}")
    return Path(_whole_numbers(np.array(distinct, object))[codes], is_numbered=True)


def _is_state(word: str, spec: ModelSpec) -> bool:
    return states_or_labels([word], spec) is not None or parse(word) is not None


def _from_text(text: str, spec: ModelSpec, length: int) -> Path:
    """Words, or else a letter for each position. A first word that is neither is a heading."""
    text = _ROW_INDEX.sub(" ", text) if "[" in text else text
    text = text.replace("->", " ").translate(_PUNCTUATION).strip("[]() \t\r\n")
    first, *rest = text.split(maxsplit=1) or [""]
    if rest and not _is_state(first, spec) and not all(_is_state(letter, spec) for letter in set(first)):
        text = rest[0]

    def words() -> Iterator[str]:
        return chain.from_iterable(block[0].split() for block in _BLOCK.finditer(text))

    distinct, codes = _coded(words())
    letters = set(chain.from_iterable(distinct))
    if len(codes) != length and all(_is_state(letter, spec) for letter in letters):
        n_letters = np.bincount(codes, minlength=len(distinct)) @ np.array(list(map(len, distinct)))
        if n_letters == length or states_or_labels(distinct, spec) is None:
            distinct, codes = _coded(chain.from_iterable(words()))
    return _from_words(distinct, codes, spec)


def _from_table(table: Cells, spec: ModelSpec, length: int) -> Path:
    """A column or a row, without its heading; or else all the cells."""
    headed = (at for at, row in enumerate(table.rows[:_MOST_TITLES]) if _is_path_heading(" ".join(row), spec))
    rows = table.rows[next(headed, 0) :]
    width = max(map(len, rows))
    columns = list(zip(*([""] * (width - len(row)) + row for row in rows), strict=True))
    is_ragged = any(len(row) < width for row in rows[1:])  # R heads no row names, but other cells must line up
    for lines in (rows,) if is_ragged else (columns, rows):
        has_heading = not lines[0][0] or not _is_state(lines[-1][0], spec)
        if len(lines[-1]) - has_heading == length:
            return _from_words(*_coded(_line_of_states(lines, has_heading, spec)), spec)
    if len(rows) > 1 and width > 1 and not is_ragged and not any(_is_state(cell, spec) for cell in rows[0]):
        return _from_words(*_coded(_line_of_states(columns, True, spec)), spec)  # of the wrong length
    return _from_text("\n".join(map(" ".join, rows)), spec, length)


def _is_path_heading(cell: str, spec: ModelSpec) -> bool:
    return bool(_PATH_HEADING.search(cell)) and not _is_state(cell, spec)


def _line_of_states(lines: Sequence[Sequence[str]], has_heading: bool, spec: ModelSpec) -> Sequence[str]:
    """The one headed as states, or else the one that holds states and does not just count the positions."""
    headed = [line[1:] for line in lines if has_heading and _PATH_HEADING.search(line[0])]
    bodies = headed or [line[has_heading:] for line in lines]
    likely = [body for body in bodies if all(_is_state(cell, spec) for cell in set(body)) and not _counts_up(body)]
    if len(likely) > 1:
        raise Malformed("more than one column could be the path; give just one of them the heading 'state' or 'path'")
    return (likely or bodies)[-1]


def _counts_up(cells: Sequence[str]) -> bool:
    if not (cells and cells[0].isdecimal() and len(cells[0]) < 19):
        return False
    return all(cell == str(number) for number, cell in enumerate(cells, int(cells[0])))


def _from_segments(segments: Sequence[Segment], spec: ModelSpec, length: int) -> Path:
    """What is left uncovered has the one label that is not named."""
    distinct, codes = _coded(segment.label for segment in segments)
    if not (named := states_or_labels(distinct, spec) if segments else None):
        known = [name for name in distinct if states_or_labels([name], spec)]
        if known or len(set(spec.named.labels)) != 2:
            unknown = next((f", not {name[:40]!r}" for name in distinct if name not in known), "")
            labels = ", ".join(Labelling(spec).names[:20])
            raise InputError(f"all intervals must be named after states, or after labels ({labels}){unknown}")
        named = states_or_labels([_rarer_label(spec)] * max(len(distinct), 1), spec)
    assert named is not None
    indices, label_of_state = named
    painted = np.full(length, -1, index_type(spec.n_states))
    for (_, start, end), code in zip(segments, codes.tolist(), strict=True):
        if not 0 <= start <= end <= length:
            raise Malformed(f"the interval {start}-{end} is outside the sequence's {length} positions")
        if np.any((painted[start:end] >= 0) & (painted[start:end] != indices[code])):
            raise Malformed(f"the interval {start}-{end} overlaps one with another name")
        painted[start:end] = indices[code]
    if painted.min() < 0:
        labelling = Labelling(spec)
        # A name may be both a state and a label, and only the labels may leave just one unnamed.
        is_ambiguous = label_of_state is None and len(spec.named.names) > len(set(indices)) + 1
        if is_ambiguous and (of_labels := indices_of(distinct, labelling.names)) is not None:
            relabelled = np.full(len(spec.named.names) + 1, -1, painted.dtype)
            relabelled[indices] = of_labels
            painted, indices, label_of_state = relabelled[painted], of_labels, labelling.of_drawn
        n_names = len(spec.named.names) if label_of_state is None else int(label_of_state.max()) + 1
        if len(unnamed := np.setdiff1d(np.arange(n_names), indices)) != 1:
            raise Malformed(f"no interval covers position {painted.argmin()}")
        painted[painted < 0] = unnamed[0]
    return Path(painted, label_of_state, is_from_intervals=True)


def _rarer_label(spec: ModelSpec) -> str:
    """Of two, the one in which the chain spends less time in the long run: what unnamed intervals mark."""
    labelling = Labelling(spec)
    first, second = labelling.names
    if spec.n_states > MOST_DENSE_STATES:
        raise InputError(f"name the intervals {first!r} or {second!r}: the model is too large to tell which is rarer")
    staying = np.diag(spec.row_totals + (spec.row_totals == 0))  # which ends any period
    lazy = spec.edges.as_matrix(spec.n_states) + staying
    occupancy = spec.start @ np.linalg.matrix_power(lazy / lazy.sum(1, keepdims=True), 2**30)
    lead = occupancy @ np.where(labelling.of_state == 0, 1, -1)
    if abs(lead) < 0.01:
        raise InputError(f"name the intervals {first!r} or {second!r}: the model has the two equally often")
    return second if lead > 0 else first


def indices_of(words: Sequence[str], names: Sequence[str]) -> list[int] | None:
    """By name or, where those are distinct, by lower case or by initial. None unless every word is known."""
    lowered = [word.lower() for word in words]
    for keys, spellings in (
        (words, names),
        (lowered, [name.lower() for name in names]),
        (lowered, [name[0].lower() if name[0].isalpha() else name for name in names]),
    ):
        indices = {spelling: index for index, spelling in enumerate(spellings)}
        if len(indices) == len(names) and all(key in indices for key in keys):
            return [indices[key] for key in keys]
    return None


def states_or_labels(words: Sequence[str], spec: ModelSpec) -> tuple[list[int], Integers | None] | None:
    """Indices of drawn states and None; or indices of labels, and the label of each drawn state."""
    if (states := indices_of(words, spec.named.names)) is not None:
        return states, None
    labelling = Labelling(spec)
    if (indices := indices_of(words, labelling.names)) is not None:
        return indices, labelling.of_drawn
    return None

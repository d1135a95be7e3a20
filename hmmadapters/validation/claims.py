"""Read each kind of claim from the forms that people have it in."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..adapters import to_spec
from ..core.arrays import Integers, index_type
from ..core.errors import InputError, InvalidModel
from ..core.results import Fit, Segment, StatePath
from ..core.spec import ModelSpec
from ..formats.bed import Segments
from ..formats.tables import Cells
from .judge import parameters_of
from .numbers import Malformed, Numbers, as_array, parse, read_numbers

_PARTS = ("start", "transitions", "emissions", "ends")


class Path(NamedTuple):
    """State indices, not yet checked; or, if `label_of_state` is given, indices of labels."""

    indices: Integers
    label_of_state: Integers | None = None


@dataclass(frozen=True)
class Reader:
    spec: ModelSpec
    length: int
    decimals: int | None
    may_be_typed: bool

    def numbers(self, claim: Any) -> Numbers:
        return read_numbers(claim, self.decimals, self.may_be_typed)

    def score(self, claim: Any) -> Numbers:
        numbers = self.numbers(claim.rows[-1][-1] if isinstance(claim, Cells) else claim)
        if numbers.values.size != 1:
            raise Malformed(f"it should be one number, not an array of shape {numbers.values.shape}")
        return numbers.mapped(lambda array: array.reshape(()))

    def probability(self, claim: Any) -> Numbers:
        return replace(self.score(claim), are_logs=False)

    def table(self, claim: Any) -> Numbers:
        """(positions, states). A table from a file may be either way round, and have headings."""
        if isinstance(claim, Mapping):  # a column for each state
            claim = Cells([[name, *as_array(column).ravel().tolist()] for name, column in claim.items()])
        numbers = self.numbers(self._body(claim) if isinstance(claim, Cells) else claim)
        is_batch_of_one = numbers.values.ndim == 3 and len(numbers.values) == 1
        return numbers.mapped(lambda array: array[0]) if is_batch_of_one else numbers

    def parameters(self, claim: Any) -> dict[str, Numbers]:
        """A model, a Fit, a mapping by part, or (start, transitions, emissions[, ends])."""
        if isinstance(claim, tuple | list):
            if not 2 <= len(claim) <= len(_PARTS):
                raise Malformed(f"it should be start, transitions and emissions, not {len(claim)} items")
            claim = dict(zip(_PARTS, claim, strict=False))
        elif not isinstance(claim, Mapping):
            try:
                claim = parameters_of(to_spec(claim.model if isinstance(claim, Fit) else claim))
            except InvalidModel as error:
                raise Malformed(str(error)) from None
        parts = {name: self.numbers(values) for name, values in claim.items() if values is not None}
        if not parts or not parts.keys() <= set(_PARTS):
            raise Malformed(f"its parts should be among {_PARTS}, not {tuple(claim)}")
        return parts

    def path(self, claim: Any) -> Path:
        """Indices, names, a string of either, a column of a table, or segments."""
        claim = claim.path if isinstance(claim, StatePath) else claim
        if isinstance(claim, Segments) or (isinstance(claim, list) and claim and isinstance(claim[0], Segment)):
            return self._painted(claim)
        if isinstance(claim, Cells):
            claim = self._column(claim)
        elif isinstance(claim, str):
            claim = self._tokens(claim)
        array = as_array(claim)
        array = array.reshape(-1) if array.ndim > 1 and array.size == max(array.shape) else array
        if array.dtype.kind in "US" and (named := self._named(array.astype(str))) is not None:
            return named
        if array.dtype.kind not in "iu":
            try:
                array = read_numbers(array, None, False).values
            except Malformed as error:
                raise Malformed(f"{error} or a state; the states are {', '.join(self.spec.state_names[:20])}") from None
            if not np.all((np.abs(array) < 2**31) & (array == np.floor(array))):
                raise Malformed("its states are not whole numbers")
        return Path(array.astype(array.dtype if array.dtype.kind == "i" else np.int64, copy=False))

    def _column(self, table: Cells) -> list[str]:
        """The last column or row, without its heading; or else all the text."""
        for cells in ([row[-1] for row in table.rows], table.rows[-1]):
            has_heading = self._named(cells[:1]) is None and parse(cells[0]) is None
            if len(cells) - has_heading == self.length:
                return cells[has_heading:]
        return self._tokens(" ".join(cell for row in table.rows for cell in row))

    def _tokens(self, text: str) -> list[str]:
        tokens = [token.strip("\"'") for token in re.split(r"[\s,;]+|->|\N{RIGHTWARDS ARROW}", text.strip("[]() \r\n"))]
        tokens = [token for token in tokens if token]
        is_listed = len(tokens) == self.length or self._named(tokens) is not None
        return tokens if is_listed else list("".join(tokens)) if sum(map(len, tokens)) <= self.length + 1 else tokens

    def _named(self, tokens: Sequence[str] | np.ndarray) -> Path | None:
        """By state name, label or, where those are distinct, their lower case or initials."""
        distinct, inverse = np.unique(tokens, return_inverse=True)
        labels = list(dict.fromkeys(self.spec.labels))
        label_of_state = np.array([labels.index(label) for label in self.spec.labels])
        spellings = (lambda name: name, str.lower, lambda name: name[:1].lower())
        for spell, (names, grouping) in product(spellings, ((self.spec.state_names, None), (labels, label_of_state))):
            indices = {spell(name): index for index, name in enumerate(names)}
            keys = [token if spell is spellings[0] else token.lower() for token in distinct.tolist()]
            if len(indices) == len(names) and all(key in indices for key in keys):
                return Path(np.array([indices[key] for key in keys], index_type(len(names)))[inverse], grouping)
        return None

    def _painted(self, segments: Sequence[Segment]) -> Path:
        """With two labels, unnamed intervals are the rarer one. What is left uncovered is the one label not named."""
        spec = self.spec
        named = self._named([segment.label for segment in segments]) if segments else None
        if named is None:
            if len(set(spec.labels)) != 2:
                raise InputError(f"the intervals must be named after states or labels: {', '.join(spec.labels[:20])}")
            background = spec.labels[spec.start.argmax()]
            foreground = next(label for label in spec.labels if label != background)
            named = self._named([foreground] * max(len(segments), 1))
            assert named is not None
        n_names = spec.n_states if named.label_of_state is None else named.label_of_state.max() + 1
        painted = np.full(self.length, -1, named.indices.dtype)
        for (_, start, end), index in zip(segments, named.indices, strict=False):
            if not 0 <= start <= end <= self.length:
                raise Malformed(f"the interval {start}-{end} is outside the sequence's {self.length} positions")
            if np.any((painted[start:end] >= 0) & (painted[start:end] != index)):
                raise Malformed(f"the interval {start}-{end} overlaps one with another name")
            painted[start:end] = index
        if painted.min() < 0:
            if len(unnamed := np.setdiff1d(np.arange(n_names), named.indices)) != 1:
                raise Malformed(f"no interval covers position {painted.argmin()}")
            painted[painted < 0] = unnamed[0]
        return named._replace(indices=painted)

    def _body(self, cells: Cells) -> np.ndarray:
        """The numbers of a table, without its headings, as (positions, states) in the model's order."""
        grid = np.array([[""] * (max(map(len, cells.rows)) - len(row)) + row for row in cells.rows], object)
        names, shape = [name.lower() for name in self.spec.state_names], (self.length, self.spec.n_states)
        bodies: list[np.ndarray] = []
        for top, left in sorted(product(range(3), repeat=2), key=sum):
            body = grid[top:, left:]
            headings = [*(row[left:] for row in grid[:top]), *(column[top:] for column in grid.T[:left])]
            if not body.size or not all(map(_is_heading, headings)) or not all(map(_is_number, body.flat)):
                continue
            for turned, lines in ((body, grid[:top, left:]), (body.T, grid.T[:left, top:])):
                for line in lines:
                    if sorted(found := [str(cell).lower() for cell in line]) == sorted(names) and len(
                        set(names)
                    ) == len(names):
                        bodies.insert(0, turned[:, [found.index(name) for name in names]])
            bodies += [body, body.T]
        if not bodies:
            inner = next((cell for cell in grid[::-1, ::-1].flat if not _is_number(cell)), "")
            raise Malformed(f"the table has {inner!r} where a number should be")
        return next((body for body in bodies if body.shape == shape), bodies[0])


def _is_number(cell: Any) -> bool:
    return not isinstance(cell, str) or parse(cell) is not None


def _is_heading(line: np.ndarray) -> bool:
    """Words, or a count from 0 or 1."""
    if not any(map(_is_number, line)):
        return True
    return any([str(cell) for cell in line] == [str(first + n) for n in range(len(line))] for first in (0, 1))

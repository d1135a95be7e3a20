"""The data of `decode` and `train`: named sequences from FASTA or from a table."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.alphabets import Alphabet
from ..core.errors import InvalidSequence, located
from ..emissions.symbols import SymbolEmissions
from ..spec.model import ModelSpec
from ..spec.sequences import Batch, encode
from .data_table import sequences_of
from .fasta import entries_of
from .files import FilePath, display_name, reading
from .table_layout import MISSING


class NamedSequence(NamedTuple):
    name: str
    sequence: Any  # as the verbs take it: text, or a (positions, features) array


def read_sequences(path: FilePath, spec: ModelSpec | None, columns: Sequence[str] | None = None) -> list[NamedSequence]:
    """All the sequences of a file, checked against a model if there is one.

    Without a model, FASTA gives its text as written, and a table gives floats with NaN for missing values.
    `columns` chooses a table's values, by heading or by number from 1.

    Raises:
        InputError: naming the file, and the record or line.
    """
    found = []
    for name, sequence in _sequences(path, spec, columns):
        _encoded(path, name, sequence, spec)
        found.append(
            NamedSequence(name, sequence.decode(errors="replace") if isinstance(sequence, bytes) else sequence)
        )
    return found


def read_encoded(path: FilePath, spec: ModelSpec, columns: Sequence[str] | None = None) -> Iterator[tuple[str, Batch]]:
    """Yield each sequence's name and encoding. Of FASTA, only one record is held at a time."""
    for name, sequence in _sequences(path, spec, columns):
        batch = _encoded(path, name, sequence, spec)
        del sequence
        yield name, batch
        del batch


def _encoded(path: FilePath, name: str, sequence: Any, spec: ModelSpec | None) -> Any:
    with located(f"{display_name(path)}: record {name!r}"):
        if not len(sequence):
            raise InvalidSequence("the sequence is empty")
        return None if spec is None else encode(sequence, spec.emissions)


def _sequences(path: FilePath, spec: ModelSpec | None, columns: Sequence[str] | None) -> Iterator[tuple[str, Any]]:
    family, alphabet = (None, None) if spec is None else (spec.emissions, spec.alphabet)
    with reading(path) as text:
        head = [text.readline()]
        while head[-1].isspace():
            head.append(text.readline())
        if head[-1].lstrip().startswith(">"):
            if columns is not None or (family is not None and alphabet is None):
                cause = "this model reads a table of numbers" if columns is None else "only a table has columns"
                raise InvalidSequence(f"this is FASTA, but {cause}")
            yield from entries_of(text, head[-1], keep_spaces=alphabet is not None and alphabet.has_words)
            return
        has_symbols = isinstance(family, SymbolEmissions)
        n_features = 1 if has_symbols else getattr(family, "n_features", None)
        symbols = None if alphabet is None else _Letters(alphabet)
        for name, values in sequences_of(chain(head, text), n_features, symbols, columns or None):
            if symbols is None:
                yield name, np.ma.masked_array(values, np.isnan(values)) if has_symbols else values
                continue
            with located(f"record {name!r}"):
                yield name, symbols.sequence_of(values[:, 0].tolist())


class _Letters:
    """All that an alphabet reads, its lower case and ambiguity letters included."""

    def __init__(self, alphabet: Alphabet) -> None:
        self.alphabet = alphabet

    def __contains__(self, cell: Any) -> bool:
        try:
            self.alphabet.encode([cell])
        except InvalidSequence:
            return False
        return True

    def sequence_of(self, cells: list[str]) -> str | NDArray[Any]:
        """A built-in alphabet has a letter for what is missing, and the others need a mask."""
        missing = {cell for cell in MISSING if cell not in self}
        stand_in = "X" if self.alphabet.name else self.alphabet.symbols[0]
        known = [stand_in if cell in missing else cell for cell in cells]
        codes = self.alphabet.encode(known)
        return "".join(known) if self.alphabet.name else np.ma.masked_array(codes, [cell in missing for cell in cells])

"""Named sequences as users hold them: text, Biopython records, a list or mapping of those, or a FASTA file's path."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from ..core.alphabets import DNA, Alphabet
from ..core.arrays import Integers
from ..core.errors import InputError, InvalidSequence, located
from .fasta import WHITE_SPACE, Record, parse_fasta, says_circular
from .files import display_name, reading

__all__ = ["Record", "as_record", "is_one", "named_items", "read_encoded", "read_records", "record_place"]

_NO_ID, _NO_DESCRIPTION = "<unknown id>", "<unknown description>"  # Biopython's
_FILE_NAME = re.compile(r"/|\.(fa|fas|faa|fna|fasta|afa|aln|sto|txt|gb|gbk|gz)$")  # it could pass for a gapped protein
_LONGEST_PATH = 4096


def read_records(source: Any, *, unique: bool = True, alphabet: Alphabet | None = None) -> Iterator[Record]:
    """Yield each record. None is kept, so a caller that drops each one holds one chromosome at a time.

    Args:
        source: a file is an `os.PathLike`, since a `str` is a sequence.
        unique: refuse two records of one name.
        alphabet: with it, a sequence may also be an array of its codes.
    """
    if isinstance(source, os.PathLike):
        with reading(source) as text:
            yield from parse_fasta(text, unique=unique)
    else:
        for name, item in named_items(source, unique=unique):
            yield as_record(name, item, alphabet)


def read_encoded(source: Any, alphabet: Alphabet = DNA, *, unique: bool = True) -> Iterator[tuple[str, Integers]]:
    """As `read_records`, but each record's name and codes."""
    for name, letters, _, _ in read_records(source, unique=unique, alphabet=alphabet):
        try:
            codes = alphabet.encode(letters)
        except InputError:  # naming each record beforehand would take longer than encoding a short one
            with located(record_place(source, name)):
                raise
        del letters
        yield name, codes
        del codes


def record_place(source: Any, name: str) -> str:
    """Where a record is, for `located`."""
    return f"{display_name(source)}: record {name!r}" if isinstance(source, os.PathLike) else f"record {name!r}"


def is_one(source: Any) -> bool:
    """Whether this is one sequence, and not a file or a collection."""
    if isinstance(source, os.PathLike) or hasattr(source, "keys"):
        return False
    if isinstance(source, list | tuple) and source and isinstance(source[0], int | np.integer):
        return True
    if hasattr(source, "__array__"):
        return np.asarray(source).dtype.kind in "iuf"
    return isinstance(source, str | bytes | bytearray | Record) or hasattr(getattr(source, "seq", source), "__bytes__")


def named_items(source: Any, *, unique: bool = True) -> Iterator[tuple[str, Any]]:
    """Each sequence in memory as it was given, named by its key or id, or else by its index, or "sequence" alone."""
    named: Iterable[tuple[Any, Any]]
    if is_one(source):
        named = [(_own_name(source) or "sequence", source)]
    elif isinstance(source, Mapping) or (hasattr(source, "items") and np.ndim(source) == 1):  # or a pandas series
        named = source.items()
    elif isinstance(source, Iterable) and not isinstance(source, Set) and not hasattr(source, "columns"):
        named = ((index if type(item) is str else _own_name(item) or index, item) for index, item in enumerate(source))
    else:
        raise InvalidSequence(
            f"this {type(source).__name__} is not a sequence: give text, Biopython records, a list or dict of those, "
            "or a pathlib.Path"
        )
    seen: set[str] = set()
    for key, item in named:
        if not (name := str(key)):
            raise InvalidSequence("a record has an empty name")
        if unique and name in seen:
            raise InvalidSequence(f"two records are named {name!r}, so their results could not be told apart")
        seen.add(name)
        yield name, item
    if isinstance(source, list | tuple) and len(source) > 1 and all(map(_is_letter, source)):
        raise InvalidSequence("this is a list of single letters; for one sequence, give ''.join(letters)")


def _own_name(item: Any) -> str | None:
    name = item.name if isinstance(item, Record) else getattr(item, "id", None)
    return None if name == _NO_ID else name


def _is_letter(item: Any) -> bool:
    return isinstance(item, str) and len(item) == 1


def as_record(name: str, item: Any, alphabet: Alphabet | None = None) -> Record:
    """One item of `named_items`."""
    if type(item) is str and len(item) < _LONGEST_PATH and (letters := item.encode(errors="replace")).isalpha():
        return Record(name, letters)  # reads come by the million, and plain letters need none of the checks below
    if isinstance(item, Record):
        return item._replace(name=name)
    try:
        letters = _letters(getattr(item, "seq", item), alphabet)
    except InputError:
        with located(f"record {name!r}"):
            raise
    if not hasattr(item, "annotations"):
        return Record(name, letters)
    description = item.description.removeprefix(str(item.id)).strip().replace(_NO_DESCRIPTION, "")
    is_circular = item.annotations.get("topology") == "circular" or says_circular(description)
    return Record(name, letters, description, is_circular)


def _letters(sequence: Any, alphabet: Alphabet | None) -> bytes:
    if isinstance(sequence, os.PathLike):
        raise InvalidSequence("it is a path; give one file at a time")
    if isinstance(sequence, str):
        if sequence.startswith(">") or (len(sequence) < _LONGEST_PATH and _FILE_NAME.search(sequence)):
            raise InvalidSequence(f"{sequence[:60]!r} is not a bare sequence; for a file, pass a pathlib.Path")
        letters = sequence.encode(errors="replace")
    elif isinstance(sequence, bytes | bytearray) or hasattr(sequence, "__bytes__"):
        try:
            letters = bytes(sequence)
        except ValueError:  # Biopython's, for a GenBank record that only refers to others
            raise InvalidSequence("its sequence is undefined") from None
    elif alphabet is not None and is_one(sequence):
        return _spelled(np.asanyarray(sequence), alphabet)
    else:
        raise InvalidSequence(f"it must be text or a Biopython sequence, not {type(sequence).__name__}")
    return letters.translate(None, WHITE_SPACE) if any(map(letters.__contains__, WHITE_SPACE)) else letters


def _spelled(codes: Any, alphabet: Alphabet) -> bytes:
    """A masked code is an unknown letter."""
    symbols = "".join(alphabet.symbols)
    if codes.shape[1:] not in ((), (1,)) or not np.isin(np.ma.filled(codes, 0), range(len(symbols))).all():
        raise InvalidSequence(f"{alphabet!r} is text, or a flat array of 0 to {len(symbols) - 1} for {symbols}")
    letters = symbols + ("X" if "N" in symbols else "N")
    return np.ma.filled(codes, len(symbols)).astype(np.uint8).tobytes().translate(letters.encode().ljust(256))

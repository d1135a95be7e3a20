"""Turn DNA as users hold it into named, encoded records."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ..core.alphabets import DNA
from ..core.arrays import Integers
from ..core.errors import InvalidSequence, located
from ..spec.sequences import plain
from .fasta import read_fasta

_NO_ID = "<unknown id>"  # Biopython's


def records_of(dna: Any) -> Iterator[tuple[str, Integers]]:
    if isinstance(dna, os.PathLike):
        return read_fasta(dna, DNA)
    return ((name, encode_record(name, sequence)) for name, sequence in named_sequences(dna))


def named_sequences(dna: Any) -> Iterator[tuple[str, Any]]:
    """A sequence is named by its key or its Biopython id; failing those, "sequence" alone, or its index in a list."""
    named: Iterable[tuple[str, Any]]
    if isinstance(dna, Mapping):
        named = dna.items()
    elif not isinstance(data := plain(dna), list):
        named = [(getattr(dna, "id", "sequence"), data)]
    elif hasattr(dna, "keys"):  # a pandas series
        named = zip(map(str, dna.keys()), data, strict=True)
    else:
        named = ((getattr(item, "id", str(index)), item) for index, item in enumerate(data))
    seen = set()
    for name, sequence in named:
        if name in seen and name != _NO_ID:
            raise InvalidSequence(f"two records are named {name!r}, so their results could not be told apart")
        seen.add(name)
        yield name, plain(sequence)


def encode_record(name: str, sequence: Any) -> Integers:
    with located(f"record {name!r}"):
        if isinstance(sequence, str | bytes):
            try:
                return DNA.encode(sequence).astype(np.uint8, copy=False)
            except InvalidSequence as error:
                if isinstance(sequence, str) and "." in sequence[:4096]:
                    error.args = (f"{error}; for a file, pass a pathlib.Path",)
                raise
        if np.ndim(sequence) != 1 or not np.isin(sequence, range(len(DNA))).all():
            raise InvalidSequence("DNA is text, or a flat array of 0 to 3 for A, C, G and T")
        return np.ma.filled(np.asanyarray(sequence).astype(np.uint8), len(DNA))

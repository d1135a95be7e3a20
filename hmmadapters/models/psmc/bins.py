"""A diploid genome in bins: T has no heterozygous site, K has at least one, and N is missing."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...core.alphabets import Alphabet
from ...core.arrays import Integers, bounds_of
from ...core.errors import InputError, InvalidSequence, located
from ...formats.files import FilePath
from ...formats.records import as_record, named_items, read_encoded
from ...spec.sequences import Batch
from .model import ALPHABET

HOMOZYGOUS, HETEROZYGOUS, MISSING = range(3)  # as the engine codes two symbols and "unknown"
_LETTERS = Alphabet("TKNtkn")
_MIN_BLOCKS, _LONGEST_NAME = 20, 4096


def read_psmcfa(path: FilePath) -> dict[str, Integers]:
    """Each record's bins, as 0 for T and 1 for K, with N masked. Empty records are left out."""
    return {name: np.ma.masked_equal(codes, MISSING) for name, codes in _read(path) if len(codes)}


def _read(path: FilePath) -> Iterator[tuple[str, Integers]]:
    try:
        yield from ((name, codes % 3) for name, codes in read_encoded(Path(path), _LETTERS))
    except InvalidSequence as error:
        error.args = (f"{error}. A .psmcfa file has a letter for each bin; fq2psmcfa makes one from a consensus",)
        raise


def _is_file(item: Any) -> bool:
    """Short text is a file's name, unless it is bins."""
    if isinstance(item, str):
        return len(item) < _LONGEST_NAME and bool("".join(item.split()).upper().strip("TKN"))
    return isinstance(item, os.PathLike)


def _named_bins(data: Any) -> Iterator[tuple[str, Integers]]:
    for name, item in [("", data)] if _is_file(data) else named_items(data):
        if _is_file(item):
            yield from _read(item)
            continue
        letters = as_record(name, item, ALPHABET).letters
        with located(f"record {name!r}"):
            yield name, _LETTERS.encode(letters) % 3


def read_genome(data: Any) -> tuple[list[str], Batch]:
    """The records that have bins. From a file, text, arrays of codes, or a list or dict of those."""
    records = [record for record in _named_bins(data) if len(record[1])]
    if not records:
        raise InvalidSequence("there are no bins")
    names, codes = zip(*records, strict=True)
    return list(names), Batch(np.concatenate(codes), bounds_of(list(map(len, codes))))


def heterozygous_odds(batch: Batch) -> float:
    """At a constant size, these are theta."""
    counts = [np.count_nonzero(batch.values == code) for code in (HETEROZYGOUS, HOMOZYGOUS)]
    if not all(counts):
        kind = "homozygous (T)" if counts[0] else "heterozygous (K)"
        raise InputError(f"no bin is {kind}, so there is no history to infer")
    return float(counts[0] / counts[1])


def in_blocks(batch: Batch, length: int) -> Batch:
    """Each sequence cut evenly into blocks of about this length, or shorter ones if there would be too few."""
    length = max(1, min(length, len(batch.values) // _MIN_BLOCKS))
    cuts = [np.linspace(0, size, max(1, round(size / length)) + 1).astype(np.int64) for size in batch.lengths]
    return Batch(batch.values, bounds_of(np.concatenate([np.diff(each) for each in cuts])))

"""A diploid genome in bins: T has no heterozygous site, K has at least one, and N is missing."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...core.alphabets import Alphabet
from ...core.arrays import Integers, bounds_of
from ...core.errors import InputError, InvalidSequence, located
from ...emissions.symbols import SymbolEmissions
from ...formats.fasta import read_fasta
from ...formats.files import FilePath, display_name
from ...spec.sequences import Batch, encode

ALPHABET, _LETTERS = Alphabet("TK"), Alphabet("TKNtkn")
HOMOZYGOUS, HETEROZYGOUS, _MISSING = range(3)
_MIN_BLOCKS, _LONGEST_NAME = 20, 4096


def read_psmcfa(path: FilePath) -> dict[str, Integers]:
    """Each record's bins, as 0 for T and 1 for K, with N masked. Empty records are left out."""
    try:
        return {name: _masked(codes) for name, codes in read_fasta(path, _LETTERS) if len(codes)}
    except InvalidSequence as error:
        error.args = (f"{error}. A .psmcfa file has a letter for each bin; fq2psmcfa makes one from a consensus",)
        raise


def _masked(codes: Integers) -> Integers:
    return np.ma.masked_equal(codes % 3, _MISSING)


def _is_file(item: Any) -> bool:
    if isinstance(item, str):
        return len(item) < _LONGEST_NAME and bool("".join(item.split()).upper().strip("TKN"))
    return isinstance(item, os.PathLike)


def _sequences(item: Any) -> Iterable[Any]:
    if _is_file(item):
        return read_psmcfa(item).values()
    return [_masked(_LETTERS.encode("".join(item.split()))) if isinstance(item, str) else item]


def as_batch(data: Any) -> Batch:
    """From a file, text, arrays of codes, or a list or dict of those. Short text is a file's name unless it is bins."""
    if _is_file(data):
        records = read_psmcfa(data)
        with located(display_name(data)):
            return as_batch(records)
    items = list(data.values()) if isinstance(data, dict) else [data] if isinstance(data, str) else data
    if isinstance(items, list | tuple):
        items = [sequence for each in items for sequence in _sequences(each)]
    batch = encode(items, SymbolEmissions([[0.5, 0.5]], ALPHABET))
    for code, kind in ((HETEROZYGOUS, "heterozygous (K)"), (HOMOZYGOUS, "homozygous (T)")):
        if not (batch.values == code).any():
            raise InputError(f"no bin is {kind}, so there is no history to infer")
    return batch


def in_blocks(batch: Batch, length: int) -> Batch:
    """Each sequence cut evenly into blocks of about this length, or shorter ones if there would be too few."""
    length = max(1, min(length, len(batch.values) // _MIN_BLOCKS))
    cuts = [np.linspace(0, size, max(1, round(size / length)) + 1).astype(np.int64) for size in batch.lengths]
    return Batch(batch.values, bounds_of(np.concatenate([np.diff(each) for each in cuts])))

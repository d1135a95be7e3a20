"""A diploid genome in bins: T has no heterozygous site, K has at least one, and N is missing."""

import os
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from ...core.alphabets import Alphabet
from ...core.arrays import Integers, bounds_of
from ...core.errors import InputError, InvalidFile, InvalidSequence, check_count, located
from ...formats.fasta import Record, fasta_lines, first_line, parse_fasta
from ...formats.files import FilePath, reading, writing
from ...formats.records import as_record, named_items
from ...spec.sequences import Batch
from .calls import binned, consensus_calls, variant_calls
from .model import ALPHABET, HETEROZYGOUS, HOMOZYGOUS, MISSING

_MIN_QUALITY = 20
_LETTERS = Alphabet("TKNtkn")
_MIN_BLOCKS, _LONGEST_NAME = 20, 4096


def read_bins(
    path: FilePath,
    *,
    mask: FilePath | None = None,
    sample: str | None = None,
    min_quality: int | None = None,
    bin_size: int = 100,
) -> dict[str, Integers]:
    """Each record's bins, as 0 for T and 1 for K, with N masked. From .psmcfa, a consensus FASTQ, or a VCF.

    Args:
        mask: for a VCF, a BED file of the sites that could be called.
        sample: for a VCF that has several.
        min_quality: for FASTQ. A base of lower quality is not called. By default it is 20.
    """
    check_count("bin_size", bin_size)
    check_count("min_quality", min_quality or 0, minimum=0)
    with reading(path) as text:
        first = first_line(text).lstrip()
        is_vcf, is_fastq = first.startswith(("#", "BCF")), first.startswith("@")
        if not is_vcf and (mask, sample) != (None, None):
            raise InvalidFile("a mask and a sample are for a VCF, which this is not")
        if not is_fastq and min_quality is not None:
            raise InvalidFile("a minimum quality is for FASTQ, which this is not")
        if is_vcf:
            if mask is None:
                raise InvalidFile("a VCF needs --mask, a BED of the callable sites, to tell homozygous from unknown")
            records = binned(variant_calls(chain([first], text), mask, sample, bin_size), bin_size)
        elif is_fastq:
            least = _MIN_QUALITY if min_quality is None else min_quality
            records = binned(consensus_calls(text, first, bin_size, least), bin_size)
        else:
            records = ((record.name, _encoded(record)) for record in parse_fasta(text, first))
        return {name: np.ma.masked_equal(codes, MISSING) for name, codes in records if len(codes)}


def read_psmcfa(path: FilePath) -> dict[str, Integers]:
    """`read_bins`, for a file that is in bins already."""
    return read_bins(path)


def write_psmcfa(data: Any, path: FilePath) -> None:
    """Bins in the format of psmc's input. `data` is as for `fit`."""
    names, batch = read_genome(data)
    with writing(path) as file:
        for name, codes in zip(names, batch.split(batch.values), strict=True):
            file.writelines(fasta_lines(name, _LETTERS.decode(codes)))


def _encoded(record: Record) -> Integers:
    with located(f"record {record.name!r}"):
        try:
            return _LETTERS.encode(record.letters) % 3
        except InvalidSequence as error:
            error.args = (f"{error}. A .psmcfa file has a letter for each bin; give a consensus as FASTQ",)
            raise


def _is_file(item: Any) -> bool:
    """Short text is a file's name, unless it is bins."""
    if isinstance(item, str):
        return len(item) < _LONGEST_NAME and bool("".join(item.split()).upper().strip("TKN"))
    return isinstance(item, os.PathLike)


def _named_bins(data: Any) -> Iterator[tuple[str, Integers]]:
    for name, item in [("", data)] if _is_file(data) else named_items(data):
        if _is_file(item):
            yield from ((name, np.ma.filled(codes, MISSING)) for name, codes in read_bins(item).items())
        else:
            yield name, _encoded(as_record(name, item, ALPHABET))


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

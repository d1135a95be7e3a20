"""A diploid genome in bins: T has no heterozygous site, K has at least one, and N is missing.

Genotype calls come from a consensus FASTQ, or from a VCF with a mask. The rules are those of psmc's fq2psmcfa.
A bin is missing if over nine tenths of its bases are not called, and is otherwise heterozygous if any called base is.
"""

import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from ...core.alphabets import Alphabet
from ...core.arrays import Integers, bounds_of
from ...core.errors import InputError, InvalidFile, InvalidSequence, check_count, located
from ...formats.fasta import Record, fasta_lines, first_line, parse_fasta, parse_fastq
from ...formats.files import FilePath, display_name, reading, writing
from ...formats.intervals import covered_before, match_names
from ...formats.reads import read_blocks
from ...formats.records import as_record, named_items
from ...formats.vcf import parse_vcf
from ...spec.sequences import Batch
from .model import ALPHABET, HETEROZYGOUS, HOMOZYGOUS, MISSING

_MIN_QUALITY = 20
_LETTERS = Alphabet("TKNtkn")
_MIN_BLOCKS, _LONGEST_NAME = 20, 4096
MAX_BINS = 1 << 31
_MIN_CALLED_BASES, _MIN_CALLED_SHARE = 10_000, 0.2  # of a consensus record
_USUAL_CALLED_SHARE = 0.9  # of the bases in the bins that are kept
_BINS_AT_ONCE = 1 << 14
_CALLED, _TWO_BASES = 1, 2
# Consensus callers write an uncertain base in lower case.
_KINDS = bytes(_CALLED * (byte in b"ACGTBDHVRYSWKM") + _TWO_BASES * (byte in b"RYSWKM") for byte in range(256))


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


class Calls(NamedTuple):
    """For each bin of one record."""

    name: str
    n_uncalled: Integers
    is_heterozygous: NDArray[np.bool_]


def binned(records: Iterable[Calls], bin_size: int) -> Iterator[tuple[str, Integers]]:
    n_uncalled = n_kept = 0
    for name, uncalled, is_heterozygous in records:
        is_kept = 10 * uncalled <= 9 * bin_size
        n_uncalled, n_kept = n_uncalled + uncalled[is_kept].sum(), n_kept + is_kept.sum() * bin_size
        yield name, np.where(is_kept, np.where(is_heterozygous, HETEROZYGOUS, HOMOZYGOUS), MISSING).astype(np.uint8)
    if (share := 1 - n_uncalled / max(n_kept, 1)) < _USUAL_CALLED_SHARE:
        advice = f"multiply the mutation rate by {share:.2f} when you scale the history"
        warnings.warn(f"only {share:.0%} of the bases in the kept bins are called; {advice}", stacklevel=2)


def consensus_calls(text: TextIO, first_line: str, bin_size: int, min_quality: int) -> Iterator[Calls]:
    """A record with few called bases is left out, as by fq2psmcfa."""
    left_out, names = [], set()
    for name, letters, qualities in parse_fastq(text, first_line):
        if name in names:
            raise InvalidFile(f"two records are named {name!r}")
        names.add(name)
        uncalled, heterozygous, step = [], [], _BINS_AT_ONCE * bin_size
        for first in range(0, len(letters), step):
            kinds = np.frombuffer(letters[first : first + step].translate(_KINDS), np.uint8)
            kinds = kinds * (np.frombuffer(qualities[first : first + step], np.uint8) >= min(33 + min_quality, 255))
            starts = np.arange(0, len(kinds), bin_size)
            uncalled.append(np.add.reduceat(kinds == 0, starts, dtype=np.int64))
            heterozygous.append(np.maximum.reduceat(kinds, starts) > _CALLED)
        if len(letters) - sum(map(np.sum, uncalled)) < max(_MIN_CALLED_BASES, _MIN_CALLED_SHARE * len(letters)):
            left_out.append(name)
        else:
            yield Calls(name, np.concatenate(uncalled), np.concatenate(heterozygous))
    problem = f"under {_MIN_CALLED_BASES:,} called bases, or under {_MIN_CALLED_SHARE:.0%}"
    if len(left_out) == len(names):
        raise InvalidFile(f"every record has {problem}; give a consensus of whole chromosomes, not reads")
    if left_out:
        warnings.warn(
            f"{len(left_out):,} records, such as {left_out[0]!r}, are left out: they have {problem}", stacklevel=2
        )


def variant_calls(lines: Iterable[str], mask: FilePath, sample: str | None, bin_size: int) -> Iterator[Calls]:
    """A base is called if it is in the mask, unless a variant there fails a filter or has no genotype.

    A record of the mask that has no line in the VCF is left out, since it would pass for homozygous throughout.
    """
    sites, spans = _sites(lines, sample), _mask_spans(mask)
    with located(f"the mask {display_name(mask)}"):
        names = match_names(Counter({name: len(each) for name, each in spans.items()}), sites, subset=True)
    for masked, name in names.items():
        intervals = spans[masked]
        if (n_bins := -(-int(intervals[:, 1].max()) // bin_size)) > MAX_BINS:
            raise InputError(f"the mask of {name!r} has {n_bins:,} bins; the limit is {MAX_BINS:,}")
        heterozygous, failed, haploid = (_within(intervals, each) for each in sites[name])
        if len(haploid):
            problem = f"the genotype at {name}:{haploid[0] + 1} does not have two alleles"
            raise InvalidFile(f"{problem}; leave what is not diploid out of the mask")
        n_called = np.diff(covered_before(intervals, np.arange(n_bins + 1) * bin_size))
        n_called -= np.bincount(np.setdiff1d(failed, heterozygous) // bin_size, minlength=n_bins)
        yield Calls(name, bin_size - n_called, np.bincount(heterozygous // bin_size, minlength=n_bins) > 0)


def _sites(lines: Iterable[str], sample: str | None) -> dict[str, tuple[list[int], list[int], list[int]]]:
    """For each record, the positions of heterozygous SNPs, of failed calls, and of calls that are not diploid."""
    samples, variants = parse_vcf(lines)
    if sample not in samples and (sample is not None or len(samples) != 1):
        listed = ", ".join(samples[:5]) + ", ..." * (len(samples) > 5)
        raise InvalidFile(f"choose one of its samples with --sample: {listed}" if samples else "it has no genotypes")
    column = 0 if sample is None else samples.index(sample)
    sites: dict[str, tuple[list[int], list[int], list[int]]] = defaultdict(lambda: ([], [], []))
    for variant in variants:
        heterozygous, failed, haploid = sites[variant.record]
        alleles = variant.genotype(column)
        if None in alleles or not variant.passed:
            failed.append(variant.position)
        elif len(alleles) != 2:
            haploid.append(variant.position)
        elif alleles[0] != alleles[1]:
            one, other = (str(each).upper() for each in alleles)
            if len(one) == len(other) and not (one + other).strip("ACGT"):  # substitutions, and no indel
                heterozygous += [variant.position + at for at in range(len(one)) if one[at] != other[at]]
    return sites


def _mask_spans(mask: FilePath) -> dict[str, Integers]:
    parts = defaultdict(list)
    for block in read_blocks(mask):
        order = np.argsort(block.records, kind="stable")
        rows = np.split(np.column_stack([block.starts, block.ends])[order], np.bincount(block.records).cumsum())
        for index in np.argsort(np.unique(block.records, return_index=True)[1]):  # in the file's order
            parts[block.names[index]].append(rows[index])
    if not parts:
        raise InvalidFile(f"the mask {display_name(mask)} has no intervals")
    return {name: np.concatenate(each) for name, each in parts.items()}


def _within(intervals: Integers, positions: list[int]) -> Integers:
    distinct = np.unique(np.array(positions, np.int64))
    before, after = covered_before(intervals, np.stack([distinct, distinct + 1]))
    return distinct[after > before]

"""What variants do to sites: the best window that overlaps each allele. Twin: `hmmreference.motifs.best_site`."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ....core.alphabets import DNA
from ....core.arrays import Floats, Integers, bounds_of
from ....core.errors import InvalidFile, located
from ....core.frames import frame_of_columns
from ....core.progress import Progress, reporting
from ....engine.windows.scanning import Pattern, WindowSearch
from ....formats.files import FilePath, display_name, reading
from ....formats.intervals import match_names
from ....formats.records import read_records, record_place
from ....formats.vcf import Variant, parse_vcf
from ...streaming import map_stream
from ..model.motif import Motif, as_motifs
from .scanning import thresholds

if TYPE_CHECKING:
    from pandas import DataFrame

_BLOCK_ROWS, _BLOCKS_AHEAD = 1 << 15, 16


@dataclass(frozen=True, eq=False, repr=False)
class VariantEffects:
    """Arrays with an entry for each alternative allele and motif, in the order of the VCF.

    A score is in bits: -inf if no window is a possible site, and NaN for an allele that is not spelt out, like <DEL>.
    A start counts from 0, along the reference or along the edited sequence. Without a site it is -1, with strand ".".
    """

    record: Any
    pos: Integers  # the VCF's POS, from 1
    id: Any
    ref: Any
    alt: Any
    motif: Any
    ref_score: Floats
    alt_score: Floats
    delta: Floats  # alt_score - ref_score, and 0 if both are -inf
    ref_start: Integers
    ref_strand: Any
    alt_start: Integers
    alt_strand: Any
    factor: Any

    def __len__(self) -> int:
        return len(self.pos)

    def __repr__(self) -> str:
        return f"<{len(self):,} effects of variants>"

    def columns(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def to_frame(self) -> "DataFrame":
        """A pandas data frame, with a column for each array."""
        return frame_of_columns(self.columns())


class _Allele(NamedTuple):
    record: str
    pos: int
    id: str
    ref: str
    alt: str
    start: int  # of the first base that differs
    in_reference: bytes  # the bases that differ, between flanks; empty if they are not spelt out
    in_alternative: bytes


def score_variants(
    motifs: Motif | Iterable[Motif],
    sequences: Any,
    vcf: FilePath,
    *,
    min_score: float | Sequence[float] | None = None,
    p_value: float | None = None,
    background: Any = None,
    threads: int | None = None,
    progress: Progress = False,
) -> VariantEffects:
    """The best reference and alternative scores, on either strand, for each allele of a VCF file.

    The bases that REF and ALT share at their ends are set aside, and the windows are those that overlap what is left,
    or that span the gap if nothing is. Each variant is applied alone.

    Args:
        sequences: the reference, given as for `scan`.
        min_score, p_value: keep only the rows in which an allele reaches this. By default all are kept.
    """
    chosen = as_motifs(motifs, background)
    blocks = effect_blocks(chosen, sequences, vcf, min_score, p_value, threads, progress)
    return VariantEffects(*map(np.concatenate, zip(*(each.columns().values() for each in blocks), strict=True)))


def effect_blocks(
    motifs: Sequence[Motif],
    sequences: Any,
    vcf: FilePath,
    min_score: Any,
    p_value: float | None,
    threads: int | None,
    progress: Progress,
) -> Iterator[VariantEffects]:
    """At least one block. The whole VCF is checked before the first."""
    limits = None if min_score is None and p_value is None else thresholds(motifs, min_score, None, p_value)
    search = WindowSearch([Pattern(motif.log_odds.terms) for motif in motifs], mirror=True)
    alleles, size = _read_alleles(sequences, vcf, search.longest - 1), max(_BLOCK_ROWS // len(motifs), 64)
    parts = (alleles[first : first + size] for first in range(0, max(len(alleles), 1), size))
    blocks = map_stream(lambda part: _effects(part, motifs, search, limits), parts, threads, _BLOCKS_AHEAD)
    with reporting(progress) as report:
        for done, block in enumerate(blocks, 1):
            report("Alleles", min(done * size, len(alleles)), len(alleles))
            yield block


def _effects(alleles: list[_Allele], motifs: Sequence[Motif], search: WindowSearch, limits: Any) -> VariantEffects:
    *labels, starts, in_reference, in_alternative = list(zip(*alleles, strict=True)) or [()] * len(_Allele._fields)
    (ref_scores, *ref_sites), (alt_scores, *alt_sites) = (
        _best_sites(search, contexts, np.array(starts, np.int64)) for contexts in (in_reference, in_alternative)
    )
    is_kept = np.ones(ref_scores.shape, bool) if limits is None else np.maximum(ref_scores, alt_scores) >= limits
    rows, indices = np.nonzero(is_kept)
    delta = np.subtract(alt_scores, ref_scores, out=np.zeros(is_kept.shape), where=alt_scores != ref_scores)
    names, factors = np.array([(motif.name, motif.factor) for motif in motifs], object)[indices].T
    by_allele = [np.array(label, np.int64 if index == 1 else object)[rows] for index, label in enumerate(labels)]
    scored = [each[is_kept] for each in (ref_scores, alt_scores, delta, *ref_sites, *alt_sites)]
    return VariantEffects(*[*by_allele, names, *scored, factors])


def _best_sites(search: WindowSearch, contexts: Sequence[bytes], starts: Integers) -> tuple[Floats, Integers, Any]:
    """Scores, starts and strands, as (alleles, motifs)."""
    bounds, flank = bounds_of(list(map(len, contexts))), search.longest - 1
    scores, places, is_reverse = search.best(DNA.encode(b"".join(contexts)), bounds[:-1] + flank, bounds[1:] - flank)
    has_site = scores > -np.inf
    scores[[not context for context in contexts]] = np.nan
    positions = np.where(has_site, places + (starts - flank - bounds[:-1])[:, None], -1)
    return scores, positions, np.where(has_site, np.where(is_reverse, "-", "+"), ".")


def _read_alleles(sequences: Any, vcf: FilePath, flank: int) -> list[_Allele]:
    """The genome is read a record at a time, and only each allele's surroundings are kept."""
    with reading(vcf) as text:
        variants = list(parse_vcf(text)[1])
    by_record, names = defaultdict(list), []
    for index, variant in enumerate(variants):
        by_record[variant.record].append(index)
    found: list[list[_Allele]] = [[]] * len(variants)
    for name, letters, _, _ in read_records(sequences, alphabet=DNA):
        names.append(name)
        with located(display_name(vcf)):
            for index in by_record.get(name, ()):
                found[index] = _alleles_of(variants[index], letters, flank)
        with located(f"{record_place(sequences, name)}, beside a variant"):
            DNA.encode(b"".join(each.in_reference for index in by_record.get(name, ()) for each in found[index]))
    with located(display_name(vcf)):
        match_names(by_record, names)
    alleles = [allele for each in found for allele in each]
    if n_symbolic := sum(not allele.in_reference for allele in alleles):
        warnings.warn(f"{n_symbolic:,} alleles are not spelt out, like <DEL> or *, and have no scores", stacklevel=4)
    return alleles


def _alleles_of(variant: Variant, letters: bytes, flank: int) -> list[_Allele]:
    record, position, name, ref_text, alternatives, *_ = variant
    reference, alleles = ref_text.upper().encode(), []
    actual = letters[position : position + len(reference)].upper()
    if (actual != reference and not _is_resolved(reference, actual)) or not reference:
        raise InvalidFile(
            f"line {variant.line} has REF {ref_text[:30]!r} at {record}:{position + 1}, but the sequence has "
            f"{repr(actual[:30].decode()) if actual else 'no such position'}; are they from the same assembly?"
        )
    for alt_text in alternatives or ["."]:
        start, old, new = position, reference, alt_text.upper().encode()
        if not new.isalpha():
            alleles.append(_Allele(record, position + 1, name, ref_text, alt_text, start, b"", b""))
            continue
        if new.strip(b"ACGTNRYSWKMBDHV"):
            raise InvalidFile(f"line {variant.line} has ALT {alt_text[:30]!r}, which is not DNA")
        if len(old) + len(new) > 2:
            start, old, new = _trimmed(start, old, new)
        end = start + len(old)
        left = letters[max(start - flank, 0) : start].rjust(flank, b"N")
        right = letters[end : end + flank].ljust(flank, b"N")
        contexts = left + old + right or b"N", left + new + right or b"N"
        alleles.append(_Allele(record, position + 1, name, ref_text, alt_text, start, *contexts))
    return alleles


def _is_resolved(reference: bytes, actual: bytes) -> bool:
    """VCF has no codes such as R, so it spells those of the genome as a base or N."""
    return len(reference) == len(actual) and all(
        ours == theirs or (theirs in b"RYSWKMBDHV" and ours in b"ACGTN")
        for ours, theirs in zip(reference, actual, strict=True)
    )


def _trimmed(start: int, old: bytes, new: bytes) -> tuple[int, bytes, bytes]:
    """Without their common suffix and then their common prefix, as in normalising a variant."""
    if old == new:
        return start, old, new
    # An indel in a repeat keeps the place that the VCF gave it, after its first base.
    suffix = min(_n_shared(old[::-1], new[::-1]), min(len(old), len(new)) - (old[0] == new[0]))
    old, new = old[: len(old) - suffix], new[: len(new) - suffix]
    prefix = _n_shared(old, new)
    return start + prefix, old[prefix:], new[prefix:]


def _n_shared(one: bytes, other: bytes) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))

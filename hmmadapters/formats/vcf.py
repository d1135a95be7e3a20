"""Variants from VCF text (samtools' hts-specs, versions 4.x)."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..core.errors import InvalidFile

_FIXED_COLUMNS = 8


class Variant(NamedTuple):
    record: str
    position: int  # of the first reference base, from 0
    id: str
    reference: str
    alternatives: list[str]  # as written, so some may be symbolic, like <DEL> or *
    passed: bool  # whether it fails no filter
    line: int
    samples: str  # the FORMAT column and those after it, left unsplit until they are asked for

    def genotype(self, sample: int) -> list[str | None]:
        """The alleles of the sample with this index. One that was not called is None."""
        keys, *columns = self.samples.split("\t", sample + 2)
        if keys.partition(":")[0] != "GT" or len(columns) <= sample:
            raise InvalidFile(f"line {self.line} has no genotype (GT) for this sample")
        alleles, call = [self.reference, *self.alternatives], columns[sample].partition(":")[0]
        indices = call.replace("|", "/").removeprefix("/").split("/")
        if not all(each == "." or (each.isdecimal() and int(each[:9]) < len(alleles)) for each in indices):
            raise InvalidFile(f"line {self.line} has {len(alleles)} alleles, which do not fit the genotype {call!r}")
        return [None if each == "." else alleles[int(each)] for each in indices]


def parse_vcf(lines: Iterable[str]) -> tuple[list[str], Iterator[Variant]]:
    """The names of the samples, and the variants."""
    numbered = ((number, line.strip()) for number, line in enumerate(lines, 1) if not line.isspace())
    heading = next((line for _, line in numbered if not line.startswith("##")), "")
    if not heading.startswith("#CHROM"):
        hint = "convert BCF with `bcftools view`" if heading.startswith("BCF") else "it needs a line that starts #CHROM"
        raise InvalidFile(f"this is not VCF text; {hint}")
    return heading.split("\t")[_FIXED_COLUMNS + 1 :], (_variant(number, line) for number, line in numbered)


def _variant(number: int, line: str) -> Variant:
    fields = line.split("\t", _FIXED_COLUMNS)
    if len(fields) < _FIXED_COLUMNS or not fields[1].isdecimal() or len(fields[1]) > 18:
        raise InvalidFile(
            f"line {number} is {line[:60]!r}; VCF needs eight columns between tabs, with a position second"
        )
    record, position, name, reference, alternatives, _, filters, _, *samples = fields
    others = [] if alternatives == "." else alternatives.split(",")
    return Variant(
        record, int(position) - 1, name, reference, others, filters in ("PASS", "."), number, "".join(samples)
    )

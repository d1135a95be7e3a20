"""GenBank flat files: their sequences and coding genes."""

import warnings
from collections import Counter
from collections.abc import Iterable
from io import StringIO
from typing import Any

from ..core.errors import InvalidFile
from .gff3 import CodingSequence

_NO_ACCESSION = ("unknown", "<unknown id>", "", ".")


def is_genbank(first_line: str) -> bool:
    """A file of a GenBank or RefSeq release has a preamble before its first LOCUS line."""
    return first_line.startswith("LOCUS") or "Genetic Sequence Data Bank" in first_line


def parse_genbank(lines: Iterable[str]) -> list[Any]:
    """Biopython's records. Each `id` is the accession and version or, without one of its own, the LOCUS name."""
    from Bio import BiopythonParserWarning, SeqIO  # slow to import, and FASTA does not need it

    lines = [line for line in lines if line.strip()]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BiopythonParserWarning)  # about the layout of headers, which many tools bend
        warnings.filterwarnings("error", "Premature end of file", BiopythonParserWarning)
        try:
            entries = list(SeqIO.parse(StringIO("".join(lines)), "genbank"))
        except (ValueError, AssertionError, IndexError, BiopythonParserWarning) as error:
            raise InvalidFile(f"this GenBank file is damaged: {error}") from None
    if (n_ends := sum(line.startswith("//") for line in lines)) > len(entries):  # Biopython skips such a record
        raise InvalidFile(
            f"this GenBank file is damaged: {n_ends:,} records end, but {len(entries):,} have a LOCUS line"
        )
    accessions, names = Counter(entry.id for entry in entries), set()
    for entry in entries:
        if entry.id.lower() in _NO_ACCESSION or accessions[entry.id] > 1:
            entry.id = entry.name
        if entry.id in names:
            raise InvalidFile(f"two records are named {entry.id!r}")
        names.add(entry.id)
    return entries


def coding_sequences(entries: list[Any]) -> list[CodingSequence]:
    """The CDS features of Biopython's records."""
    try:
        found = [_coding(entry, each) for entry in entries for each in entry.features if each.type == "CDS"]
    except ValueError as error:
        raise InvalidFile(f"this GenBank file is damaged: {error}") from None
    if n_left_out := found.count(None):
        warnings.warn(f"CDSs that span several records or both strands were left out: {n_left_out:,}", stacklevel=2)
    return [each for each in found if each is not None]


def _coding(entry: Any, feature: Any) -> CodingSequence | None:
    """None for a gene whose parts lie on other records or on both strands."""
    location, notes = feature.location, {key: values[0] for key, values in feature.qualifiers.items()}
    if location is None:
        raise ValueError(f"a CDS of record {entry.id!r} has a location that cannot be read")
    if location.strand not in (1, -1) or any(part.ref for part in location.parts):
        return None
    if (codon_start := int(notes.get("codon_start", 1))) not in (1, 2, 3):
        raise ValueError(f"a CDS of record {entry.id!r} has the codon_start {codon_start}, not 1, 2 or 3")
    parts: list[tuple[int, int]] = []
    for part in location.parts[:: location.strand]:
        if parts and part.start == 0 and parts[-1][1] == len(entry):  # across the origin of a circle
            parts[-1] = parts[-1][0], len(entry) + int(part.end)
        else:
            parts.append((int(part.start), int(part.end)))
    return CodingSequence(
        entry.id,
        "+" if location.strand == 1 else "-",
        tuple(parts),
        codon_start - 1,
        int(notes["transl_table"]) if "transl_table" in notes else None,
        "pseudo" in notes or "pseudogene" in notes,
        notes.get("locus_tag") or notes.get("protein_id") or str(location),
    )

"""Named sequences from FASTA files, and their alignments as text."""

from collections.abc import Iterator

from ...core.errors import InvalidSequence
from ...formats.alignments import GAPS, Alignment, aligned_fasta_lines, stockholm_lines
from ...formats.bed import field_text
from ...formats.fasta import entries_of, first_line
from ...formats.files import FilePath, reading
from .alignment import PairAlignment
from .defaults import dna, protein
from .model import PairHMM

TABLE_HEADER = "x\ty\tx_length\ty_length\tidentity\tlog_odds\tlog_probability\tcigar\n"
_SURELY_NUCLEOTIDES = 30  # a shorter peptide may consist of A, C, G, T and N

Named = tuple[str, str]


def read_sequences(path: FilePath) -> list[Named]:
    """Without any gaps, or the * that ends a translation."""
    records = []
    with reading(path) as text:
        for name, letters in entries_of(text, first_line(text)):
            if not (letters := letters.translate(None, GAPS.encode()).removesuffix(b"*")):
                raise InvalidSequence(f"record {name!r} is empty")
            records.append((name, letters.decode(errors="replace")))
    return records


def default_model(records: list[Named]) -> PairHMM:
    """DNA if each record is nine tenths plain nucleotides, and protein if no long one is."""
    nucleic = {record: sum(map(record[1].upper().count, "ACGTUN")) >= 0.9 * len(record[1]) for record in records}
    if all(nucleic.values()):
        return dna()
    for name, letters in records:
        if nucleic[name, letters] and len(letters) >= _SURELY_NUCLEOTIDES:
            other = min(records, key=nucleic.__getitem__)[0]
            raise InvalidSequence(f"{name!r} looks like DNA and {other!r} like a protein; if not, choose a --model")
    return protein()


def report_lines(x: str, y: str, alignment: PairAlignment, layout: str) -> Iterator[str]:
    """One alignment of the sequences named x and y, as "text", "tsv", "fasta" or "stockholm"."""
    if layout == "text":
        yield f"# {x} with {y}: log-odds {alignment.log_odds:.3f}, identity {alignment.identity:.1%}\n{alignment}\n\n"
    elif layout == "tsv":
        numbers = f"{alignment.identity:.4f}\t{alignment.log_odds:.6f}\t{alignment.log_probability:.6f}"
        yield f"{field_text(x)}\t{field_text(y)}\t"
        yield f"{len(alignment.x)}\t{len(alignment.y)}\t{numbers}\t{alignment.cigar}\n"
    else:
        rows = Alignment(dict(zip((x, f"{y}_2" if x == y else y), alignment.rows, strict=True)))
        yield from aligned_fasta_lines(rows) if layout == "fasta" else stockholm_lines(rows)

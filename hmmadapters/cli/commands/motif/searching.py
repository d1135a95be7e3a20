"""`motif scan`, `call` and `variants`: each looks for the sites of known motifs."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any

import typer

from ....core.errors import InputError
from ....formats.files import writing
from ...messages import showing_progress
from ...options import Fasta, Output, Threads, check_files
from . import options
from .options import Background, BackgroundOrder, BothStrands, Motifs, Names, Pseudocount

Format = Annotated[str | None, typer.Option(metavar="bed|tsv", show_default="by extension, or bed", help="To write.")]


def scan(
    motifs: Motifs,
    fasta: Fasta,
    output: Output = "-",
    min_score: Annotated[float | None, typer.Option(metavar="BITS", help="The lowest log-odds score.")] = None,
    min_relative: Annotated[
        float | None, typer.Option(help="The same, from 0 (a motif's lowest) to 1 (its highest).")
    ] = None,
    p_value: Annotated[float | None, typer.Option(show_default="1e-4", help="The highest p-value.")] = None,
    pseudocount: Pseudocount = None,
    background: Background = None,
    background_order: BackgroundOrder = None,
    both_strands: BothStrands = True,
    names: Names = None,
    format: Format = None,
    threads: Threads = None,
) -> None:
    """Find every window that reaches a threshold. Writes BED, or a table with p-values and q-values.

    The background is the motif file's own, or else uniform.
    """
    from ....models.motifs.prediction.hits import Significance
    from ....models.motifs.prediction.scanning import joined_records, scan_blocks, thresholds
    from ....models.motifs.tables import scan_table

    is_table = _check(motifs, fasta, background, output, format)
    chosen = options.motifs_of(motifs, names, pseudocount, background, background_order)
    limits = thresholds(chosen, min_score, min_relative, p_value)
    _note_unreachable(
        [each for each, limit in zip(chosen, limits, strict=True) if limit > each.log_odds.max_score + 1e-6]
    )
    blocks = scan_blocks(chosen, limits, joined_records(Path(fasta)), both_strands, threads)
    table = partial(scan_table, significance=Significance(chosen, limits, both_strands))
    _write(blocks, chosen, output, table if is_table else None)


def _note_unreachable(motifs: list[Any]) -> None:
    if motifs:
        others = f" and {len(motifs) - 1:,} other motifs" * (len(motifs) > 1)
        best = motifs[0].log_odds.max_score
        reach = f"{'the first' if others else 'it'} scores at most {best:.2f} bits, p = {motifs[0].p_value(best):.2g}"
        print(f"hmmadapters: {motifs[0].name}{others} cannot reach the threshold: {reach}", file=sys.stderr)


def call(
    motifs: Motifs,
    fasta: Fasta,
    output: Output = "-",
    min_posterior: Annotated[float, typer.Option(help="The lowest P(a site starts here).")] = 0.5,
    rate: Annotated[float, typer.Option(help="Sites expected at each base.")] = 1e-3,
    pseudocount: Pseudocount = None,
    background: Background = None,
    background_order: BackgroundOrder = None,
    both_strands: BothStrands = True,
    names: Names = None,
    format: Format = None,
    threads: Threads = None,
) -> None:
    """Call sites by their posterior under each motif's HMM. Writes BED6, the score in bits and the posterior."""
    from ....models.motifs.prediction.calling import call_blocks
    from ....models.motifs.prediction.scanning import joined_records
    from ....models.motifs.tables import call_table

    is_table = _check(motifs, fasta, background, output, format)
    chosen = options.motifs_of(motifs, names, pseudocount, background, background_order)
    found = call_blocks(chosen, joined_records(Path(fasta)), min_posterior, rate, both_strands, threads)
    _write(found, chosen, output, call_table if is_table else None)


def variants(
    motifs: Motifs,
    fasta: Fasta,
    vcf: Annotated[str, typer.Argument(metavar="VCF", help="Variants of those sequences, compressed or not.")],
    output: Output = "-",
    min_score: Annotated[float | None, typer.Option(metavar="BITS", help="Only where an allele reaches it.")] = None,
    p_value: Annotated[float | None, typer.Option(help="The same, as a p-value.")] = None,
    pseudocount: Pseudocount = None,
    background: Background = None,
    background_order: BackgroundOrder = None,
    names: Names = None,
    threads: Threads = None,
) -> None:
    """Score what variants do to sites: each allele's best reference and alternative window, on either strand."""
    from ....models.motifs.prediction.variants import effect_blocks
    from ....models.motifs.tables import variant_table

    check_files([motifs, fasta, vcf, background], [output])
    chosen = options.motifs_of(motifs, names, pseudocount, background, background_order)
    with writing(output) as file, showing_progress(output) as report:
        file.writelines(variant_table(effect_blocks(chosen, Path(fasta), vcf, min_score, p_value, threads, report)))


def _check(motifs: str, fasta: str, background: str | None, output: str, format: str | None) -> bool:
    """Returns whether to write a table."""
    check_files([motifs, fasta, background], [output])
    if format not in (None, "bed", "tsv"):
        raise InputError(f"--format is bed or tsv, not {format!r}")
    return format == "tsv" if format else ".tsv" in Path(output.lower()).suffixes


def _write(parts: Iterator[Any], motifs: list[Any], output: str, table: Callable[..., Iterator[str]] | None) -> None:
    from ....models.motifs.prediction.scanning import reporting_bases
    from ....models.motifs.tables import bed_lines

    with writing(output) as file, showing_progress(output) as report:
        parts = reporting_bases(parts, report)
        file.writelines(table(parts, motifs) if table else bed_lines(map(attrgetter("hits"), parts), motifs))


COMMANDS = [scan, call, variants]

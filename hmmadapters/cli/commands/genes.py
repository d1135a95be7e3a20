"""`hmmadapters genes` and `genes-train`: protein-coding genes, as GFF3 or GTF, and models of them."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import typer

from ...formats.files import write_lines, writing
from ...plots.saving import save
from ..messages import showing_progress
from ..options import Output, Plot, Threads, check_files

Genome = Annotated[
    str, typer.Argument(metavar="FASTA", help="DNA, as FASTA or GenBank, compressed or not; - is standard input.")
]
Table = Annotated[int | None, typer.Option(show_default="detected", help="The translation table, such as 11 or 4.")]


def genes(
    fasta: Genome,
    output: Output = "-",
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="Do not train, but use general (a metagenome), human, fly, arabidopsis or a file."
        ),
    ] = None,
    eukaryote: Annotated[bool, typer.Option("--eukaryote", help="Train on the DNA, for genes with introns.")] = False,
    prokaryote: Annotated[
        bool, typer.Option("--prokaryote", help="Train on the DNA even if it does not look prokaryotic.")
    ] = False,
    hints: Annotated[
        str | None, typer.Option(metavar="FILE", help="Introns from RNA-seq: GFF, BED or STAR's SJ.out.tab.")
    ] = None,
    ignore_case: Annotated[bool, typer.Option("--ignore-case", help="Do not take lower case for repeats.")] = False,
    table: Table = None,
    circular: Annotated[
        bool | None,
        typer.Option("--circular/--linear", show_default="as its header says", help="Every record is a closed circle."),
    ] = None,
    circular_record: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="This record is a closed circle. Repeat it for several.")
    ] = None,
    format: Annotated[
        Literal["gff3", "gtf"] | None, typer.Option(show_default="gtf for a file so named", help="Of the output.")
    ] = None,
    proteins: Annotated[str | None, typer.Option(metavar="FILE", help="Also write the proteins, as FASTA.")] = None,
    nucleotides: Annotated[str | None, typer.Option(metavar="FILE", help="Also write the genes' DNA.")] = None,
    save_model: Annotated[str | None, typer.Option(metavar="FILE", help="Also write the model, for --model.")] = None,
    plot: Plot = None,
    threads: Threads = None,
) -> None:
    """Find protein-coding genes, and write them as GFF3. By default it trains itself on a bacterium or an archaeon.

    For genes with introns, give --model human, fly or arabidopsis, or --eukaryote.
    """
    from ...models.genes import stream_genes
    from ...models.genes.files import model_text
    from ...models.genes.model import SHIPPED

    inputs = [fasta, hints, None if model in SHIPPED else model]
    check_files(inputs, [output, proteins, nucleotides, save_model], plot)
    is_gtf = format == "gtf" or (format is None and ".gtf" in Path(output.lower()).suffixes[-2:])
    with ExitStack() as stack:
        rows, protein_file, dna_file, model_file = (
            None if path is None else stack.enter_context(writing(path))
            for path in (output, proteins, nucleotides, save_model)
        )
        n_genes, n_records, longest = 0, 0, None
        with showing_progress(output) as report:
            for found in stream_genes(
                Path(fasta),
                model,
                table=table,
                circular=circular or circular_record or circular,
                prokaryote=prokaryote,
                eukaryote=eukaryote,
                hints=hints,
                soft_masking=not ignore_case,
                threads=threads,
                progress=report,
            ):
                for file, lines in (
                    (rows, found.gtf_lines() if is_gtf else found.gff3_lines(with_version=longest is None)),
                    (protein_file, found.fasta_lines(proteins=True)),
                    (dna_file, found.fasta_lines(proteins=False)),
                ):
                    if file is not None:
                        file.writelines(lines)
                n_genes, n_records = n_genes + len(found), n_records + len(found.records)
                longest = max(
                    found if longest is None else longest, found, key=lambda each: max(map(len, each.records.values()))
                )
        assert longest is not None
        used = f"the {model} model" if model in SHIPPED else longest.model
        typer.echo(f"Found {n_genes:,} genes in {n_records:,} record{'s' * (n_records != 1)}, with {used}.", err=True)
        if model_file is not None:
            model_file.write(model_text(longest.model))
        if plot is not None:
            save(longest.plot(), plot)


def genes_train(
    fasta: Genome,
    annotation: Annotated[
        str | None,
        typer.Argument(metavar="[GFF3]", help="Its genes, as GFF3, GTF or GenBank, unless its file holds them."),
    ] = None,
    output: Output = "-",
    table: Table = None,
    complete: Annotated[
        bool, typer.Option("--complete", help="The annotation lacks no gene, so learn from all the DNA between them.")
    ] = False,
    threads: Threads = None,
) -> None:
    """Train a model for `genes --model` on an annotated genome, with introns or without."""
    from ...models.genes import train
    from ...models.genes.files import model_text

    check_files([fasta, annotation], [output])
    with showing_progress() as report:
        model = train(Path(fasta), annotation, table=table, complete=complete, threads=threads, progress=report)
    write_lines(output, [model_text(model)])
    typer.echo(f"Wrote {model}.", err=True)


COMMANDS = [genes, genes_train]

"""`hmmadapters genes` and `genes-train`: protein-coding genes, as GFF3, and models of them."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from ..options import Output, Plot, Threads

Genome = Annotated[
    str,
    typer.Argument(metavar="FASTA", help="One genome, as FASTA or GenBank, compressed or not; - is standard input."),
]
Table = Annotated[int | None, typer.Option(show_default="detected", help="The translation table, such as 11 or 4.")]


def genes(
    fasta: Genome,
    output: Output = "-",
    model: Annotated[
        str | None, typer.Option(metavar="FILE|general", help="Use this model, and do not train on the genome.")
    ] = None,
    table: Table = None,
    prokaryote: Annotated[
        bool, typer.Option("--prokaryote", help="Train on the DNA even if it does not look prokaryotic.")
    ] = False,
    circular: Annotated[
        bool | None,
        typer.Option("--circular/--linear", show_default="as its header says", help="Every record is a closed circle."),
    ] = None,
    circular_record: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="This record is a closed circle. Repeat it for several.")
    ] = None,
    proteins: Annotated[str | None, typer.Option(metavar="FILE", help="Also write the proteins, as FASTA.")] = None,
    nucleotides: Annotated[str | None, typer.Option(metavar="FILE", help="Also write the genes' DNA.")] = None,
    save_model: Annotated[str | None, typer.Option(metavar="FILE", help="Also write the model, for --model.")] = None,
    plot: Plot = None,
    threads: Threads = None,
) -> None:
    """Find protein-coding genes, and write them as GFF3. By default it trains itself on a bacterium or an archaeon.

    For genes with introns, give a --model from genes-train.
    """
    from ...formats.files import check_distinct, writing
    from ...models.genes import find_genes, general
    from ...models.genes.files import model_text
    from ...plots.saving import check_plot_path, save
    from ..messages import showing_progress

    check_plot_path(plot)
    check_distinct([fasta, None if model == "general" else model], [output, proteins, nucleotides, save_model, plot])
    with ExitStack() as stack:
        gff3, protein_file, dna_file, model_file = (
            None if path is None else stack.enter_context(writing(path))
            for path in (output, proteins, nucleotides, save_model)
        )
        with showing_progress() as report:
            chosen = general() if model == "general" else model
            circles = circular or circular_record or circular
            found = find_genes(
                Path(fasta),
                chosen,
                table=table,
                circular=circles,
                prokaryote=prokaryote,
                threads=threads,
                progress=report,
            )
        typer.echo(f"{len(found):,} genes, by {found.model}", err=True)
        for file, lines in (
            (gff3, found.gff3_lines()),
            (protein_file, found.fasta_lines(proteins=True)),
            (dna_file, found.fasta_lines(proteins=False)),
            (model_file, map(model_text, [found.model])),
        ):
            if file is not None:
                file.writelines(lines)
        if plot is not None:
            save(found.plot(), plot)


def genes_train(
    fasta: Genome,
    annotation: Annotated[
        str | None,
        typer.Argument(metavar="[GFF3]", help="Its genes, as GFF3, GTF or GenBank, unless its file holds them."),
    ] = None,
    output: Output = "-",
    table: Table = None,
    threads: Threads = None,
) -> None:
    """Train a model for `genes --model` on an annotated genome, with introns or without."""
    from ...formats.files import check_distinct
    from ...models.genes import save, train
    from ..messages import showing_progress

    check_distinct([fasta, annotation], [output])
    with showing_progress() as report:
        model = train(Path(fasta), annotation, table=table, threads=threads, progress=report)
    save(model, output)
    typer.echo(f"Wrote {model}", err=True)


COMMANDS = [genes, genes_train]

"""Arguments that several commands share."""

from typing import Annotated

import typer

Fasta = Annotated[str, typer.Argument(metavar="FASTA", help="DNA, compressed or not; - is standard input.")]
Threads = Annotated[int | None, typer.Option(min=1, show_default="all cores", help="The most threads to use.")]
Device = Annotated[str | None, typer.Option(metavar="cpu|cuda", show_default="cpu", help="Where to compute.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Share the sequences among a Dask scheduler's workers.")
]
Output = Annotated[str, typer.Option("--output", "-o", metavar="FILE", help="Where to write; - is standard output.")]
Plot = Annotated[str | None, typer.Option(metavar="FILE", help="Also draw a picture: .png, .svg, .pdf ...")]
Seed = Annotated[int | None, typer.Option(min=0, help="The same seed gives the same result.")]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A model file.")]
Data = Annotated[
    str, typer.Argument(metavar="DATA", help="FASTA, or a table with a row for each position; - is standard input.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="NAME|NUMBER", help="A column of the table to read. Repeat it for several."),
]
By = Annotated[
    str | None,
    typer.Option(metavar="COLUMN|none", help="The table's column that names the sequences; none makes it one."),
]

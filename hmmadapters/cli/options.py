"""Arguments that several commands share, and the check of their files."""

from collections.abc import Iterable
from typing import Annotated, Any

import typer

from ..formats.files import FilePath, check_distinct
from ..plots.saving import check_plot_path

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


def check_files(inputs: Iterable[FilePath | None], outputs: Iterable[FilePath | None], plot: str | None = None) -> None:
    """Before the work, refuse any output that could not be written. None is a file not asked for."""
    check_plot_path(plot)
    check_distinct(inputs, [*outputs, plot])


def given(**options: Any) -> dict[str, Any]:
    """Those that are not None, so that the function's own defaults hold for the others."""
    return {name: value for name, value in options.items() if value is not None}

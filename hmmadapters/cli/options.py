"""Arguments that several commands share."""

from typing import Annotated

import typer

Fasta = Annotated[str, typer.Argument(metavar="FASTA", help="DNA, compressed or not; - is standard input.")]
Threads = Annotated[int | None, typer.Option(min=1, show_default="all cores", help="The most threads to use.")]

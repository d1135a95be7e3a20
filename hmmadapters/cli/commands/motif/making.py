"""`motif build` and `convert`: each writes a motif file."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ....core.errors import InputError
from ...options import Output, Plot
from . import options
from .options import Background, BackgroundOrder, Format, Motifs, Name, Names, Pseudocount


def build(
    sites: Annotated[str, typer.Argument(metavar="SITES", help="Aligned sites: FASTA, or one a line.")],
    output: Output = "-",
    order: Annotated[str, typer.Option(metavar="K|auto", help="Bases of context; auto cross-validates.")] = "0",
    pseudocount: Annotated[float, typer.Option(help="Added to each count.")] = 0.25,
    decoys: Annotated[str | None, typer.Option(metavar="SITES", help="Score against a model of these.")] = None,
    background: Background = None,
    background_order: BackgroundOrder = None,
    name: Name = None,
    format: Format = None,
    plot: Plot = None,
) -> None:
    """Build a weight matrix, or an inhomogeneous Markov model, from aligned sites."""
    from ....formats.motifs import format_for, name_after
    from ....models.motifs import Motif, write

    options.check_files([sites, decoys], background, [output], plot)
    format = format_for(output, format)
    if order != "auto" and not order.isdecimal():
        raise InputError(f"--order is a whole number or auto, not {order!r}")
    if decoys is not None and background is not None:
        raise InputError("give --decoys or --background, not both")
    wanted: Any = order if order == "auto" else int(order[:9])
    against = options.background_of(background, background_order)
    motif = Motif.from_sites(Path(sites), wanted, pseudocount, name=name or name_after(sites), background=against)
    if decoys is not None:
        motif = motif.against(Motif.from_sites(Path(decoys), motif.order, pseudocount))
    write(motif, output, format)
    options.draw_logos([motif], plot)
    print(f"{motif.consensus}: order {motif.order}, {motif.relative_entropy():.2f} bits", file=sys.stderr)


def convert(
    motifs: Motifs,
    output: Output = "-",
    format: Format = None,
    names: Names = None,
    pseudocount: Pseudocount = None,
    background: Background = None,
    background_order: BackgroundOrder = None,
) -> None:
    """Write motifs in another format."""
    from ....models.motifs import write

    options.check_files([motifs], background, [output], None)
    write(options.motifs_of(motifs, names, pseudocount, background, background_order), output, format)


COMMANDS = [build, convert]

"""`motif build`, `discover` and `convert`: each writes a motif file."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ....core.errors import InputError
from ...options import Fasta, Output, Plot, Threads
from . import options
from .options import Background, BackgroundOrder, BothStrands, Format, Motifs, Names, Pseudocount

Name = Annotated[str | None, typer.Option(show_default="the input's", help="The motif's name.")]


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


def discover(
    fasta: Fasta,
    width: Annotated[int, typer.Option("--width", "-w", help="The motif's length in bases.")],
    output: Output = "-",
    sites: Annotated[str, typer.Option(metavar="zero-or-one|one|any", help="How many a sequence.")] = "zero-or-one",
    bed: Annotated[str | None, typer.Option(metavar="FILE", help="Also write the sites.")] = None,
    both_strands: BothStrands = True,
    pseudocount: Annotated[float, typer.Option(help="Added to each count.")] = 0.25,
    background: Background = None,
    background_order: BackgroundOrder = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")] = 0,
    name: Name = None,
    format: Format = None,
    plot: Plot = None,
    threads: Threads = None,
) -> None:
    """Find a motif in unaligned sequences by EM. By default a background of order 2 is learned with it."""
    from ....formats.files import writing
    from ....formats.motifs import format_for, name_after
    from ....models import motifs
    from ....models.motifs.tables import bed_lines
    from ...messages import showing_progress

    options.check_files([fasta], background, [output, bed], plot)
    format = format_for(output, format)
    settings = {"sites": sites, "both_strands": both_strands, "pseudocount": pseudocount, "seed": seed}
    if background is not None:
        settings["background"] = options.background_of(background, background_order)
    elif background_order is not None:
        settings["background_order"] = background_order
    with showing_progress() as progress:
        found = motifs.discover(
            Path(fasta), width, name=name or name_after(fasta), threads=threads, progress=progress, **settings
        )
    motif = found.motif
    options.write_discovered([motif], output, format)
    if bed is not None:
        with writing(bed) as file:
            file.writelines(bed_lines([found.sites], [motif]))
    options.draw_logos([motif], plot)
    outcome = f"{len(found.sites):,} likely sites, log-likelihood ratio {found.log_likelihood_ratio:,.1f}"
    print(f"{motif.consensus}: {outcome}{'' if found.converged else '; EM had not converged'}", file=sys.stderr)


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


COMMANDS = [build, discover, convert]

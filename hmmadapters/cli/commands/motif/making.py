"""`motif build`, `convert`, `show` and `score`: the commands that take motifs or aligned sites alone."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ....core.errors import InputError, located
from ....formats.files import display_name, writing
from ...options import Output, Plot, check_files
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

    check_files([sites, decoys, background], [output], plot)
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

    check_files([motifs, background], [output])
    write(options.motifs_of(motifs, names, pseudocount, background, background_order), output, format)


def show(
    motifs: Motifs,
    output: Output = "-",
    plot: Plot = None,
    pseudocount: Pseudocount = None,
    background: Background = None,
    background_order: BackgroundOrder = None,
    names: Names = None,
) -> None:
    """Probabilities and information in bits, by position and in total. The picture is a logo."""
    from ....models.motifs.tables import summary_lines

    check_files([motifs, background], [output], plot)
    chosen = options.motifs_of(motifs, names, pseudocount, background, background_order)
    with writing(output) as file:
        file.write("\n".join("".join(summary_lines(motif)) for motif in chosen))
        options.draw_logos(chosen, plot)


def score(
    motifs: Motifs,
    sites: Annotated[str, typer.Argument(metavar="SITES", help="Of the motif's width: FASTA, or one a line.")],
    output: Output = "-",
    decoys: Annotated[str | None, typer.Option(metavar="SITES", help="Also compare with these.")] = None,
    plot: Plot = None,
    pseudocount: Pseudocount = None,
    background: Background = None,
    background_order: BackgroundOrder = None,
    names: Names = None,
) -> None:
    """Write each site's score in bits, a line each. With decoys, report and draw how well they are told apart."""
    from .... import plots
    from ....formats.motifs.sites import read_sites
    from ....plots.ranking import average_precision, roc_auc

    check_files([motifs, sites, decoys, background], [output], plot)
    if plot is not None and decoys is None:
        raise InputError("--plot needs --decoys")
    motif, *others = options.motifs_of(motifs, names, pseudocount, background, background_order)
    if others:
        raise InputError(f"there are {len(others) + 1} motifs; choose one, as with --motif {motif.name}")
    scores = []
    for path in [sites] if decoys is None else [sites, decoys]:
        codes = read_sites(path)
        with located(display_name(path)):
            scores.append(motif.score(codes))
    with writing(output) as file:
        file.writelines(f"{bits:.4f}\n" for bits in scores[0])
        if decoys is not None:
            print(f"PR AUC {average_precision(*scores):.4f}, ROC AUC {roc_auc(*scores):.4f}", file=sys.stderr)
        if plot is not None:
            plots.save(plots.true_and_decoy_scores(*scores), plot)


COMMANDS = [build, convert, show, score]

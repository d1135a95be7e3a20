"""`motif show` and `score`: what a motif holds, and how it rates given sites."""

import sys
from typing import Annotated

import typer

from ....core.errors import InputError, located
from ...options import Output, Plot
from . import options
from .options import Background, BackgroundOrder, Motifs, Names, Pseudocount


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
    from ....formats.files import writing
    from ....models.motifs.tables import summary_lines

    options.check_files([motifs], background, [output], plot)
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
    from ....formats.files import display_name, writing
    from ....formats.motifs.sites import read_sites
    from ....plots.ranking import average_precision, roc_auc

    options.check_files([motifs, sites, decoys], background, [output], plot)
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


COMMANDS = [show, score]

"""What the motif commands share."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ....core.errors import InputError
from ....formats.files import display_name

Motifs = Annotated[
    str, typer.Argument(metavar="MOTIFS", help="A file in any common format, human-donor or human-acceptor.")
]
Name = Annotated[str | None, typer.Option(show_default="the input's", help="The motif's name.")]
Names = Annotated[
    list[str] | None,
    typer.Option("--motif", metavar="NAME", help="Only this motif of the file. Repeat it for several."),
]
Pseudocount = Annotated[float | None, typer.Option(show_default="0.25", help="Added to each count.")]
Background = Annotated[
    str | None,
    typer.Option(
        metavar="uniform|A,C,G,T|FASTA", help="Or four probabilities, or DNA to fit. It replaces the default."
    ),
]
BackgroundOrder = Annotated[int | None, typer.Option(min=0, show_default=False, help="Of a fitted background.")]
BothStrands = Annotated[bool, typer.Option("--both-strands/--forward-only", help="Where sites may lie.")]
Format = Annotated[
    str | None,
    typer.Option(metavar="json|jaspar|meme|transfac", show_default="by extension, or json", help="What to write."),
]


def background_of(given: str | None, order: int | None) -> Any:
    from ....models.motifs import Background

    if given not in (None, "uniform") and ("," not in given or Path(given).exists()):
        return Background.fit(Path(given), order or 0)
    if order:
        raise InputError("--background-order goes with --background FASTA")
    return given if given in (None, "uniform") else Background(given.split(","))


def motifs_of(
    source: str,
    names: list[str] | None = None,
    pseudocount: float | None = None,
    background: str | None = None,
    order: int | None = None,
) -> list[Any]:
    from ....models import motifs
    from ....models.motifs.splice_sites import READY

    if source in READY and pseudocount is not None:
        raise InputError(f"{source} has no counts to add a pseudocount to")
    found = [READY[source][0]()] if source in READY else motifs.read(source, pseudocount=pseudocount)
    for name in names or []:
        if not any(name in (motif.name, motif.description) for motif in found):
            raise InputError(f"{display_name(source)} has no motif {name!r}")
    against = background_of(background, order)
    return [motif.against(against) for motif in found if not names or {motif.name, motif.description} & {*names}]


def write_discovered(found: list[Any], output: str, format: str) -> None:
    """With as much of the learned background as the format holds, and a word on what is left out."""
    from ....formats.motifs import write_entries
    from ....models.motifs import write

    if not found:
        write_entries([], output, format)
        return
    if format != "json":
        if format != "meme" or found[0].background.order:
            holds = "only the base frequencies of the" if format == "meme" else "no"
            print(f"hmmadapters: this format holds {holds} background; JSON holds all of it", file=sys.stderr)
        kept = found[0].background.of_single_bases() if format == "meme" else "uniform"
        found = [motif.against(kept) for motif in found]
    write(found, output, format)


def draw_logos(motifs: list[Any], plot: str | None) -> None:
    if plot is not None:
        from .... import plots
        from ....models.motifs.splice_sites import READY
        from ....plots.canvas import new_figure

        if not motifs:  # discovery found none
            plots.save(new_figure(3, 1).text(0.1, 0.5, "No motif is enriched.").figure, plot)
            return
        first = READY[motifs[0].name][1] if len(motifs) == 1 and motifs[0].name in READY else 1
        plots.save(plots.logo(motifs, first=first), plot)

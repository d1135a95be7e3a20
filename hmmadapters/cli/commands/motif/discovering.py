"""`motif discover`, `enrich` and `match`: which motifs some sequences have, and whose they are."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ....core.errors import InputError
from ....formats.files import write_lines
from ...messages import showing_progress
from ...options import Fasta, Output, Plot, Seed, Threads, check_files, given
from . import options
from .options import Background, BackgroundOrder, BothStrands, Format, Motifs, Name, Names, Pseudocount

Control = Annotated[
    str | None, typer.Option(metavar="FASTA", show_default="shuffles", help="Sequences to compare these with.")
]


def discover(
    fasta: Fasta,
    output: Output = "-",
    control: Control = None,
    n_motifs: Annotated[int | None, typer.Option("--n-motifs", "-n", min=1, show_default="3", help="The most.")] = None,
    width: Annotated[int | None, typer.Option("--width", "-w", show_default="from the data", help="In bases.")] = None,
    p_value: Annotated[float | None, typer.Option(show_default="0.05", help="The highest to report.")] = None,
    library: Annotated[str | None, typer.Option(metavar="MOTIFS", help="Name the motifs' matches in it.")] = None,
    report: Annotated[str | None, typer.Option(metavar="FILE", help="Also write an HTML report.")] = None,
    table: Annotated[str | None, typer.Option(metavar="FILE", help="Also write the p-values, as TSV.")] = None,
    bed: Annotated[str | None, typer.Option(metavar="FILE", help="Also write the sites.")] = None,
    plot: Plot = None,
    both_strands: BothStrands = True,
    sites: Annotated[str | None, typer.Option(metavar="zero-or-one|one|any", help="For EM: sites a sequence.")] = None,
    pseudocount: Pseudocount = None,
    background: Background = None,
    background_order: BackgroundOrder = None,
    name: Name = None,
    format: Format = None,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Find the motifs that are enriched against controls, and test each on held-out sequences.

    With --width but neither --control nor -n, fit one motif by EM, without controls or a p-value. Only EM takes
    --sites, --pseudocount, --background and --name.
    """
    from ....formats.motifs import format_for, name_after
    from ....models import motifs
    from ....models.motifs.tables import bed_lines

    check_files([fasta, control, library, background], [output, bed, report, table], plot)
    format, is_em = format_for(output, format), width is not None and control is None and n_motifs is None
    for_em: dict[str, Any] = {"sites": sites, "pseudocount": pseudocount, "background": background, "name": name}
    for_controls = {"p-value": p_value, "library": library, "report": report, "table": table}
    for option, value in (for_controls if is_em else for_em).items():
        if value is not None:
            need = "--control or -n, when there is a --width" if is_em else "--width, and neither --control nor -n"
            raise InputError(f"--{option} needs {need}")
    settings = given(
        width=width, background_order=background_order, both_strands=both_strands, seed=seed, threads=threads
    )
    if background is not None:
        for_em["background"] = options.background_of(background, background_order)
    settings |= (
        given(**for_em | {"name": name or name_after(fasta)}) if is_em else given(n_motifs=n_motifs, p_value=p_value)
    )
    targets = None if library is None else options.motifs_of(library)
    with showing_progress() as progress:
        if is_em:
            found: Any = [motifs.discover(Path(fasta), progress=progress, **settings)]
        else:
            found = motifs.discover_enriched(Path(fasta), control and Path(control), progress=progress, **settings)
    chosen = [each.motif for each in found]
    options.write_discovered(chosen, output, format)
    if bed is not None:
        write_lines(bed, (line for each in found for line in bed_lines([each.sites], [each.motif])))
    options.draw_logos(chosen, plot)
    if is_em:
        outcome = f"{len(found[0].sites):,} likely sites, log-likelihood ratio {found[0].log_likelihood_ratio:,.1f}"
        print(
            f"{chosen[0].consensus}: {outcome}{'' if found[0].converged else '; EM had not converged'}", file=sys.stderr
        )
    else:
        _describe(found, targets, table, report, f"Motifs in {name_after(fasta)}")


def _describe(found: Any, targets: list[Any] | None, table: str | None, report: str | None, title: str) -> None:
    from ....models import motifs
    from ....models.motifs.tables import p_value_text, row_table

    for each in found:
        matches = motifs.match(each.motif, targets, top=1) if targets else []
        likeness = "".join(f"; like {match.target} {match.factor} ({match.similarity:.2f})" for match in matches)
        shares = f"in {each.share:.1%} of the sequences and {each.control_share:.1%} of the controls"
        print(f"{each.name}: p = {p_value_text(each.log_p_value)}, {shares}{likeness}", file=sys.stderr)
    if not found:
        print("No motif is enriched.", file=sys.stderr)
    if table is not None:
        write_lines(table, row_table(found))
    if report is not None:
        motifs.report(found, report, targets, title=title)


def enrich(
    motifs: Motifs,
    fasta: Fasta,
    output: Output = "-",
    control: Control = None,
    pseudocount: Pseudocount = None,
    background: Background = None,
    background_order: BackgroundOrder = None,
    both_strands: BothStrands = True,
    names: Names = None,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Test known motifs for enrichment against controls. Writes a table, the most enriched first."""
    from ....models.motifs import enrichment
    from ....models.motifs.tables import row_table

    check_files([motifs, fasta, control, background], [output])
    chosen = options.motifs_of(motifs, names, pseudocount, background, background_order)
    with showing_progress() as progress:
        settings = given(both_strands=both_strands, seed=seed, threads=threads, progress=progress)
        write_lines(output, row_table(enrichment(chosen, Path(fasta), control and Path(control), **settings)))


def match(
    motifs: Motifs,
    library: Annotated[str, typer.Argument(metavar="LIBRARY", help="Known motifs, such as JASPAR's.")],
    output: Output = "-",
    top: Annotated[int, typer.Option(min=1, help="The most matches for each motif.")] = 3,
    min_similarity: Annotated[float, typer.Option(help="The lowest correlation of two matrices.")] = 0.75,
    names: Names = None,
) -> None:
    """Find the motifs of a library that are most like these. Writes a table."""
    from ....models.motifs.model import matching
    from ....models.motifs.tables import row_table

    check_files([motifs, library], [output])
    chosen, targets = options.motifs_of(motifs, names), options.motifs_of(library)
    write_lines(output, row_table(matching.match(chosen, targets, top=top, min_similarity=min_similarity)))


COMMANDS = [discover, enrich, match]

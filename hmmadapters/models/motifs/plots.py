"""A report of discovered motifs as one HTML file, with their logos, the positions of their sites, and their matches."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from html import escape
from io import BytesIO
from typing import Any

from ...formats.files import FilePath, writing
from ...plots.canvas import ACCENT, Figure, new_figure, tidy
from ...plots.motifs import logo
from .model.matching import match
from .model.motif import Motif, as_motifs
from .tables import p_value_text
from .training.enriched import EnrichedMotif, EnrichedMotifs

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64em; margin: 2em auto; padding: 0 1em; color: #222 }
h2 { border-top: 1px solid #ccc; padding-top: 1em; overflow-wrap: anywhere }
td, th { padding: 0.1em 1.5em 0.1em 0; text-align: left }
img { height: 11em; max-width: 100% }
td img { height: 7em }
"""


def report(
    found: EnrichedMotifs, path: FilePath, library: Motif | Iterable[Motif] | None = None, *, title: str = "Motifs"
) -> None:
    """Write what `discover_enriched` found. With a `library`, each motif's closest matches in it are shown."""
    targets = None if library is None else as_motifs(library)
    with writing(path) as file:
        file.write(f'<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">\n<title>{escape(title)}</title>\n')
        file.write(f"<style>{_STYLE}</style>\n<h1>{escape(title)}</h1>\n")
        outcome = "Each p-value is from sequences that the search did not see." if found else "No motif is enriched."
        file.write(f"<p>{len(found.lengths):,} sequences. {outcome}</p>\n")
        for each in found:
            file.writelines(_section(each, found.lengths, targets))
        file.write("</html>\n")


def _section(found: EnrichedMotif, lengths: Any, targets: list[Motif] | None) -> Iterator[str]:
    yield f"<h2>{escape(found.name)}</h2>\n<p>p = {p_value_text(found.log_p_value)}. "
    yield f"It is in {found.share:.1%} of the sequences, and {found.control_share:.1%} of the controls.</p>\n"
    yield _image(logo(found.motif), "logo") + _image(_positions(found, lengths), "positions of the sites")
    if targets is None:
        return
    if not (matches := match(found.motif, targets)):
        yield "<p>Nothing in the library is like it.</p>\n"
        return
    yield "<table>\n<tr><th>Match</th><th>Factor</th><th>Similarity</th><th>Strand</th><th>Logo</th></tr>\n"
    for each in matches:
        target = next(motif for motif in targets if motif.name == each.target)
        picture = _image(logo(target.reverse_complement() if each.strand == "-" else target), "logo of the match")
        cells = escape(each.target), escape(each.factor), f"{each.similarity:.2f}", each.strand, picture
        yield "<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>\n"
    yield "</table>\n"


def _positions(found: EnrichedMotif, lengths: Any) -> Figure:
    """From the middle of each sequence, where a peak has its summit."""
    figure, sites, reach = new_figure(4, 1.7), found.sites, lengths.max() / 2
    ax = figure.subplots()
    ax.hist(sites.starts + (found.width - lengths[sites.record_indices]) / 2, 25, range=(-reach, reach), color=ACCENT)
    ax.set(xlabel="bases from the middle", ylabel="sites")
    tidy(ax)
    return figure


def _image(figure: Figure, description: str) -> str:
    figure.savefig(svg := BytesIO(), format="svg", metadata={"Date": None})
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}">\n'

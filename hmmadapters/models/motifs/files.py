"""Read and write motifs."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...core.errors import InvalidFile, check_amount, located
from ...formats.files import FilePath, display_name
from ...formats.motifs import format_for, read_entries, write_entries
from ...formats.motifs.entry import PSEUDOCOUNT, Entry
from .model.chains import conditional
from .model.motif import Motif, as_motifs


def read(path: FilePath, *, pseudocount: float | None = None, background: Any = None) -> list[Motif]:
    """All the motifs of a file: JASPAR, MEME, STREME, DREME, TRANSFAC, HOMER, HOCOMOCO, CIS-BP or our JSON.

    Args:
        pseudocount: added to each count. By default it is 0.25, and a JSON file's probabilities are used as saved.
        background: in place of the file's own, or of the uniform one if it has none.
    """
    if pseudocount is not None:
        check_amount("the pseudocount", pseudocount)
    motifs = []
    for entry in read_entries(path):
        with located(f"{display_name(path)}: motif {entry.name!r}"):
            motifs.append(_motif_of(entry, pseudocount))
    return as_motifs(motifs, background)


def write(motifs: Motif | Iterable[Motif], path: FilePath | None, format: str | None = None) -> None:
    """As "json", "jaspar", "meme" or "transfac": by default the name's extension, or else JSON.

    Only JSON holds a higher order, and only it and MEME a background; the others refuse them. Only JSON holds the
    pseudocount, so with the others there is a warning if it is not the one that `read` adds.
    """
    chosen = as_motifs(motifs)
    write_entries([_entry_of(motif) for motif in chosen], path, format)
    if format_for(path, format) != "json" and (changed := [each for each in chosen if not _reads_back(each)]):
        message = f"only JSON keeps the pseudocount: {changed[0].name!r} will be read back with {PSEUDOCOUNT}"
        warnings.warn(f"{message}, unless another is given then", stacklevel=2)


def _reads_back(motif: Motif) -> bool:
    return motif.counts is not None and np.allclose(conditional(np.add(motif.counts, PSEUDOCOUNT)), motif.tables)


def _motif_of(entry: Entry, pseudocount: float | None) -> Motif:
    background = entry.background if entry.decoys is None else Motif(entry.decoys, name="decoys")
    details: dict[str, Any] = {"name": entry.name, "description": entry.description, "background": background}
    if entry.counts is not None and (pseudocount is not None or entry.probabilities is None):
        return Motif.from_counts(entry.counts, PSEUDOCOUNT if pseudocount is None else pseudocount, **details)
    if pseudocount:
        raise InvalidFile("it has no counts to add a pseudocount to")
    return Motif(entry.probabilities, counts=entry.counts, **details)


def _entry_of(motif: Motif) -> Entry:
    entry = Entry(motif.name, motif.description, motif.counts, motif.tables)
    if isinstance(motif.background, Motif):
        return entry._replace(decoys=motif.background.tables)
    return entry._replace(background=motif.background.probabilities)

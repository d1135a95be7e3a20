"""Inputs of the pages on motifs."""

import numpy as np

from benchmarks.motif_enriched import as_text, plant
from hmmadapters.models import motifs
from tests.docs.inputs import fasta

LIBRARY = [
    motifs.Motif.from_sites([site] * 20, name=name, description=factor)
    for name, factor, site in [("M1", "AP-1", "ATGACTCAT"), ("M2", "SP1", "GGGGCGGGGC")]
]


def promoters(is_active):
    """Half of them have a GC box, and a third of the active ones an AP-1 site."""
    random = np.random.default_rng(int(is_active))
    rows = random.integers(0, 4, (300, 60)).astype(np.uint8)
    plant(rows, LIBRARY[1], 0.5, random)
    if is_active:
        plant(rows, LIBRARY[0], 0.33, random)
    return {f"promoter{number}": row for number, row in enumerate(as_text(rows), 1)}


INPUTS = {
    "active.fa": fasta(lambda: promoters(True)),
    "inactive.fa": fasta(lambda: promoters(False)),
    "library.jaspar": lambda path: motifs.write(LIBRARY, path),
}

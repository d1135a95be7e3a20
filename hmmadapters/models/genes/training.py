"""Train a gene model on an annotated genome. This module chooses the kind of model; each kind has a package."""

from typing import Any

from ...core.progress import Progress, reporting
from ..streaming import check_threads
from .assembly import read_annotated
from .files import GeneModel
from .model import general
from .prokaryotic.training import train_on_annotation
from .spliced.training import train_spliced


def train(
    dna: Any,
    annotation: Any = None,
    *,
    table: int | None = None,
    complete: bool = False,
    threads: int | None = None,
    progress: Progress = False,
) -> GeneModel:
    """A gene model, from an annotated genome. If that has introns, it is a model of spliced genes.

    Args:
        dna, threads, progress: as for `find_genes`.
        annotation: the path of a GFF3, GTF or GenBank file, or genes. Not needed if the file `dna` holds them.
        table: the translation table. By default the annotation's; else 1 with introns, or whichever of 11 and 4 fits.
        complete: the annotation of spliced genes lacks none, so all other DNA can serve as counterexamples.
    """
    check_threads(threads)
    annotated = read_annotated(dna, annotation)
    with reporting(progress) as report:
        if annotated.has_introns:
            return train_spliced(annotated, table, complete, threads, report)
        model = train_on_annotation(annotated, general(), table)
        report("Training", 1, 1)
        return model

"""Find genes and train models. This module chooses the kind of model; each kind has a package."""

import os
from collections.abc import Collection
from functools import cache
from typing import Any

from ...core.errors import InputError
from .annotation import read_annotated, read_genome
from .genetic_codes import stop_codons
from .files import GENERAL_PATH, KINDS, load
from .prokaryotic.prediction import find_prokaryotic
from .prokaryotic.training import train_on_annotation
from .results import Genes
from .spliced.prediction import find_spliced
from .spliced.model import SplicedModel


@cache
def general() -> Any:
    """The shipped model for any bacterium or archaeon, from which self-training starts."""
    return load(GENERAL_PATH)


def find_genes(
    dna: Any, model: Any = None, *, table: int | None = None, circular: bool | Collection[str] = False
) -> Genes:
    """The protein-coding genes of one genome.

    Args:
        dna: a sequence; a list, or a mapping by name, of several; or the `pathlib.Path` of a FASTA or GenBank file.
        model: a gene model, or the path of a saved one. Without it, the finder trains itself on a prokaryotic genome.
        table: the translation table. By default the model's own, or whichever of 11 and 4 the genome shows.
        circular: True if every record is a closed circle, or the names of those that are.
    """
    if table is not None:
        stop_codons(table)
    if isinstance(model, str | os.PathLike):
        model = load(model)
    if model is not None and type(model) not in KINDS.values():
        raise InputError(f"the model must come from genes.train, genes.load or genes.general, not {type(model)}")
    if isinstance(model, SplicedModel) and table not in (None, model.table):
        raise InputError(f"the model was trained with translation table {model.table}, not {table}")
    records = read_genome(dna)
    if isinstance(circular, bool):
        circular = records.keys() if circular else ()
    circular = {circular} if isinstance(circular, str) else set(circular)
    if unknown := circular - records.keys():
        raise InputError(f"no record is named {min(unknown)!r}, so it cannot be circular")
    if isinstance(model, SplicedModel):
        if circular:
            raise InputError("a model of spliced genes takes linear records only")
        return find_spliced(records, model)
    if model is None:
        return find_prokaryotic(records, general(), table, circular, adapt=True)
    return find_prokaryotic(records, model, table, circular, adapt=False)


def train(dna: Any, annotation: Any = None, *, table: int | None = None) -> Any:
    """A gene model, from an annotated genome. If that has introns, it is a model of spliced genes.

    Args:
        dna: as for `find_genes`.
        annotation: the path of a GFF3 or GenBank file, or genes. Not needed if the file `dna` holds them.
        table: the translation table. By default the annotation's; else 1 with introns, or whichever of 11 and 4 fits.
    """
    annotated = read_annotated(dna, annotation)
    if annotated.has_introns:
        from .spliced.training import train_spliced  # SciPy's optimizer is slow to import

        return train_spliced(annotated, table)
    return train_on_annotation(annotated, general(), table)

"""Find genes. This module chooses the kind of finder; each kind has a package."""

from collections.abc import Collection
from typing import Any

from ...core.errors import InputError, check_count
from ...core.progress import Progress, reporting
from ...engine.parallel import map_in_order
from .assembly import batches, read_contigs, soft_masked
from .genetic_codes import stop_codons
from .model import as_model, general
from .prokaryotic.prediction import predict_prokaryotic, self_trained_genes, warn_of_doubts
from .results import Genes
from .spliced.hints import read_hints
from .spliced.model import SplicedModel
from .spliced.prediction import predict_spliced

_BATCH = 1 << 20  # short records are decoded together, up to this many bases


def find_genes(
    dna: Any,
    model: Any = None,
    *,
    table: int | None = None,
    circular: bool | Collection[str] | None = None,
    prokaryote: bool = False,
    hints: Any = None,
    soft_masking: bool = True,
    threads: int | None = None,
    progress: Progress = False,
) -> Genes:
    """The protein-coding genes of some DNA.

    Args:
        dna: a sequence; a list, or a mapping by name, of several; or the `pathlib.Path` of a FASTA or GenBank file.
        model: a gene model, or the path of a saved one. Without it, the finder trains itself on a prokaryotic genome.
        table: the translation table. By default the model's own, or whichever of 11, 4, 25 and 15 the DNA shows.
        circular: True if every record is a closed circle, False if none is, or the names of some that are.
            Otherwise a record is circular if its header says so.
        prokaryote: train on the DNA even if it does not look prokaryotic.
        threads: the most to use. By default, one for each core.
        progress: True draws a bar on standard error, and a function gets the reports.
    """
    if table is not None:
        stop_codons(table)
    if threads is not None:
        check_count("threads", threads)
    model = None if model is None else as_model(model)
    if model is not None and table not in (None, model.table) and not model.takes_any_table:
        raise InputError(f"the model was trained with translation table {model.table}, not {table}")
    if isinstance(model, SplicedModel) and circular:
        raise InputError("a model of spliced genes takes linear records only")
    contigs = list(read_contigs(dna, circular))
    with reporting(progress) as report:
        if model is None:
            genes, model = self_trained_genes(contigs, general(), table, prokaryote, report)
            return Genes(genes, contigs, model)

        if isinstance(model, SplicedModel):
            contigs = soft_masked(contigs, soft_masking)
            introns = None if hints is None else read_hints(hints, contigs)
            return Genes(predict_spliced(contigs, model, introns, threads, report), contigs, model)
        genes, groups = [], list(batches(contigs, _BATCH))
        for done, found in enumerate(
            map_in_order(lambda batch: predict_prokaryotic(batch, model, table), groups, threads), 1
        ):
            genes += found
            report("Finding genes", done, len(groups))
    warn_of_doubts(contigs, genes)
    if len(tables := {gene.table for gene in genes}) == 1:
        model = model._replace(table=tables.pop())
    return Genes(genes, contigs, model)

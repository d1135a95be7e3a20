"""Find genes. This module chooses the kind of finder; each kind has a package."""

from collections.abc import Collection, Iterator
from typing import Any

from ...core.errors import InputError
from ...core.progress import Progress, reporting
from ..streaming import check_threads
from .assembly import read_contigs, soft_masked
from .files import GeneModel
from .genetic_codes import stop_codons
from .model import as_model, general
from .prokaryotic.model import ProkaryoticModel
from .prokaryotic.prediction import self_trained_genes, streamed_genes
from .results import Genes
from .spliced.hints import read_hints
from .spliced.model import SplicedModel
from .spliced.prediction import predict_spliced
from .spliced.self_training import self_train


def find_genes(
    dna: Any,
    model: Any = None,
    *,
    table: int | None = None,
    circular: bool | Collection[str] | None = None,
    prokaryote: bool = False,
    eukaryote: bool = False,
    hints: Any = None,
    soft_masking: bool = True,
    threads: int | None = None,
    progress: Progress = False,
) -> Genes:
    """The protein-coding genes of some DNA.

    Args:
        dna: a sequence; a list, or a mapping by name, of several; or the `pathlib.Path` of a FASTA or GenBank file.
        model: "general", "human", "fly" or "arabidopsis"; a gene model; or the path of a saved one.
            Without it, the finder trains itself on the DNA, which is taken for one prokaryote's.
        table: the translation table. By default the model's own, or whichever of 11, 4, 25 and 15 the DNA shows.
        circular: True if every record is a closed circle, False if none is, or the names of some that are.
            Otherwise a record is circular if its header says so.
        prokaryote: train on the DNA even if it does not look prokaryotic.
        eukaryote: train a model of spliced genes on the DNA.
        hints: introns from RNA-seq: the path of a GFF, BED or STAR file, or rows (record, start, end, strand, reads).
        soft_masking: take lower case for repeats, and so for evidence against spliced genes.
        threads: the most to use. By default, one for each core.
        progress: True draws a bar on standard error, and a function gets the reports.
    """
    options = {"table": table, "circular": circular, "prokaryote": prokaryote, "eukaryote": eukaryote, "hints": hints}
    options |= {"soft_masking": soft_masking, "threads": threads, "progress": progress}
    return Genes.joined(stream_genes(dna, model, **options))


def stream_genes(
    dna: Any,
    model: Any = None,
    *,
    table: int | None = None,
    circular: bool | Collection[str] | None = None,
    prokaryote: bool = False,
    eukaryote: bool = False,
    hints: Any = None,
    soft_masking: bool = True,
    threads: int | None = None,
    progress: Progress = False,
) -> Iterator[Genes]:
    """As `find_genes`, but some records at a time. With a prokaryotic model, memory does not grow with the input."""
    check_threads(threads)
    if prokaryote + eukaryote + (model is not None) > 1:
        raise InputError("give only one of a model, --prokaryote and --eukaryote, since the last two train their own")
    model = None if model is None else as_model(model)
    _check_table(table, model)
    is_spliced = eukaryote or isinstance(model, SplicedModel)
    if is_spliced and circular:
        raise InputError("a model of spliced genes takes linear records only")
    if hints is not None and not is_spliced:
        raise InputError("hints are introns, so they need --eukaryote or a model of spliced genes")
    contigs = read_contigs(dna, circular)
    with reporting(progress) as report:
        if isinstance(model, ProkaryoticModel):
            yield from streamed_genes(contigs, model, table, threads, report)
        elif is_spliced:
            masked = soft_masked(list(contigs), soft_masking)
            introns = None if hints is None else read_hints(hints, masked)
            model = model or self_train(masked, general(), table or 1, introns, threads, report)
            yield Genes(predict_spliced(masked, model, introns, threads, report), masked, model)
        else:
            yield self_trained_genes(list(contigs), general(), table, prokaryote, report)


def _check_table(table: int | None, model: GeneModel | None) -> None:
    if table is not None:
        stop_codons(table)
        if model is not None and table != model.table and not model.takes_any_table:
            raise InputError(f"the model was trained with translation table {model.table}, not {table}")

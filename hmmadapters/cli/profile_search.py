"""`hmmadapters profile search` and `scan`. They are one function, since they share HMMER's many options."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.errors import InputError
from ..formats.files import write_lines
from .messages import showing_progress
from .options import Scheduler, check_files, given

SEARCH_HELP = """Search sequences with each profile or query sequence, and DNA on both strands.

It does the jobs of hmmsearch, nhmmer, phmmer and jackhmmer. With no output named, the table of hits is printed."""
SCAN_HELP = """Find the profiles that match each sequence, as hmmscan does.

With no output named, the table of hits is printed."""


def _output(*names: str, help: str) -> Any:
    return typer.Option(*names, metavar="FILE", help=help, rich_help_panel="Outputs (- is standard output)")


def _threshold(*names: str, help: str, default: str | bool = False) -> Any:
    return typer.Option(*names, help=help, show_default=default, rich_help_panel="Thresholds")


def _scoring(*names: str, help: str, default: str) -> Any:
    return typer.Option(*names, help=help, show_default=default, rich_help_panel="For protein sequences as queries")


Number = float | None


def search(
    context: typer.Context,
    queries: Annotated[str, typer.Argument(metavar="HMM|FASTA", help="HMMER3 profiles, or sequences to make them of.")],
    fasta: Annotated[str, typer.Argument(metavar="FASTA", help="Compressed or not; - is standard input.")],
    iterations: Annotated[
        int, typer.Option("--iterations", "-N", min=1, help="In a search: the most rounds, each built on the last.")
    ] = 1,
    architecture: Annotated[
        bool, typer.Option("--architecture", help="In a scan: keep the included domains that overlap no stronger one.")
    ] = False,
    glocal: Annotated[bool, typer.Option("--glocal", help="A match must cover the whole profile.")] = False,
    filters: Annotated[
        bool, typer.Option("--filters/--no-filters", " /--max", help="Rule out targets cheaply.")
    ] = True,
    threads: Annotated[
        int | None, typer.Option("--threads", "--cpu", min=0, show_default="all cores", help="The most threads to use.")
    ] = None,
    scheduler: Scheduler = None,
    output: Annotated[str | None, _output("--output", "-o", help="The report to read, with alignments.")] = None,
    tblout: Annotated[str | None, _output(help="The table of hits.")] = None,
    domtblout: Annotated[str | None, _output(help="The table of domains.")] = None,
    stockholm: Annotated[str | None, _output("-A", help="A multiple alignment of the included domains.")] = None,
    hmmout: Annotated[str | None, _output(help="The profiles that were searched with last.")] = None,
    noali: Annotated[bool, typer.Option("--noali", help="Leave the alignments out of the report.")] = False,
    max_e_value: Annotated[
        Number, _threshold("--max-e-value", "-E", help="Report hits up to this.", default="10")
    ] = None,
    min_score: Annotated[Number, _threshold("-T", help="Report hits from this score instead.")] = None,
    max_domain_e_value: Annotated[Number, _threshold("--domE", help="Report domains up to this.", default="10")] = None,
    min_domain_score: Annotated[Number, _threshold("--domT", help="Report domains from this score instead.")] = None,
    include_e_value: Annotated[
        Number, _threshold("--incE", help="Include hits up to this.", default="0.01; with iterations 0.001")
    ] = None,
    include_score: Annotated[Number, _threshold("--incT", help="Include hits from this score instead.")] = None,
    include_domain_e_value: Annotated[Number, _threshold("--incdomE", help="As --incE, for domains.")] = None,
    include_domain_score: Annotated[Number, _threshold("--incdomT", help="As --incT, for domains.")] = None,
    cut_ga: Annotated[bool, _threshold("--cut_ga", help="Use each profile's gathering cutoffs for all.")] = False,
    cut_tc: Annotated[bool, _threshold("--cut_tc", help="Use its trusted cutoffs.")] = False,
    cut_nc: Annotated[bool, _threshold("--cut_nc", help="Use its noise cutoffs.")] = False,
    cutoff: Annotated[str | None, _threshold(help="GA, TC or NC: the same as those three.")] = None,
    size: Annotated[Number, _threshold("-Z", help="For E-values: how many targets, or megabases of DNA.")] = None,
    n_trials: Annotated[Number, _threshold("--trials", help="What P-values are multiplied by.")] = None,
    n_domain_trials: Annotated[Number, _threshold("--domZ", help="The same for conditional E-values.")] = None,
    matrix: Annotated[str | None, _scoring("--mx", help="The substitution matrix.", default="BLOSUM62")] = None,
    gap_open: Annotated[Number, _scoring("--popen", help="The probability of opening a gap.", default="0.02")] = None,
    gap_extend: Annotated[Number, _scoring("--pextend", help="That of extending one.", default="0.4")] = None,
) -> None:
    from ..core.alphabets import PROTEIN
    from ..inference.cluster.workers import connected
    from ..models import profile as profiles
    from ..models.profile.queries import as_profiles
    from ..models.profile.reports import stockholm_of_hits

    is_scan, values = context.info_name == "scan", given(**context.params)
    if iterations > 1 if is_scan else architecture:
        raise InputError("--iterations is for `profile search`, and --architecture for `profile scan`")
    tblout = "-" if output is tblout is domtblout is stockholm is None else tblout
    check_files([queries, fasta], [output, tblout, domtblout, stockholm, hmmout])
    options = {field.name: values[field.name] for field in fields(profiles.Thresholds) if field.name in values}
    cutoffs = ["GA"] * cut_ga + ["TC"] * cut_tc + ["NC"] * cut_nc + [cutoff] * (cutoff is not None)
    if len(cutoffs) > 1 or None not in (size, n_trials):
        raise InputError("give one cutoff at most, and only one of -Z and --trials")
    threads = threads if threads is None else max(threads, 1)  # HMMER's --cpu 0 means no extra threads
    options |= {"cutoff": next(iter(cutoffs), None), "mode": "glocal" if glocal else "local", "filters": filters}
    with connected(scheduler) as executor, showing_progress() as progress:
        scoring = given(matrix=matrix, gap_open=gap_open, gap_extend=gap_extend)
        listed = as_profiles(Path(queries), threads, **scoring)
        if size is not None:
            options["n_trials" if is_scan or listed[0].alphabet == PROTEIN else "megabases"] = size
        options |= {"threads": threads, "executor": executor, "progress": progress}
        if is_scan:
            hits = profiles.scan(listed, Path(fasta), architecture=architecture, **options)
        else:
            hits = profiles.search(listed, Path(fasta), iterations=iterations, **options)
    for path, lines in (
        (output, lambda: profiles.report(hits, hits.profiles, alignments=not noali, is_scan=is_scan)),
        (tblout, lambda: profiles.target_table(hits, listed)),
        (domtblout, lambda: profiles.domain_table(hits, listed)),
        (stockholm, lambda: stockholm_of_hits(hits)),
    ):
        if path is not None:
            write_lines(path, lines())
    if hmmout is not None:
        profiles.write(hits.profiles, hmmout)

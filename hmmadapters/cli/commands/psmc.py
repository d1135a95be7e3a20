"""`hmmadapters psmc`: population size through time."""

import sys
from typing import Annotated, Any

import typer

from ...core.errors import InputError
from ...formats.files import write_lines
from ...plots.saving import save
from ..messages import showing_progress
from ..options import Output, Plot, Scheduler, Seed, Threads, check_files


def psmc(
    genome: Annotated[
        str, typer.Argument(metavar="GENOME", help="A .psmcfa, consensus FASTQ or VCF; - is standard input.")
    ],
    output: Output = "-",
    mask: Annotated[str | None, typer.Option(metavar="BED", help="For a VCF: the callable sites.")] = None,
    sample: Annotated[str | None, typer.Option(metavar="NAME", help="For a VCF with several samples.")] = None,
    min_quality: Annotated[
        int | None, typer.Option("--min-quality", "-q", min=0, show_default="20", help="For FASTQ.")
    ] = None,
    save_bins: Annotated[str | None, typer.Option(metavar="FILE", help="Also write the bins, as .psmcfa.")] = None,
    decode: Annotated[bool, typer.Option("--decode", "-d", help="Add the age of each tract, as psmc does.")] = False,
    pattern: Annotated[str, typer.Option("--pattern", "-p", help="Which intervals share a size.")] = "4+25*2+4+6",
    max_time: Annotated[float, typer.Option("--max-time", "-t", help="The last interval's start, in 2N0.")] = 15.0,
    theta_over_rho: Annotated[float, typer.Option("--theta-over-rho", "-r", help="Its value at first.")] = 5.0,
    iterations: Annotated[int, typer.Option("--iterations", "-N", min=0, help="Rounds of EM.")] = 25,
    smoothing: Annotated[float, typer.Option(help="The cost of a change in size; psmc has 0.")] = 5.0,
    bootstraps: Annotated[int, typer.Option(min=0, metavar="N", help="Fit this many resampled genomes too.")] = 0,
    block_length: Annotated[int, typer.Option(min=1, metavar="BINS", help="Of the resampled blocks.")] = 50_000,
    sizes: Annotated[str | None, typer.Option(metavar="FILE", help="Also write the scaled times and sizes.")] = None,
    plot: Plot = None,
    mutation_rate: Annotated[
        float | None, typer.Option("--mutation-rate", "-u", help="A base a generation; for --sizes and --plot.")
    ] = None,
    generation_time: Annotated[
        float | None, typer.Option("--generation-time", "-g", help="In years. Without it, times are in generations.")
    ] = None,
    bin_size: Annotated[int, typer.Option("--bin-size", "-s", min=1, help="Bases in a bin.")] = 100,
    seed: Seed = 0,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Infer population size through time from one diploid genome. Writes the format of psmc."""
    from ...inference.cluster.workers import connected
    from ...models import psmc as domain
    from ...models.psmc.history import check_scale

    years = 1.0 if generation_time is None else generation_time
    if (mutation_rate is None) != (sizes is None and plot is None):
        raise InputError("--sizes and --plot need --mutation-rate, which scales nothing else")
    if mutation_rate is not None:
        check_scale(mutation_rate, years, bin_size)
    check_files([genome, mask], [output, save_bins, sizes], plot)
    bins = domain.read_bins(genome, mask=mask, sample=sample, min_quality=min_quality, bin_size=bin_size)
    if save_bins is not None:
        domain.write_psmcfa(bins, save_bins)
    with connected(scheduler) as executor, showing_progress() as report:
        history = domain.fit(
            bins,
            pattern=pattern,
            max_time=max_time,
            theta_over_rho=theta_over_rho,
            max_iter=iterations,
            smoothing=smoothing,
            bootstraps=bootstraps,
            block_length=block_length,
            seed=seed,
            threads=threads,
            executor=executor,
            progress=report,
        )
        options: Any = {"bin_size": bin_size, "threads": threads, "progress": report}
        tracts = domain.decode(history.parameters, bins, **options) if decode else ()
    history.save(output, tracts, bin_size=bin_size)
    print(f"Log-likelihood {history.log_likelihood:,.2f} over {history.n_bins:,} bins", file=sys.stderr)
    if mutation_rate is None:
        return
    scaled = history.scaled(mutation_rate, years, bin_size=bin_size)
    if sizes is not None:
        write_lines(sizes, scaled.lines())
    if plot is not None:
        save(domain.plot(scaled, unit="generations" if generation_time is None else "years"), plot)


COMMANDS = [psmc]

"""A fit in the text format of psmc, which psmc_plot.pl and other scripts read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...formats.bed import field_text
from .model import Parameters, factors, groups_of
from .prediction import Tract

_ENDLESS = 1000.0  # psmc's end for the last interval
_TINY = 1e-300
_LEGEND = """\
CC\tA population history from hmmadapters, in the format of psmc. Each round of EM has:
CC\t  RD  its number, from 0
CC\t  LK  the log-likelihood
CC\t  QD  the objective of its M step, before and after
CC\t  RI  the Kullback-Leibler divergence of the last two columns of RS
CC\t  TR  theta and rho, for a bin
CC\t  MT  the start of the last interval
CC\t  RS  an interval, its start, its relative size, the expected number of segments in it, and its prior
CC\t      and posterior shares of the bins
CC\t  PA  the pattern, theta, rho, the start of the last interval, and the free sizes
"""


class Round(NamedTuple):
    """Where a round of EM ended."""

    parameters: Parameters
    log_likelihood: float  # under those parameters
    occupancy: Floats  # the expected share of the called bins in each interval, given the data
    surrogate: tuple[float, float]  # what the M step raised to get here: before and after


def psmc_lines(
    pattern: str, rounds: Sequence[Round], n_sequences: int, n_bins: int, n_heterozygous: int, is_decoded: bool
) -> Iterator[str]:
    (theta, rho, times, _), groups = rounds[0].parameters, groups_of(pattern)
    yield _LEGEND
    yield f"MM\tpattern:{pattern}, n:{len(groups) - 1}, n_free_lambdas:{groups[-1] + 1}\n"
    yield f"MM\tn_iterations:{len(rounds) - 1}, skip:1, max_t:{times[-1]:g}, theta/rho:{theta / rho:g}\n"
    yield f"MM\tis_decoding:{is_decoded:d}\n"
    yield f"MM\tn_seqs:{n_sequences}, sum_L:{n_bins}, sum_n:{n_heterozygous}\n"
    for number, each in enumerate(rounds):
        yield f"RD\t{number}\n"
        yield from _round_lines(each, pattern, n_bins)


def _round_lines(done: Round, pattern: str, n_bins: int) -> Iterator[str]:
    theta, rho, times, sizes = done.parameters
    parts = factors(*done.parameters)
    prior = np.exp(parts.log_prior)
    # These are psmc's own quantities (Li and Durbin 2011, supplement): C_pi, C_sigma and sigma.
    mean_time = prior @ parts.mean_times
    segment_length = 1 / (mean_time * rho) + 0.5
    shares = prior * (1 / rho + parts.mean_times / 2) / (mean_time * segment_length)
    n_segments = n_bins / segment_length
    yield f"LK\t{done.log_likelihood:.6f}\n"
    yield "QD\t{:.6f} -> {:.6f}\n".format(*done.surrogate)
    yield f"RI\t{shares @ np.log((shares + _TINY) / (done.occupancy + _TINY)):.10f}\n"
    yield f"TR\t{theta:.9f}\t{rho:.9f}\n"
    yield f"MT\t{times[-1]:.6f}\n"
    yield f"MM\tC_pi: {mean_time:.6f}, n_recomb: {n_segments:.6f}\n"
    for interval, row in enumerate(zip(times, sizes, n_segments * shares, shares, done.occupancy, strict=True)):
        yield "\t".join(["RS", str(interval), *(f"{value:.6f}" for value in row)]) + "\n"
    free = sizes[np.unique(groups_of(pattern), return_index=True)[1]]
    yield f"PA\t{pattern} {' '.join(f'{value:.9f}' for value in (theta, rho, times[-1], *free))}\n"
    yield "//\n"


def decoding_lines(parameters: Parameters, tracts: Sequence[Tract], bin_size: int) -> Iterator[str]:
    """What psmc's -d adds. Times are multiplied by theta, and bins count from 1 and include the end."""
    theta, _, times, _ = parameters
    bounds = np.column_stack(
        [times, factors(*parameters).mean_times, np.append(times[1:], max(_ENDLESS, 2 * times[-1]))]
    )
    for interval, (start, mean, end) in enumerate(theta * bounds):
        yield f"TC\t{interval}\t{start:.6f}\t{mean:.6f}\t{end:.6f}\n"
    for record, start, end, interval, time, posterior in tracts:
        place = f"{field_text(record)}\t{start // bin_size + 1}\t{end // bin_size}"
        yield f"DC\t{place}\t{interval}\t{theta * time:.6f}\t{posterior:.3f}\n"

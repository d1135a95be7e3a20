"""A fit in the text format of psmc, which psmc_plot.pl and other scripts read."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from .coalescent import factors
from .intervals import groups_of

if TYPE_CHECKING:
    from .history import History, Round

_LEGEND = """\
CC\tA population history from hmmadapters, in the format of psmc. Each round of EM has:
CC\t  RD  its number, from 0
CC\t  LK  the log-likelihood
CC\t  QD  the objective of its M step, before and after
CC\t  RI  the Kullback-Leibler divergence of the last two columns of RS
CC\t  TR  theta and rho, for a bin
CC\t  MT  the start of the last interval
CC\t  RS  an interval, its start, its relative size, its recombinations, and its prior and posterior shares
CC\t  PA  the pattern, theta, rho, the start of the last interval, and the free sizes
"""


def psmc_lines(history: "History") -> Iterator[str]:
    (theta, rho, times, _), groups = history.rounds[0].parameters, groups_of(history.pattern)
    yield _LEGEND
    yield f"MM\tpattern:{history.pattern}, n:{len(groups) - 1}, n_free_lambdas:{groups[-1] + 1}\n"
    yield f"MM\tn_iterations:{len(history.rounds) - 1}, skip:1, max_t:{times[-1]:g}, theta/rho:{theta / rho:g}\n"
    yield "MM\tis_decoding:0\n"
    yield f"MM\tn_seqs:{history.n_sequences}, sum_L:{history.n_bins}, sum_n:{history.n_heterozygous}\n"
    for number, each in enumerate(history.rounds):
        yield f"RD\t{number}\n"
        yield from _round_lines(history, each)


def _round_lines(history: "History", done: "Round") -> Iterator[str]:
    theta, rho, times, sizes = done.parameters
    parts = factors(*done.parameters)
    prior = np.exp(parts.log_prior)
    events = history.n_bins * prior * np.exp(parts.log_rate) * parts.mean_times
    yield f"LK\t{done.log_likelihood:.6f}\n"
    yield "QD\t{:.6f} -> {:.6f}\n".format(*done.surrogate)
    yield f"RI\t{prior @ (parts.log_prior - np.log(done.occupancy + 1e-300)):.10f}\n"
    yield f"TR\t{theta:.9f}\t{rho:.9f}\n"
    yield f"MT\t{times[-1]:.6f}\n"
    yield f"MM\tC_pi: {prior @ parts.mean_times:.6f}, n_recomb: {events.sum():.6f}\n"
    for interval, row in enumerate(zip(times, sizes, events, prior, done.occupancy, strict=True)):
        yield "\t".join(["RS", str(interval), *(f"{value:.6f}" for value in row)]) + "\n"
    free = sizes[np.unique(groups_of(history.pattern), return_index=True)[1]]
    yield f"PA\t{history.pattern} {' '.join(f'{value:.9f}' for value in (theta, rho, times[-1], *free))}\n"
    yield "//\n"

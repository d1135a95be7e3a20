"""A contig's translation table: 11; 4 or 25, where TGA is tryptophan or glycine; or 15, where TAG is glutamine.

Genes are called with table 11 first. Where they seem to go on past TGA or TAG, they are called again without that
stop, and the gain in score is the log Bayes factor. Tables 4 and 25 give the same genes, so codon counts part them.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Floats, Integers
from ....engine.segments.periodic import Spans
from ..assembly import Contig
from ..genetic_codes import codon_number
from ..genome import Genome
from .candidates import gc_fractions, general_log_odds, no_stop_score
from .model import EVIDENCE, ProkaryoticModel
from .scoring import Calls, call, scan_genome

TABLES = np.array([11, 4, 25, 15])
_LOG_PRIOR = np.log([0.992, 0.005, 0.001, 0.002])
_RIVALS = {4: slice(1, 3), 15: slice(3, 4)}  # the tables that are tried, and the columns that they speak for
_SENSE_RATE = 0.005  # how much of a gene the former stop codon is at least, where it is an amino acid
_READ_THROUGH = 90  # bases after a stop codon that are tested for being coding
_STILL_CODING = -2.0  # their log-odds; a real stop codon among them costs far more
_SPARSE = 0.7  # of a contig's bases in genes: with less, its genes may have been too broken up to be called
_DENSE, _BARE_BASE = 0.85, 0.01  # genomes with these tables are compact, so each base short of this share costs
_TGA, _TGG = codon_number("TGA"), codon_number("TGG")


def table_evidence(
    contigs: list[Contig], genome: Genome, calls: Calls, general: ProkaryoticModel, least_sign: float = -2.0
) -> Floats:
    """For each contig, the log Bayes factor of each of TABLES against 11. `calls` were made with table 11.

    It is -inf for a table that shows no sign of itself, and so is not tried. `least_sign` is the log-odds of
    reading through a stop codon that a contig needs.
    """
    evidence = np.full((len(contigs), len(TABLES)), -np.inf)
    evidence[:, 0] = 0
    covered = genome.totals(calls.spans, calls.spans.ends - calls.spans.starts)
    for table, columns in _RIVALS.items():
        signs = _read_through_log_odds(genome, calls.spans, general, table)
        if len(tried := np.flatnonzero((signs > least_sign) & ((signs > 0) | (covered < _SPARSE * genome.lengths)))):
            gains, counts = _tried([contigs[index] for index in tried], calls.strengths[tried], general, table)
            evidence[tried, columns] = gains[:, None] + (_meaning_of_tga(*counts) if table == 4 else 0)
    return evidence


def genome_evidence(contigs: list[Contig], genome: Genome, calls: Calls, general: ProkaryoticModel) -> Floats:
    """As `table_evidence`, for all the contigs together."""
    evidence = np.array([0, -np.inf, -np.inf, -np.inf])
    for table, columns in _RIVALS.items():
        if _read_through_log_odds(genome, calls.spans, general, table).sum() > 0:
            gains, counts = _tried(contigs, calls.strengths, general, table)
            evidence[columns] = gains.sum() + (_meaning_of_tga(*counts.sum(axis=1)) if table == 4 else 0)
    return evidence


def _tried(contigs: list[Contig], strengths: Floats, general: ProkaryoticModel, table: int) -> tuple[Floats, Floats]:
    """For each contig, what it gains by this table over 11, and the codon counts of its genes."""
    model = general._replace(table=table)
    calls = call(scan_genome(genome := Genome(contigs, table), model), model)
    genes, gc = calls.spans, gc_fractions(genome, calls.spans)
    # A long frame is less surprising with fewer stop codons, but that is no evidence against the table.
    weight = model.weights[EVIDENCE.index("no stop codon by chance")]
    lost = weight * (no_stop_score(genes, gc, 11) - no_stop_score(genes, gc, table))
    lost -= _SENSE_RATE * (genes.ends - genes.starts) / 3
    bare = np.maximum(_DENSE * genome.lengths - genome.totals(genes, genes.ends - genes.starts), 0)
    gains = calls.strengths + genome.totals(genes, lost) - strengths - _BARE_BASE * bare
    return gains, _codon_counts(genome, genes)


def likeliest(evidence: Floats) -> tuple[Integers, Floats]:
    """For each row of evidence, the likeliest table and its posterior."""
    logs = evidence + _LOG_PRIOR
    return TABLES[logs.argmax(axis=-1)], np.exp(logs.max(axis=-1) - np.logaddexp.reduce(logs, axis=-1))


def _read_through_log_odds(genome: Genome, genes: Spans, general: ProkaryoticModel, table: int) -> Floats:
    """For each contig, a quick test of whether its genes go on coding after the stop codon that this table lacks.

    At least 6 in 10 do where it is an amino acid, and at most 15 in 100 by chance.
    """
    stop = codon_number("TGA" if table == 4 else "TAG")
    ends = genes.ends[genes.closed & (genome.words.values[genes.ends - 1] & 63 == stop)]
    ends = ends[genome.words.sums(np.ones((3, 4)), ends, ends + _READ_THROUGH) == _READ_THROUGH]  # with no edge or N
    flags: NDArray[np.bool_] = np.ones(len(ends), bool)
    after = Spans(ends - 3, ends + _READ_THROUGH + 3, flags, flags)
    coding = general_log_odds(genome, after, general.general, table)[0] > _STILL_CODING
    return genome.totals(Spans(ends - 3, ends, flags, flags), np.log([0.4 / 0.85, 0.6 / 0.15])[coding.astype(int)])


def _codon_counts(genome: Genome, genes: Spans) -> Floats:
    """For each contig: the TGAs, the TGGs, all codons, and the bases that are G or C in its genes."""
    tables = np.zeros((4, 3, 64))
    tables[0, 2, _TGA] = tables[1, 2, _TGG] = tables[2, 2] = 1
    tables[3] = np.isin(np.arange(64) % 4, (1, 2))
    return np.array([genome.totals(genes, each) for each in genome.words.sums(tables, genes.starts + 3, genes.ends)])


def _meaning_of_tga(tga: Floats, tgg: Floats, codons: Floats, gc: Floats) -> Floats:
    """For each contig, the log shares of tryptophan and glycine in the likelihood of its counts.

    Tryptophan is 0.9% of the residues at a GC content of 30%, and 1.4% at 65%. With table 4, TGA is most of that.
    With table 25, TGG is all of it, and TGA is about 2% more. Each rate has a gamma prior, and counts are Poisson.
    """
    gammaln = np.vectorize(math.lgamma)

    def log_marginal(count: Floats, rate: Floats | float, shape: float) -> Floats:
        mean = rate * codons + 1e-9
        ways = gammaln(count + shape) - gammaln(shape)
        return ways + count * np.log(mean / (mean + shape)) + shape * np.log(shape / (mean + shape))

    rate = 0.009 * (0.014 / 0.009) ** ((gc / (3 * codons + 1) - 0.3) / 0.35)
    split = gammaln(tga + 3) + gammaln(tgg + 1) - gammaln(tga + tgg + 4) + np.log(3)  # TGA's share is Beta(3, 1)
    tryptophan = log_marginal(tga + tgg, rate, 12) + split
    logs = np.array([tryptophan, log_marginal(tgg, rate, 12) + log_marginal(tga, 0.02, 5)])
    return np.asarray(logs - logs.max(axis=0)).T

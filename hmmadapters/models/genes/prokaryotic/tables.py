"""A contig's translation table: 11; 4 or 25, where TGA is tryptophan or glycine; or 15, where TAG is glutamine.

Genes are called with table 11 first. Where they seem to go on past TGA or TAG, they are called again without that
stop, and the gain in score is the log Bayes factor. Tables 4 and 25 give the same genes, so codon counts part them.
"""

import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Floats, Integers
from ....engine.segments.periodic import Spans
from ..assembly import Contig
from ..genetic_codes import codon_number
from ..genome import Genome
from .coding import general_log_odds
from .model import ProkaryoticModel
from .scoring import Calls, call, survey

TABLES = np.array([11, 4, 25, 15])
_LOG_PRIOR = np.log([0.96, 0.025, 0.005, 0.01])
_READ_THROUGH = 90  # bases after a stop codon that are tested for being coding
_STILL_CODING = -2.0  # their log-odds; a real stop codon among them costs far more
_SPARSE = 0.85  # of a contig's bases in genes: with less, its genes may have been too broken up to be called
_TGA, _TGG = codon_number("TGA"), codon_number("TGG")


def table_evidence(contigs: list[Contig], genome: Genome, calls: Calls, general: ProkaryoticModel) -> Floats:
    """For each contig, the log Bayes factor of each of TABLES against 11. `calls` were made with table 11.

    It is -inf for a table that shows no sign of itself, and so is not tried.
    """
    evidence = np.full((len(contigs), len(TABLES)), -np.inf)
    evidence[:, 0] = 0
    covered = genome.totals(calls.spans, calls.spans.ends - calls.spans.starts)
    for column, codon in (1, "TGA"), (3, "TAG"):
        signs = read_through_log_odds(genome, calls.spans, general, codon)
        if not len(tried := np.flatnonzero((signs > -2) & ((signs > 0) | (covered < _SPARSE * genome.lengths)))):
            continue
        other = Genome([contigs[index] for index in tried], table := int(TABLES[column]))
        model = general._replace(table=table)
        recalled = call(survey(other, model), model)
        evidence[tried, column] = recalled.strengths - calls.strengths[tried]
        if codon == "TGA":
            evidence[tried, 2] = evidence[tried, 1]
            evidence[tried, 1:3] += meaning_of_tga(*codon_counts(other, recalled.spans))
    return evidence


def genome_evidence(contigs: list[Contig], genome: Genome, calls: Calls, general: ProkaryoticModel) -> Floats:
    """As `table_evidence`, for all the contigs together."""
    evidence = np.array([0, -np.inf, -np.inf, -np.inf])
    for column, codon in (1, "TGA"), (3, "TAG"):
        if read_through_log_odds(genome, calls.spans, general, codon).sum() > 0:
            model = general._replace(table=int(TABLES[column]))
            recalled = call(survey(other := Genome(contigs, model.table), model), model)
            evidence[column] = recalled.strengths.sum() - calls.strengths.sum()
            if codon == "TGA":
                counts = codon_counts(other, recalled.spans).sum(axis=1, keepdims=True)
                evidence[1:3] = evidence[1] + meaning_of_tga(*counts)[0]
    return evidence


def likeliest(evidence: Floats) -> tuple[Integers, Floats]:
    """For each row of evidence, the likeliest table and its posterior."""
    logs = evidence + _LOG_PRIOR
    return TABLES[logs.argmax(axis=-1)], np.exp(logs.max(axis=-1) - np.logaddexp.reduce(logs, axis=-1))


def read_through_log_odds(genome: Genome, genes: Spans, general: ProkaryoticModel, codon: str) -> Floats:
    """For each contig, a quick test of whether its genes go on coding after this stop codon.

    At least 6 in 10 do where it is an amino acid, and at most 15 in 100 by chance.
    """
    ends = genes.ends[genes.closed & (genome.words.values[genes.ends - 1] & 63 == codon_number(codon))]
    ends = ends[genome.words.sums(np.ones((3, 4)), ends, ends + _READ_THROUGH) == _READ_THROUGH]  # with no edge or N
    flags: NDArray[np.bool_] = np.ones(len(ends), bool)
    after = Spans(ends - 3, ends + _READ_THROUGH + 3, flags, flags)
    coding = general_log_odds(genome, after, general.general, 4 if codon == "TGA" else 15)[0] > _STILL_CODING
    return genome.totals(Spans(ends - 3, ends, flags, flags), np.where(coding, np.log(0.6 / 0.15), np.log(0.4 / 0.85)))


def codon_counts(genome: Genome, genes: Spans) -> Floats:
    """For each contig: the TGAs, the TGGs, all codons, and the bases that are G or C in its genes."""
    tables = np.zeros((4, 3, 64))
    tables[0, 2, _TGA] = tables[1, 2, _TGG] = tables[2, 2] = 1
    tables[3] = np.isin(np.arange(64) % 4, (1, 2))
    return np.array([genome.totals(genes, each) for each in genome.words.sums(tables, genes.starts + 3, genes.ends)])


def meaning_of_tga(tga: Floats, tgg: Floats, codons: Floats, gc: Floats) -> Floats:
    """For each contig, the log shares of tryptophan and glycine in the likelihood of its counts.

    Tryptophan is 0.8% of the residues at a GC content of 30%, and 1.4% at 65%. With table 4, TGA is most of that.
    With table 25, TGG is all of it, and TGA is about 2% more. Each rate has a gamma prior, and counts are Poisson.
    """
    from scipy.special import gammaln

    def log_marginal(count: Floats, rate: Floats | float, shape: float) -> Floats:
        mean = rate * codons + 1e-9
        return np.asarray(
            gammaln(count + shape) - gammaln(shape) + count * np.log(mean / (mean + shape))
        ) + shape * np.log(shape / (mean + shape))

    rate = 0.008 * (0.014 / 0.008) ** ((gc / (3 * codons + 1) - 0.3) / 0.35)
    split = gammaln(tga + 3) + gammaln(tgg + 1) - gammaln(tga + tgg + 4) + np.log(3)  # TGA's share is Beta(3, 1)
    logs = np.array(
        [log_marginal(tga + tgg, rate, 25) + split, log_marginal(tgg, rate, 25) + log_marginal(tga, 0.02, 3)]
    )
    return np.asarray(logs - logs.max(axis=0)).T

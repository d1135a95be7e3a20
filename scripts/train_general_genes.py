"""Make the shipped general gene model: python scripts/train_general_genes.py FOLDER

FOLDER holds the files of these Debian 12 packages (`apt-get download`, then `dpkg -x PACKAGE FOLDER`):
abacas-examples, any2fasta-examples, cct-examples, kleborate-examples, r-cran-seqinr, sibelia-examples and
tnseq-transit. Run calibrate_general_genes.py afterwards.
"""

import sys
from pathlib import Path

import numpy as np

from hmmadapters.core.progress import no_report
from hmmadapters.engine.segments.periodic import Spans
from hmmadapters.formats.gff3 import CodingSequence
from hmmadapters.models.genes.assembly import Annotated, Contig, read_annotated, read_contigs
from hmmadapters.models.genes.files import save
from hmmadapters.models.genes.genome import Genome
from hmmadapters.models.genes.model import SHIPPED
from hmmadapters.models.genes.prokaryotic import scoring, spacing, training
from hmmadapters.models.genes.prokaryotic.candidates import find_candidates, gc_fractions
from hmmadapters.models.genes.prokaryotic.model import EVIDENCE, ProkaryoticModel
from hmmadapters.models.genes.prokaryotic.prediction import self_trained_genes
from hmmadapters.models.genes.prokaryotic.starts import StartModel
from hmmadapters.models.genes.prokaryotic.training import estimate
from hmmadapters.training.markov import both_strands, conditionals, shortened

_PROJECTS = "usr/share/doc/cct/examples/sample_projects"
# Each annotated genome, and whether its starts are used. The others often disagree with any start model.
ANNOTATED = {
    f"{_PROJECTS}/sample_project_2/reference_genome/Methanobacterium_thermoautotrophicum.gbk.gz": False,
    f"{_PROJECTS}/sample_project_2/comparison_genomes/Methanococcus_maripaludis.gbk.gz": True,
    f"{_PROJECTS}/sample_project_2/comparison_genomes/Methanosarcina_acetivorans.gbk.gz": False,
    f"{_PROJECTS}/sample_project_3/reference_genome/NC_004463.gbk.gz": False,  # Bradyrhizobium japonicum
    "usr/share/cct/lib/scripts/get_cds/test_input/R_denitrificans.gbk": False,
    f"{_PROJECTS}/sample_project_2/comparison_genomes/Thermococcus_kodakaraensis.gbk.gz": True,
    "usr/lib/R/site-library/seqinr/sequences/ct.gbk.gz": True,  # Chlamydia trachomatis
    "usr/share/doc/any2fasta/examples/test.gbk.gz": True,  # Leptospira kirschneri
}
# The finder labels these itself. They widen the tables, and have no say in the weights.
UNANNOTATED = [
    "usr/share/doc/abacas-examples/SS_SC84.dna.gz",  # Streptococcus suis
    "usr/share/doc/kleborate/examples/data/Klebs_Kp1084.fna.xz",
    "usr/share/doc/sibelia/examples/C-Sibelia/Staphylococcus_aureus/NCTC8325.fasta.gz",
    "usr/share/doc/sibelia/examples/Sibelia/Helicobacter_pylori/Helicobacter_pylori.fasta.gz",
]
BASES = 2_500_000  # from each genome, so that none outweighs the others
CONTIG = 12_000  # genomes are cut up, so that the weights of genes at an edge are learnt too
# Annotations have mistakes. These are the log-odds that one is right about a frame, and about a start.
FRAME_TRUST, START_TRUST = 1.5, 2.0
FIRST_WEIGHTS = np.array([-6, 5, 4, 1, 2, 1, 1, 0.2, 0.2, 0.3, 1, 0.5, 0.5, 1])
# The others keep their first weights, since old annotations undervalue short genes and the signals around a start.
FITTED = ("constant", "no start", "no stop", "log length of a fragment", "no stop codon by chance")
FREE = [name in FITTED or name.startswith("coding") for name in EVIDENCE]
GENEROSITY = 2.2  # added to the fitted constant, since they also leave out genes that newer ones have


def as_contigs(annotated):
    records, genes = {}, []
    for name, codes in annotated.records.items():
        own = [gene for gene in annotated.genes if gene.record == name and len(gene.parts) == 1]
        for first in range(0, len(codes), CONTIG):
            if sum(map(len, records.values())) > BASES:
                break
            piece = records[f"{name}:{first}"] = codes[first : first + CONTIG]
            for gene in own:
                left, right = (each - first for each in gene.parts[0])
                left, right = max(left, left % 3), min(right, len(piece) - (len(piece) - right) % 3)
                if left < right:
                    genes.append(gene._replace(record=f"{name}:{first}", parts=((left, right),)))
    return Annotated([Contig(*each) for each in records.items()], genes)


class Example:
    def __init__(self, annotated, has_good_starts=False):
        self.start_trust = START_TRUST * has_good_starts
        self.genome = Genome(annotated.contigs, 11)
        self.candidates = find_candidates(self.genome, 11)
        self.genes = training.annotated_genes(self.genome, annotated, self.candidates)
        self.starts, self.ends = training.annotated_spans(self.genome, annotated)

    def agreement(self, spans: Spans):
        """log P(annotation | the candidate is a gene), less the same if it is not."""
        in_frame, at_start = np.isin(spans.ends, self.ends), np.isin(spans.starts, self.starts)
        return np.where(in_frame, FRAME_TRUST + self.start_trust * (at_start - 1), -FRAME_TRUST)


def general_tables(examples):
    """Log-odds of genes against the same words without frame or strand, regressed on GC content."""
    levels, tables = [], []
    for example in examples:
        gc = gc_fractions(example.genome, example.genes)
        for part in np.array_split(np.argsort(gc), 4):
            genes = example.genes.take(part)
            counts = shortened(example.genome.words.counts(genes.starts + 3, genes.ends - 3), 4)
            tables.append(np.log(conditionals(counts, 20) / conditionals(both_strands(counts.sum(axis=0)), 20)).ravel())
            levels.append([1, gc[part].mean() - 0.5])
    return np.linalg.lstsq(levels, np.array(tables))[0].reshape(2, 3, -1)


def with_tables(prior, examples):
    """What varies between genomes is averaged as odds, so that whatever any of them does stays possible."""
    models = [estimate(each.genome, each.genes, each.candidates, prior) for each in examples]

    def mean_odds(log_odds):
        return np.log(np.exp(log_odds).mean(axis=0))

    starts = StartModel(*(np.mean(each, axis=0) for each in zip(*(model.starts for model in models), strict=True)))
    return prior._replace(
        general=general_tables(examples),
        starts=starts._replace(motifs=mean_odds([model.starts.motifs for model in models])),
        mean_gap=float(np.median([model.mean_gap for model in models])),
        **{name: mean_odds([getattr(model, name) for model in models]) for name in ("codons", "gaps", "lengths")},
    )


def fit_weights(examples, models, steps=8):
    """Maximise P(annotation | DNA) by Newton's method, with the curvature that independent frames would have."""
    evidences = [scoring.gather(scoring.scan_genome(e.genome, m), m) for e, m in zip(examples, models, strict=True)]
    agreements = [example.agreement(evidence.spans) for example, evidence in zip(examples, evidences, strict=True)]
    weights = models[0].weights.copy()
    for _ in range(steps):
        gradient, curvature = -weights, np.eye(len(weights))  # of a unit normal prior
        for model, (_, frames, lattice, features), agreement in zip(models, evidences, agreements, strict=True):
            for sign, extra in (-1, 0), (1, agreement):
                weighted = features * lattice.posteriors(weights @ features + extra, spacing.gaps_of(model.gaps))[0]
                means = np.add.reduceat(weighted, frames.firsts, axis=1)
                gradient = gradient + sign * means.sum(axis=1)
                # Only half the curvature given the annotation is taken off, which keeps the steps safe.
                curvature += (weighted @ features.T - means @ means.T) * (1 if sign < 0 else -0.5)
        weights[FREE] += np.linalg.solve(curvature[FREE][:, FREE], gradient[FREE])
    return weights + GENEROSITY * (np.array(EVIDENCE) == "constant")


def self_labelled(contigs, model):
    found = self_trained_genes(contigs, model, 11, True, no_report)
    return Example(as_contigs(Annotated(contigs, [CodingSequence(g.record, g.strand, g.parts) for g in found])))


def self_trained(genome, model):
    found = scoring.scan_genome(genome, model)
    return training.self_train(found, scoring.call(found, model), model, no_report)


def general_model(examples, unannotated):
    gaps, lengths = np.zeros((3, len(spacing.GAP_LENGTHS))), np.full(len(spacing.LOG_LENGTHS), -3.0)
    gaps[:, spacing.GAP_LENGTHS < -4] = -3
    flat = ProkaryoticModel(11, None, None, None, None, gaps, None, lengths, FIRST_WEIGHTS, FIRST_WEIGHTS)
    model = with_tables(flat, examples)
    model = with_tables(flat, examples + [self_labelled(records, model) for records in unannotated])
    model = model._replace(general_weights=fit_weights(examples, [model] * len(examples)))
    # These weights are for self-trained models, which are surer of their own mistakes than counted ones are.
    own = [self_trained(each.genome, model) for each in examples]
    return model._replace(trained_weights=fit_weights(examples, own))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    examples = [Example(as_contigs(read_annotated(folder / name)), good) for name, good in ANNOTATED.items()]
    model = general_model(examples, [list(read_contigs(folder / name)) for name in UNANNOTATED])
    for row in zip(EVIDENCE, model.general_weights, model.trained_weights, strict=True):
        print("{:28} {:6.2f} {:6.2f}".format(*row))
    save(model, SHIPPED["general"])

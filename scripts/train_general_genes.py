"""Make the shipped general gene model: python scripts/train_general_genes.py GENBANK...

docs/genes.md lists the genomes. Each is cut into contigs, so that the model learns about genes at an edge too.
"""

import sys
from pathlib import Path

import numpy as np

from hmmadapters.engine.periodic import Spans
from hmmadapters.models.genes.annotation import Annotated, read_annotated
from hmmadapters.models.genes.markov import both_strands, conditionals, shortened
from hmmadapters.models.genes.prokaryotic import scoring, spacing, training
from hmmadapters.models.genes.prokaryotic.candidates import find_candidates, gc_fractions
from hmmadapters.models.genes.prokaryotic.estimation import estimate
from hmmadapters.models.genes.prokaryotic.genome import Genome
from hmmadapters.models.genes.prokaryotic.model import ProkaryoticModel
from hmmadapters.models.genes.prokaryotic.starts import StartModel

BASES = 2_500_000  # from each genome, so that none outweighs the others
CONTIG = 12_000
# Annotations have mistakes. These are the log-odds that one is right about a frame, and about a start.
FRAME_TRUST, START_TRUST = 4.0, 3.0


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
    return Annotated(records, genes)


class Example:
    def __init__(self, annotated):
        self.genome = Genome(annotated.records)
        self.candidates = find_candidates(self.genome, 11)
        self.genes = training.annotated_genes(self.genome, annotated, self.candidates)
        self.starts, self.ends = training.annotated_spans(self.genome, annotated)

    def agreement(self, spans: Spans):
        """log P(annotation | the candidate is a gene), less the same if it is not."""
        in_frame, at_start = np.isin(spans.ends, self.ends), np.isin(spans.starts, self.starts)
        return np.where(in_frame, FRAME_TRUST + START_TRUST * (at_start - 1), -FRAME_TRUST)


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


def pooled(models, prior):
    """Log-odds are averaged as odds, so that what any genome does stays possible."""
    starts = StartModel(*(np.mean(each, axis=0) for each in zip(*(model.starts for model in models), strict=True)))
    gaps, lengths = (np.log(np.exp([getattr(m, name) for m in models]).mean(axis=0)) for name in ("gaps", "lengths"))
    motifs = np.log(np.exp([model.starts.motifs for model in models]).mean(axis=0))
    return prior._replace(starts=starts._replace(motifs=motifs), gaps=gaps, lengths=lengths)


def fit_weights(examples, models, weights=None, steps=12):
    """Maximise P(annotation | DNA) by Newton's method, with the curvature that independent frames would have."""
    cases = []
    for example, model in zip(examples, models, strict=True):
        evidence = scoring.gather(scoring.survey(example.genome, model), model)
        cases.append((evidence, spacing.gaps_of(model.gaps), example.agreement(evidence.spans)))
    if weights is None:
        weights = np.zeros(len(evidence.features))
        weights[:2] = -8, 1
    for step in range(steps):
        gradient, curvature, fit = -weights, np.eye(len(weights)), 0.0  # a unit normal prior
        for evidence, gaps, agreement in cases:
            scores = weights @ evidence.features
            free, told = (evidence.lattice.posteriors(scores + each, gaps) for each in (0, agreement))
            gradient = gradient + evidence.features @ (told.probabilities - free.probabilities)
            weighted = evidence.features * free.probabilities
            means = np.add.reduceat(weighted, evidence.frames.firsts, axis=1)
            curvature += weighted @ evidence.features.T - means @ means.T
            fit += told.log_weight - free.log_weight
        weights = weights + np.linalg.solve(curvature, gradient) * (0.5 if step < 3 else 1)
        print(f"step {step}: {fit:.0f}", file=sys.stderr)
    return weights


def general_model(examples):
    gaps, lengths = np.zeros((3, len(spacing.GAP_LENGTHS))), np.full(len(spacing.LOG_LENGTHS), -3.0)
    gaps[:, spacing.GAP_LENGTHS < -4] = -3
    model = ProkaryoticModel(11, general_tables(examples), None, None, gaps, lengths, None, None)
    model = pooled([estimate(each.genome, each.genes, each.candidates, model) for each in examples], model)
    model = model._replace(general_weights=fit_weights(examples, [model] * len(examples)))
    # The other weights are for self-trained models, which are surer of their own mistakes than counted ones are.
    calls = [scoring.call(scoring.survey(each.genome, model), model).spans for each in examples]
    own = [estimate(each.genome, genes, each.candidates, model) for each, genes in zip(examples, calls, strict=True)]
    model = model._replace(trained_weights=fit_weights(examples, own))
    own = [training.self_train(each.genome, model, 11)[0] for each in examples]
    return model._replace(trained_weights=fit_weights(examples, own, model.trained_weights, 5))


if __name__ == "__main__":
    from hmmadapters.models.genes.model_files import GENERAL_PATH, save

    save(general_model([Example(as_contigs(read_annotated(Path(path)))) for path in sys.argv[1:]]), GENERAL_PATH)

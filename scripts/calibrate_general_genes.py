"""Add the network and the calibrations to the general gene model: python scripts/calibrate_general_genes.py FOLDER

FOLDER is as for train_general_genes.py. It prints each genome's stop F1 in contigs, by networks that did not see it.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier
from train_general_genes import ANNOTATED, UNANNOTATED

from hmmadapters.formats.gff3 import CodingSequence
from hmmadapters.models import genes
from hmmadapters.models.genes.assembly import Annotated, read_annotated, read_contigs
from hmmadapters.models.genes.calibration import Network, averaged, fit_logistic, squashed_logits
from hmmadapters.models.genes.genome import Genome
from hmmadapters.models.genes.model import SHIPPED
from hmmadapters.models.genes.prokaryotic.confidence import N_FEATURES, calibration_features, network_features
from hmmadapters.models.genes.prokaryotic.scoring import LEAST_CONSIDERED, THRESHOLD, candidate_frames, scan_genome
from hmmadapters.models.genes.prokaryotic.training import annotated_spans

MYCOBACTERIA = [f"usr/lib/python3/dist-packages/pytransit/genomes/{name}" for name in ("H37Rv", "mc2_155_tamu")]
BASES, FOLDS = 3_000_000, 4  # of each genome


def read_protein_table(stem):
    contigs = list(read_contigs(stem.with_suffix(".fna")))
    rows = [line.split("\t") for line in stem.with_suffix(".prot_table").read_text().splitlines()]
    parts = [(row[3], int(row[1]) - 1, int(row[2])) for row in rows]
    return Annotated(contigs, [CodingSequence(contigs[0].name, s, ((a, b),)) for s, a, b in parts if (b - a) % 3 == 0])


def self_labelled(path):
    found = genes.find_genes(path, table=11, circular=False)
    return Annotated(list(read_contigs(path)), [CodingSequence(g.record, g.strand, g.parts) for g in found])


def in_contigs(annotated, random):
    """Cut into contigs of 400 bases to 15 kb and a few long ones, as often as it takes to make BASES."""
    contigs, pieces, size = [], [], 0
    chances = np.array([len(contig.codes) for contig in annotated.contigs])
    own = {c.name: [g for g in annotated.genes if g.record == c.name and len(g.parts) == 1] for c in annotated.contigs}
    spans = {name: np.array([gene.parts[0] for gene in each]).reshape(-1, 2) for name, each in own.items()}
    while size < BASES:
        whole = annotated.contigs[random.choice(len(chances), p=chances / chances.sum())]
        length = 60_000 if random.random() < 0.005 else int(np.exp(random.uniform(np.log(400), np.log(15_000))))
        first = int(random.integers(max(len(whole.codes) - length, 1)))
        contigs.append(contig := whole.cut(first, first + length)._replace(name=str(len(contigs))))
        size += (length := len(contig.codes))
        for index in np.flatnonzero((spans[whole.name][:, 0] < first + length) & (spans[whole.name][:, 1] > first)):
            left, right = spans[whole.name][index] - first
            left, right = max(left, left % 3), min(right, length - (length - right) % 3)
            if right - left >= 90:
                pieces.append(own[whole.name][index]._replace(record=contig.name, parts=((left, right),)))
    return Annotated(contigs, pieces)


def judged(annotated, model, least):
    """The candidate_frames, and whether each has an annotated gene's stop, and its start."""
    genome = Genome([contig._replace(circular=False) for contig in annotated.contigs], 11)
    found, (starts, ends) = (
        candidate_frames(scan_genome(genome, model), model, least),
        annotated_spans(genome, annotated),
    )
    return genome, found, np.isin(found.calls.spans.ends, ends), np.isin(found.calls.spans.starts, starts)


def fit_network(examples, seed):
    inputs, right = (np.hstack(each) for each in zip(*examples, strict=True))
    squashed = np.arcsinh(inputs.T)
    mean, scale = squashed.mean(axis=0), np.maximum(squashed.std(axis=0), 0.3)
    fitted = MLPClassifier((32,), alpha=0.1, batch_size=256, learning_rate_init=2e-3, max_iter=12, random_state=seed)
    fitted.fit((squashed - mean) / scale, right)
    (hidden, output), (biases, constant) = fitted.coefs_, fitted.intercepts_
    return Network(hidden.T / scale, biases - (mean / scale) @ hidden, np.append(output, [0, constant[0]]))


def fit_calibrations(annotated, general):
    """Starts are judged only by annotations that agree with nearly all the surest ones; old ones often do not."""
    signs, right, shares, right_starts = [], [], [], []
    for each in annotated:
        own = genes.find_genes({c.name: np.minimum(c.codes, 3) for c in each.contigs}, table=11, prokaryote=True).model
        _, (calls, scores, _), at_stop, at_start = judged(each, own, THRESHOLD)
        signs.append(calibration_features(calls.spans, calls.posteriors, scores))
        right.append(at_stop)
        share, kept = calls.exact_posteriors / calls.posteriors, at_stop & calls.spans.opened
        if at_start[kept & (share > 0.99)].mean() > 0.95:
            shares.append(share[kept])
            right_starts.append(at_start[kept])
    print(f"{len(shares)} annotations have good starts")
    return general._replace(
        calibration=fit_logistic(np.hstack(signs), np.hstack(right), np.eye(N_FEATURES + 1)[1]),
        start_calibration=fit_logistic(squashed_logits(np.hstack(shares))[None], np.hstack(right_starts), np.eye(2)[1]),
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, general, random = Path(sys.argv[1]), genes.general(), np.random.default_rng(0)
    annotated = [read_annotated(folder / name) for name in ANNOTATED]
    annotated += [read_protein_table(folder / name) for name in MYCOBACTERIA]
    examples, sizes = [], []
    for each in annotated + [self_labelled(folder / name) for name in UNANNOTATED]:
        genome, found, right, _ = judged(cut := in_contigs(each, random), general, LEAST_CONSIDERED)
        examples.append((network_features(genome, found.calls.spans, found.calls.posteriors, *found[1:]), right))
        sizes.append(len(cut.genes))
    networks = [fit_network([e for i, e in enumerate(examples) if i % FOLDS != fold], fold) for fold in range(FOLDS)]
    for index, (name, (inputs, right)) in enumerate(
        zip([*ANNOTATED, *MYCOBACTERIA, *UNANNOTATED], examples, strict=True)
    ):
        calls = inputs[0] > 0, networks[index % FOLDS].scores(inputs) > 0
        before, after = (2 * (each & right).sum() / (each.sum() + sizes[index]) for each in calls)
        print(f"{Path(name).name:48} parse {before:.4f}  network {after:.4f}", flush=True)
    model = fit_calibrations(annotated, general)
    print(model.calibration.round(2), model.start_calibration.round(2))
    genes.save(model._replace(network=averaged(networks)), SHIPPED["general"])

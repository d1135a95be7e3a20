"""The gene finder beside pyrodigal, on five annotated genomes: whole, and cut into contigs.

Each trains itself and then predicts, on one thread and in this process. pyrodigal is told the translation table.
Usage: python benchmarks/genes.py [REPEATS]
       python benchmarks/genes.py metagenome    shuffled contigs of 500 bases to 10 kb, beside pyrodigal's meta mode
"""

import os
import sys
import time
import warnings
from bisect import bisect
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyrodigal

from hmmadapters.models import genes
from hmmadapters.models.genes.assembly import read_annotated
from hmmadapters.models.genes.genetic_codes import as_letters

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data") / "bacteria"
CONTIG, SHORTEST = 2000, 90


def ours(records, table):
    found = genes.find_genes(records, threads=1)
    assert found.model.table == table
    return {(gene.record, gene.strand, gene.start, gene.end) for gene in found}


def theirs(records, table):
    finder = pyrodigal.GeneFinder()
    finder.train(*records.values(), translation_table=table)
    return {
        (name, "+-"[gene.strand < 0], gene.begin - 1, gene.end)
        for name, letters in records.items()
        for gene in finder.find_genes(letters)
    }


def f1(found, truth):
    return 2 * len(found & truth) / (len(found) + len(truth))


def stops(found):
    return {(record, strand, end if strand == "+" else start) for record, strand, start, end in found}


def fragmented(records, truth, sizes):
    """Contigs of the sizes that `sizes()` gives, and the pieces of genes that keep 90 bases or more of whole codons."""
    contigs, pieces = {}, set()
    for name, dna in records.items():
        cuts = [0]
        while cuts[-1] < len(dna):
            cuts.append(min(cuts[-1] + sizes(), len(dna)))
        contigs |= {f"{name}:{first}": dna[first:last] for first, last in pairwise(cuts)}
        for _, strand, start, end in (gene for gene in truth if gene[0] == name):
            for at, last in pairwise(cuts[bisect(cuts, start) - 1 : bisect(cuts, end) + 1]):
                left, right = max(start - at, (start - at) % 3), min(end - at, last - at - (last - end) % 3)
                if right - left >= SHORTEST:
                    pieces.add((f"{name}:{at}", strand, left, right))
    return contigs, pieces


def genomes():
    for path in sorted(DATA.glob("*.fna.gz")):
        annotated = read_annotated(path, str(path).replace(".fna", ".gff3"))
        records = {name: as_letters(codes) for name, codes in annotated.records.items()}
        truth = {(gene.record, gene.strand, *gene.parts[0]) for gene in annotated.genes}
        genes.find_genes(next(iter(records.values()))[:200_000])  # loads the kernels
        yield " ".join(path.name.split(".")[0].split("_")[:2]), records, truth, annotated.table


def outcomes(found, truth):
    """For each call: its posterior and whether its stop is right, then the same for both ends."""
    keys, true_stops = [(gene.record, gene.strand, gene.start, gene.end) for gene in found], stops(truth)
    return [
        (g.posterior, stops([k]) <= true_stops, g.exact_posterior, k in truth) for g, k in zip(found, keys, strict=True)
    ]


def print_calibration(title, posteriors, right):
    """In each tenth of the range that has 100 calls: the mean posterior, and the share that is right."""
    tenths = np.minimum(10 * posteriors, 9).astype(int)
    bins = [tenths == tenth for tenth in range(10) if (tenths == tenth).sum() >= 100]
    print(f"{title:24}", *(f" {posteriors[each].mean():.2f}:{right[each].mean():.2f}" for each in bins))


def print_calibrations(rows):
    print_calibration("stop", *np.concatenate(list(rows.values())).T[:2])
    print_calibration("exact, not Caulobacter", *np.concatenate([r for n, r in rows.items() if "caulo" not in n]).T[2:])


def metagenome():
    """pyrodigal's calls of under 90 bases are not counted against it."""
    random, rows, finder = np.random.default_rng(0), {}, pyrodigal.GeneFinder(meta=True)
    print(f"{'':30} {'stop F1':>13} {'CPU seconds':>12}   (ours, then pyrodigal's)")
    for name, records, truth, _ in genomes():
        contigs, truth = fragmented(records, truth, lambda: int(np.exp(random.uniform(np.log(500), np.log(10_000)))))
        contigs = {key: contigs[key] for key in random.permutation(list(contigs)).tolist()}
        began = time.process_time()
        found = genes.find_genes(contigs, "general", threads=1)
        middle = time.process_time()
        calls = [(key, gene) for key, letters in contigs.items() for gene in finder.find_genes(letters)]
        seconds = middle - began, time.process_time() - middle
        peer = {(key, "+-"[g.strand < 0], g.begin - 1, g.end) for key, g in calls if g.end - g.begin >= SHORTEST - 1}
        own, rows[name] = {(g.record, g.strand, g.start, g.end) for g in found}, outcomes(found, truth)
        scores = (f1(stops(each), stops(truth)) for each in (own, peer))
        print("{:30} {:.4f} {:.4f}  {:5.2f} {:5.2f}  {:.1f}x".format(name, *scores, *seconds, seconds[1] / seconds[0]))
    print_calibrations(rows)


def compare(records, truth, table, repeats):
    found, seconds = {}, {ours: [], theirs: []}
    for finder in [ours, theirs] * repeats:
        began = time.process_time()
        found[finder] = finder(records, table)
        seconds[finder].append(time.process_time() - began)
    assert f1(*map(stops, found.values())) > 0.9, "the two finders disagree"
    accuracy = [f1(view(each), view(truth)) for view in (stops, set) for each in found.values()]
    return [*accuracy, min(seconds[ours]), min(seconds[theirs])]


def main(repeats=2):
    tables = {"Whole": {}, f"In contigs of {CONTIG:,} bases": {}}
    calls = {}
    for name, records, truth, table in genomes():
        for rows, case in zip(
            tables.values(), [(records, truth), fragmented(records, truth, lambda: CONTIG)], strict=True
        ):
            rows[name] = compare(*case, table, repeats)
        calls[name] = outcomes(genes.find_genes(records), truth)
    print_calibrations(calls)
    for title, rows in tables.items():
        exact = np.mean([row[2:4] for name, row in rows.items() if "caulobacter" not in name], axis=0)
        rows["mean"] = np.mean(list(rows.values()), axis=0)
        print(f"\n{title:30} {'stop F1':>13} {'exact F1':>14} {'CPU seconds':>12}   (ours, then pyrodigal's)")
        for name, row in rows.items():
            print("{:30} {:.4f} {:.4f}  {:.4f} {:.4f}  {:5.2f} {:5.2f}  {:.1f}x".format(name, *row, row[5] / row[4]))
        print("{:45} {:.4f} {:.4f}".format("mean without caulobacter", *exact))


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # about the tables of short contigs
    if sys.argv[1:] == ["metagenome"]:
        metagenome()
    else:
        main(*map(int, sys.argv[1:]))

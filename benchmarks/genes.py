"""The gene finder beside pyrodigal, on five annotated genomes: whole, and cut into contigs.

Each trains itself and then predicts, on one thread and in this process. pyrodigal is told the translation table.
Usage: python benchmarks/genes.py [REPEATS]
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pyrodigal

from hmmadapters.models import genes
from hmmadapters.models.genes.annotation import read_annotated
from hmmadapters.models.genes.genetic_codes import as_letters

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data") / "bacteria"
CONTIG = 2000


def ours(records, table):
    found = genes.find_genes(records)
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


def fragmented(records, truth):
    """The contigs, and the pieces of genes that keep 90 bases or more of whole codons."""
    contigs = {(n, at): dna[at : at + CONTIG] for n, dna in records.items() for at in range(0, len(dna), CONTIG)}
    pieces = set()
    for name, strand, start, end in truth:
        for at in range(start // CONTIG * CONTIG, end, CONTIG):
            size = len(contigs[name, at])
            left, right = max(start - at, (start - at) % 3), min(end - at, size - (size + at - end) % 3)
            if right - left >= 90:
                pieces.add((f"{name}:{at}", strand, left, right))
    return {f"{name}:{at}": dna for (name, at), dna in contigs.items()}, pieces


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
    for path in sorted(DATA.glob("*.fna.gz")):
        annotated = read_annotated(path, str(path).replace(".fna", ".gff3"))
        records = {name: as_letters(codes) for name, codes in annotated.records.items()}
        truth = {(gene.record, gene.strand, *gene.parts[0]) for gene in annotated.genes}
        genes.find_genes(next(iter(records.values()))[:200_000])  # loads the kernels
        for rows, case in zip(tables.values(), [(records, truth), fragmented(records, truth)], strict=True):
            rows[" ".join(path.name.split(".")[0].split("_")[:2])] = compare(*case, annotated.table, repeats)
    for title, rows in tables.items():
        exact = np.mean([row[2:4] for name, row in rows.items() if "caulobacter" not in name], axis=0)
        rows["mean"] = np.mean(list(rows.values()), axis=0)
        print(f"\n{title:30} {'stop F1':>13} {'exact F1':>14} {'CPU seconds':>12}   (ours, then pyrodigal's)")
        for name, row in rows.items():
            print("{:30} {:.4f} {:.4f}  {:.4f} {:.4f}  {:5.2f} {:5.2f}  {:.1f}x".format(name, *row, row[5] / row[4]))
        print("{:45} {:.4f} {:.4f}".format("mean without caulobacter", *exact))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""The finder of spliced genes beside SNAP, both trained on fly_train, on one thread.

Usage: python benchmarks/spliced_genes.py                   scores fly_test, and times both
       python benchmarks/spliced_genes.py cross-validate    scores held-out loci of fly_train, and never reads fly_test
SNAP is Debian's package `snap`.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict, namedtuple
from pathlib import Path

import numpy as np

from hmmadapters.formats.fasta import fasta_lines
from hmmadapters.formats.gff3 import parse_gff3
from hmmadapters.models import genes
from hmmadapters.models.genes.annotation import read_annotated
from hmmadapters.models.genes.genetic_codes import as_letters

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data") / "eukaryote"
FOLDS, FEW = 4, 100
Annotated = namedtuple("Annotated", "records genes")


def read(name):
    found = read_annotated(DATA / f"{name}.fa.gz", DATA / f"{name}.gff3.gz")
    return Annotated(found.records, found.genes)


def subset(annotated, some):
    return Annotated({gene.record: annotated.records[gene.record] for gene in some}, some)


def joined(annotated):
    """All loci as one chromosome."""
    offsets = dict(zip(annotated.records, np.cumsum([0, *map(len, annotated.records.values())]), strict=False))
    moved = [
        gene._replace(record="all", parts=tuple(map(tuple, np.add(gene.parts, offsets[gene.record]).tolist())))
        for gene in annotated.genes
    ]
    return Annotated({"all": np.concatenate(list(annotated.records.values()))}, moved)


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def write_fasta(records, path):
    Path(path).write_text(
        "".join(line for name, codes in records.items() for line in fasta_lines(name, as_letters(codes)))
    )


def train_both(annotated):
    """Into model.json and snap.hmm. SNAP's steps are those of its README."""
    genes.save(genes.train(*annotated), "model.json")
    write_fasta(annotated.records, "train.fa")
    rows = {name: [f">{name}"] for name in annotated.records}
    for number, gene in enumerate(annotated.genes):
        step = 1 if gene.strand == "+" else -1
        labels = ["Esngl"] if len(gene.parts) == 1 else ["Einit", *["Exon"] * (len(gene.parts) - 2), "Eterm"]
        for label, (start, end) in zip(labels, gene.parts[::step], strict=True):
            rows[gene.record].append("{}\t{}\t{}\tg{}".format(label, *(start + 1, end)[::step], number))
    Path("train.zff").write_text("".join(f"{row}\n" for each in rows.values() for row in each))
    run("fathom", "train.zff", "train.fa", "-categorize", "1000")
    run("fathom", "uni.ann", "uni.dna", "-export", "1000", "-plus")
    run("forge", "export.ann", "export.dna")
    Path("snap.hmm").write_text(run("hmm-assembler.pl", "trained", "."))


def keys(found):
    return {(gene.record, gene.strand, gene.parts) for gene in found}


def function():
    return keys(genes.find_genes(Path("test.fa"), "model.json"))


def command():
    return keys(
        parse_gff3(run(sys.executable, "-m", "hmmadapters", "genes", "test.fa", "--model", "model.json").splitlines())
    )


def snap():
    parts = defaultdict(list)
    for line in run("snap-hmm", "-gff", "-quiet", "snap.hmm", "test.fa").splitlines():
        record, _, _, start, end, _, strand, _, name = line.split("\t")
        parts[record, strand, name].append((int(start) - 1, int(end)))
    return {(record, strand, tuple(sorted(each))) for (record, strand, _), each in parts.items()}


def exons(found):
    return {(record, strand, part) for record, strand, parts in found for part in parts}


def accuracy(found, truth):
    """Sensitivity, specificity and F1, of exons and of genes."""
    pairs = (exons(found), exons(truth)), (found, truth)
    return [[len(a & b) / size for size in (len(b), len(a), (len(a) + len(b)) / 2)] for a, b in pairs]


def score(title, splits):
    """Each split is a training set and some test sets by name. Figures are means over the splits."""
    figures = defaultdict(list)
    for training, tests in splits:
        train_both(training)
        for name, test in tests.items():
            write_fasta(test.records, "test.fa")
            for tool, finder in ("ours", function), ("SNAP", snap):
                figures[f"{title}, {name}", tool].append(accuracy(finder(), keys(test.genes)))
    for (name, tool), each in figures.items():
        print(
            f"{name:34} {tool}", *("  {:.3f} {:.3f} {:.3f}".format(*row) for row in np.mean(each, axis=0)), flush=True
        )


def cpu_seconds():
    return time.process_time() + sum(os.times()[2:4])


def timings(name, records, repeats):
    write_fasta(records, "test.fa")
    found, seconds = {}, defaultdict(list)
    for finder in [function, command, snap] * repeats:
        began = cpu_seconds()
        found[finder] = finder()
        seconds[finder].append(cpu_seconds() - began)
    assert found[function] == found[command]
    assert accuracy(found[function], found[snap])[0][2] > 0.6, "the two finders disagree"
    ours, whole, theirs = map(min, seconds.values())
    size = sum(map(len, records.values())) / 1e6
    print(
        f"{name:18} {size:4.1f} Mb  {theirs:5.2f}", *(f" {each:5.2f} {theirs / each:4.1f}x" for each in (ours, whole))
    )


def main(mode=None):
    fly = read("fly_train")
    shuffled = [fly.genes[index] for index in np.random.default_rng(1).permutation(len(fly.genes))]
    print(f"{'training genes, test':39}   exon Sn, Sp, F1     gene Sn, Sp, F1")
    if mode == "cross-validate":
        folds = [shuffled[first::FOLDS] for first in range(FOLDS)]
        for size in len(shuffled) - len(folds[0]), FEW:
            rests = ([gene for fold in folds[k + 1 :] + folds[:k] for gene in fold][:size] for k in range(FOLDS))
            tests = ({"loci": subset(fly, fold), "joined": joined(subset(fly, fold))} for fold in folds)
            score(size, zip((subset(fly, rest) for rest in rests), tests, strict=True))
        return
    test = read("fly_test")
    fews = (subset(fly, shuffled[k * FEW : (k + 1) * FEW]) for k in range(FOLDS))
    score(f"{FEW} (mean of {FOLDS} sets)", [(few, {"fly_test": test}) for few in fews])
    score(len(fly.genes), [(fly, {"fly_test": test})])
    print(f"\n{'CPU seconds':26}  SNAP   function     command")
    timings("fly_test", test.records, 3)
    timings("all loci, joined", joined(Annotated(fly.records | test.records, [])).records, 2)


if __name__ == "__main__":
    if not shutil.which("snap-hmm") or not DATA.exists():
        sys.exit(f"skipped: this needs Debian's snap, and {DATA} (set HMMADAPTERS_DATA)")
    DATA = DATA.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(*sys.argv[1:])

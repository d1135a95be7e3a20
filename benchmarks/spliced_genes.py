"""The finder of spliced genes on the test regions of the reference data, on one thread.

Usage: python benchmarks/spliced_genes.py                the shipped models: accuracy, calibration and hints
       python benchmarks/spliced_genes.py self-training  trained on DNA alone
       python benchmarks/spliced_genes.py speed          beside AUGUSTUS (Debian's package `augustus`)
       python benchmarks/spliced_genes.py chromosome     the command's time and memory on 250 Mb
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
from genes import print_calibration

from hmmadapters.formats.bed import read_bed
from hmmadapters.formats.gff3 import read_gff3
from hmmadapters.formats.records import read_records
from hmmadapters.models import genes

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data").resolve()
SETS = {"human": "human/chr20_test", "arabidopsis": "genomes/arabidopsis_test", "fly": "genomes/fly_test"}


def dna_of(stem, masked=True):
    (record,) = read_records(DATA / f"{stem.replace('human/chrX', 'cpg/human')}.fa.gz")
    letters, repeats = bytearray(record.letters), DATA / f"{stem}.repeats.bed.gz"
    for _, start, end, _ in read_bed(repeats) if masked and repeats.exists() else ():
        letters[start:end] = letters[start:end].lower()
    return {record.name: letters.decode()}


def score(title, found, stem):
    """Accuracy is by the data's own scorer."""
    with tempfile.TemporaryDirectory() as folder:
        found.write_gff3(path := Path(folder, "genes.gff3"))
        command = [sys.executable, DATA / "score_genes.py", DATA / f"{stem}.gff3.gz", path]
        print(f"{title:24}", subprocess.run(command, check=True, capture_output=True, text=True).stdout, end="")
    truth = {(gene.strand, gene.parts) for gene in read_gff3(DATA / f"{stem}.gff3.gz")}
    exons = {(strand, part) for strand, parts in truth for part in parts}
    rows = [(posterior, (gene.strand, part) in exons) for gene in found for part, posterior in gene.scored_parts()]
    print_calibration("  exons", *np.array(rows).T)
    print_calibration("  genes", *np.array([(g.exact_posterior, (g.strand, g.parts) in truth) for g in found]).T)


def simulated_hints(stem, dna):
    """Half the annotated introns, and a tenth as many GT-AG pairs that lie within genes but are not annotated."""
    ((name, letters),), random = dna.items(), np.random.default_rng(0)
    transcripts, letters = read_gff3(DATA / f"{stem}.gff3.gz"), letters.upper()
    introns = sorted({(name, a, b, gene.strand) for gene in transcripts for (_, a), (b, _) in pairwise(gene.parts)})
    true, false = [introns[index] for index in random.permutation(len(introns))[: len(introns) // 2]], []
    while len(false) < len(true) // 10:
        _, start, end, strand = introns[random.integers(len(introns))]
        head, tail = ("GT", "AG") if strand == "+" else ("CT", "AC")
        start = letters.index(head, start + random.integers(-300, 300))
        if (
            hint := (name, start, letters.index(tail, max(end + random.integers(-300, 300), start + 60)) + 2, strand)
        ) not in introns:
            false.append(hint)
    return true, false


def accuracy():
    for species, stem in [*SETS.items(), ("human", "human/chrX_test")]:
        score(stem.split("/")[1], genes.find_genes(dna_of(stem), species), stem)
    dna = dna_of(stem := SETS["human"])
    score("not masked", genes.find_genes(dna_of(stem, masked=False), "human"), stem)
    true, false = simulated_hints(stem, dna)
    score("with hints", genes.find_genes(dna, "human", hints=true + false), stem)
    score("false hints alone", genes.find_genes(dna, "human", hints=false), stem)


def self_training():
    """The training region of Arabidopsis lends its DNA, and no genes."""
    for species, more in ("arabidopsis", dna_of("genomes/arabidopsis_train")), ("fly", {}):
        began, dna = time.process_time(), dna_of(SETS[species])
        model = genes.find_genes(dna | more, eukaryote=True, threads=1).model
        print(f"{sum(map(len, (dna | more).values())) / 1e6:.0f} Mb in {time.process_time() - began:.0f} CPU seconds")
        score(species, genes.find_genes(dna, model), SETS[species])


def child_seconds(command):
    before = sum(os.times()[2:4])
    subprocess.run(command, check=True, capture_output=True)
    return sum(os.times()[2:4]) - before


def speed():
    """AUGUSTUS is timed on the first 500 kb, less its time on 1 kb."""
    if not shutil.which("augustus"):
        sys.exit("skipped: this needs Debian's augustus")
    print("CPU seconds a Mb   AUGUSTUS  find_genes     command")
    for species, stem in SETS.items():
        (letters,) = dna_of(stem).values()
        for name, size in ("all", None), ("some", 500_000), ("none", 1000):
            Path(f"{name}.fa").write_text(f">dna\n{letters[:size]}\n")
        options = [f"--species={species}", f"--softmasking={int(species == 'human')}", "--UTR=off", "--sample=0"]
        some, none = (
            child_seconds(["augustus", *options, "--alternatives-from-sampling=false", f"{name}.fa"])
            for name in ("some", "none")
        )
        genes.find_genes(letters[:50_000], species)  # loads the kernels
        began = time.process_time()
        genes.find_genes(Path("all.fa"), species, threads=1)
        function = time.process_time() - began
        command = child_seconds(
            [sys.executable, "-m", "hmmadapters", "genes", "all.fa", "--model", species, "--threads", "1"]
        )
        theirs, rates = 2 * (some - none), (each * 1e6 / len(letters) for each in (function, command))
        print(f"{species:18} {theirs:8.1f}", *(f" {each:5.2f} {theirs / each:3.0f}x " for each in rates))


def chromosome():
    (letters,) = dna_of("human/chr20_train").values()
    with Path("long.fa").open("w") as file:
        file.write(">long\n")
        for _ in range(6):
            file.writelines(letters[first : first + 60] + "\n" for first in range(0, len(letters), 60))
    seconds = child_seconds(
        [sys.executable, "-m", "hmmadapters", "genes", "long.fa", "--model", "human", "-o", "long.gff3"]
    )
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(f"{6 * len(letters) / 1e6:.0f} Mb: {seconds:.0f} CPU seconds, {peak:.2f} GiB")


if __name__ == "__main__":
    if not DATA.exists():
        sys.exit(f"skipped: this needs {DATA} (set HMMADAPTERS_DATA)")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        jobs = {"self-training": self_training, "speed": speed, "chromosome": chromosome}
        (jobs[sys.argv[1]] if sys.argv[1:] else accuracy)()

"""CPU seconds of whole commands, with kernels cached: on a tiny input, a usual one, and ten times that.

Inputs are the reference data, cut or repeated, or else are sampled. The largest are timed only with --large.
Usage: python benchmarks/commands.py [--large] [WORD ...]
"""

import gzip
import os
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from cpg_command import DATA as CPG_DATA
from cpg_command import run

import hmmadapters as ha
from hmmadapters.formats.records import read_records

DATA = CPG_DATA.parent.resolve()
MODEL = ha.ModelSpec(
    [1, 0], [[0.99, 0.01], [0.02, 0.98]], [[0.3, 0.2, 0.2, 0.3], [0.2, 0.3, 0.3, 0.2]], alphabet=ha.DNA
)


@cache
def letters(name: str) -> list[bytes]:
    return [each.replace(b"N", b"") if ".faa" not in name else each for _, each, _, _ in read_records(DATA / name)]


def fasta(sequences: list[bytes]) -> bytes:
    return b"".join(b">s%d\n%s\n" % each for each in enumerate(sequences))


def dna(name: str, record_length: int) -> Callable[[int], bytes]:
    def make(size: int) -> bytes:
        text = np.resize(np.frombuffer(b"".join(letters(name)), np.uint8), size).tobytes()
        return fasta([text[at : at + record_length] for at in range(0, size, record_length)])

    return make


def proteins(name: str) -> Callable[[int], bytes]:
    return lambda size: fasta(list(islice(cycle(letters(name)), size)))


def marks(size: int) -> bytes:
    lines = gzip.decompress((DATA / "chromatin/GM12878_chr11_binary.txt.gz").read_bytes()).splitlines()
    return b"\n".join([*lines[:2], *islice(cycle(lines[2:]), size)])


def heterozygosity(size: int) -> bytes:
    rng = np.random.default_rng(0)
    depths = np.repeat(rng.exponential(size=size // 50), 50)
    return fasta([np.where(rng.random(size) < -np.expm1(-0.08 * depths), b"K", b"T").tobytes()])


def readings(size: int) -> bytes:
    rng = np.random.default_rng(0)
    values = rng.normal(np.repeat(3 * rng.integers(3, size=size // 20), 20))
    return b"value\n" + b"".join(b"%.3f\n" % value for value in values)


HUMAN, READS = dna("cpg/human_train.fa.gz", 10**9), dna("cpg/human_train.fa.gz", 100)
PROTEOME, HOMOLOGS = proteins("profiles/escherichia_coli_k12.faa.gz"), proteins("profiles/balifam_homologs.faa.gz")
JOBS = [  # the command, the maker of its input, the unit, and the tiny and usual sizes
    ("cpg IN", HUMAN, "bases", 10_000, 10_000_000),
    ("genes IN", dna("bacteria/escherichia_coli_k12.fna.gz", 10**6), "bases", 10_000, 4_000_000),
    (
        "genes IN --model general",
        dna("bacteria/escherichia_coli_k12.fna.gz", 2000),
        "bases in 2,000s",
        10_000,
        4_000_000,
    ),
    ("genes IN --model human", HUMAN, "bases", 10_000, 5_000_000),
    ("motif scan MOTIFS IN", HUMAN, "bases", 10_000, 10_000_000),
    ("motif call MOTIFS IN", HUMAN, "bases", 10_000, 1_000_000),
    ("motif discover IN --width 10", READS, "bases in 100s", 1_000, 20_000),
    ("profile search PROFILE IN", PROTEOME, "proteins", 5, 20_000),
    ("profile scan PROFILE IN", PROTEOME, "proteins", 5, 20_000),
    ("profile msa IN", HOMOLOGS, "proteins", 5, 100),
    ("profile align PROFILE IN", HOMOLOGS, "proteins", 5, 200),
    ("pair IN --format tsv", HOMOLOGS, "proteins, all pairs", 2, 50),
    ("membrane IN", PROTEOME, "proteins", 5, 4_000),
    ("chromatin IN --states 10", marks, "bins", 10_000, 672_000),
    ("psmc IN", heterozygosity, "bins", 10_000, 1_000_000),
    ("psmc IN -d -N 1", heterozygosity, "bins", 10_000, 1_000_000),
    ("train IN --states 3", readings, "rows", 300, 100_000),
    ("decode model.json IN", HUMAN, "bases", 10_000, 10_000_000),
    ("decode model.json IN", READS, "bases in 100s", 1_000, 1_000_000),
    ("train model.json IN --iterations 10", HUMAN, "bases", 10_000, 10_000_000),
    ("sample model.json --length SIZE", lambda _: b"", "bases", 100, 10_000_000),
]


def main() -> None:
    words = {"MOTIFS": DATA / "motifs/jaspar2024.jaspar", "PROFILE": DATA / "profiles/Pkinase.hmm"}
    is_large, chosen = "--large" in sys.argv, set(sys.argv[1:]) - {"--large"}
    print("| Command | Usual input | Tiny | Usual |" + " Ten times that |" * is_large + "\n|" + "---|" * (4 + is_large))
    ha.save(MODEL, "model.json")
    for command, make, unit, tiny, usual in JOBS:
        if chosen and not chosen & set(command.split()):
            continue
        costs = []
        for size, repeats in ((tiny, 2), (usual, 2), (10 * usual, 1))[: 2 + is_large]:  # a first run may compile
            Path("IN").write_bytes(make(size))
            arguments = [{**words, "SIZE": size}.get(word, word) for word in command.split()]
            costs.append(min(run(sys.executable, "-m", "hmmadapters", *arguments) for _ in range(repeats)))
        name = " ".join(word for word in command.split() if word not in ("IN", "model.json", *words))
        seconds = " | ".join(f"{cost.cpu_seconds:.1f}" for cost in costs)
        print(f"| `{name}` | {usual:,} {unit} | {seconds} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()

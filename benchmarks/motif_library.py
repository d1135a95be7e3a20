"""Whole commands on one thread: a library on promoters beside MOODS, and variants against one motif.

MOTIFS is a library such as JASPAR's vertebrates. The promoters are 1,000 stretches of 500 bases of human DNA. MOODS is
timed as its own command, and as the least script that finds the thresholds and the hits and writes nothing.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import hmmadapters as ha
from hmmadapters.formats.records import read_encoded
from hmmadapters.models import motifs

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data")
GENOME, PROGRAMS = DATA / "cpg" / "human_test.fa.gz", Path(sys.executable).parent
MOODS_SCRIPT = """
import sys, MOODS.parsers, MOODS.scan, MOODS.tools
flat = [0.25] * 4
matrices = [MOODS.parsers.pfm_to_log_odds(name, flat, 1, 2) for name in sys.argv[1:]]
limits = [MOODS.tools.threshold_from_p(matrix, flat, 1e-4) for matrix in matrices]
scanner = MOODS.scan.Scanner(7)
scanner.set_motifs(matrices + list(map(MOODS.tools.reverse_complement, matrices)), flat, limits * 2)
print(sum(len(hits) for text in open("promoters.fa").read().split()[1::2] for hits in scanner.scan(text)))
"""


def write_inputs(library: list[motifs.Motif], folder: Path) -> None:
    ((name, genome),), random = read_encoded(GENOME), np.random.default_rng(0)
    rows = genome[: len(genome) // 500 * 500].reshape(-1, 500)
    records = [
        f">p{n}\n{ha.DNA.decode(row)}\n" for n, row in enumerate(random.permutation(rows[(rows < 4).all(1)])[:1000])
    ]
    (folder / "promoters.fa").write_text("".join(records))
    (folder / "one.fa").write_text(records[0])
    for motif in library:
        np.savetxt(folder / f"{motif.name}.pfm", np.transpose(motif.counts), "%.10g")
    lines = ["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"]
    for n, at in enumerate(np.sort(random.choice(np.flatnonzero(genome[:-3] < 4), 100_000, replace=False))):
        ref, other = ha.DNA.decode(genome[at : at + 3]), "CGTA"[genome[at]]
        ref, alt = {0: (ref, ref[0]), 1: (ref[0], f"{other},{ref[0]}TG")}.get(n % 20, (ref[0], other))
        lines.append(f"{name}\t{at + 1}\t.\t{ref}\t{alt}\t.\t.\t.\n")
    (folder / "variants.vcf").write_text("".join(lines))


def timed(job: str, command: list, folder: Path, repeats: int = 3) -> None:
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        seconds.append(time.perf_counter() - began)
    print(f"{job:50}{min(seconds):6.2f} s", flush=True)


def compare_hits(library: list[motifs.Motif], folder: Path) -> None:
    """Where no word reaches the p-value, MOODS gives the best word all the same."""
    reachable = {motif.name for motif in library if motif.threshold(1e-4) < np.inf}
    ours = {(row[0], row[3], row[1], row[5]) for row in map(str.split, (folder / "ours.bed").read_text().splitlines())}
    rows = (line.split(",") for line in (folder / "moods.csv").read_text().splitlines())
    theirs = {(row[0], row[1].removesuffix(".pfm"), row[2], row[3]) for row in rows}
    beyond = {hit for hit in theirs if hit[1] not in reachable}
    print(f"{len(ours & theirs):,} hits in common")
    print(f"{len(ours - theirs):,} are ours alone, and {len(theirs - ours - beyond):,} are MOODS's alone")
    by_name = {motif.name: motif for motif in library}
    differences = sorted((ours ^ theirs) - beyond)
    texts = (folder / "promoters.fa").read_text().split()[1::2]
    p_values = [
        by_name[name].p_value(by_name[name].score_at(texts[int(record[1:])], [int(start)], strand)[0])
        for record, name, start, strand in differences
    ]
    print(f"their p-values are from {min(p_values, default=0):.3g} to {max(p_values, default=0):.3g}")
    print(f"MOODS has {len(beyond):,} more, of {len(library) - len(reachable)} motifs that cannot reach the p-value")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motifs", metavar="MOTIFS", type=Path)
    path = parser.parse_args().motifs.resolve()
    library, ours = motifs.read(path), [PROGRAMS / "hmmadapters", "motif"]
    matrices, scan = [f"{motif.name}.pfm" for motif in library], [*ours, "scan", "--threads", "1", path]
    with tempfile.TemporaryDirectory() as name:
        write_inputs(library, folder := Path(name))
        timed(f"{len(library)} motifs, 1,000 promoters, BED", [*scan, "promoters.fa", "-o", "ours.bed"], folder)
        timed("the same, with p-values and q-values", [*scan, "promoters.fa", "-o", "ours.tsv"], folder)
        timed("one promoter", [*scan, "one.fa"], folder)
        options = ["-s", "promoters.fa", "-p", "1e-4", "--batch", "--ps", "1", "--log-base", "2", "-o", "moods.csv"]
        timed("moods-dna.py", [sys.executable, PROGRAMS / "moods-dna.py", "-m", *matrices, *options], folder, 2)
        timed("MOODS, without output", [sys.executable, "-c", MOODS_SCRIPT, *matrices], folder, 2)
        compare_hits(library, folder)
        variants = [DATA / "motifs" / "jaspar2024.jaspar", GENOME, "variants.vcf", "--motif", "CTCF", "--threads", "1"]
        timed("100,000 variants of 13 Mb, CTCF", [*ours, "variants", *variants], folder)


if __name__ == "__main__":
    main()

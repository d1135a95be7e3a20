"""Time pictures of a chromosome and the reading of a long table, as whole commands on one thread.

The data are random, so none need be at hand.
"""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from cpg_command import run, write_fasta

import hmmadapters as ha

BASES, ROWS = 100_000_000, 1_000_000
CHAIN = [0.5, 0.5], [[0.999, 0.001], [0.001, 0.999]]


def write_inputs() -> None:
    regions = ha.ModelSpec(*CHAIN, [[0.35, 0.15, 0.15, 0.35], [0.25] * 4], alphabet=ha.DNA)
    ha.save(regions, "dna.json")
    ha.save(ha.ModelSpec(*CHAIN, ha.GaussianEmissions([[0, 0], [1, 1]], np.ones((2, 2)))), "numbers.json")
    rng = np.random.default_rng(0)
    dna = rng.choice(np.frombuffer(b"AAATTTCG", np.uint8), 1_000_000).tobytes()
    write_fasta(Path("chromosome.fa"), dna, BASES)
    with Path("table.csv").open("w") as file:
        for _ in range(ROWS // 1000):
            file.writelines(f"a,{x:.4f},{y:.4f}\n" for x, y in rng.normal(size=(1000, 2)).tolist())


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs()
        print("| Command | Seconds | Peak GB |\n|---|---|---|")
        for line in (
            "cpg chromosome.fa",
            "cpg chromosome.fa --plot a.png",
            "decode dna.json chromosome.fa",
            "decode dna.json chromosome.fa --plot a.png",
            "decode numbers.json table.csv",
            "decode numbers.json table.csv --posteriors a.tsv",
        ):
            cost = min(run(sys.executable, "-m", "hmmadapters", *line.split(), "--threads", 1) for _ in range(2))
            print(f"| `{line}` | {cost.seconds:.1f} | {cost.gigabytes:.2f} |", flush=True)


if __name__ == "__main__":
    main()

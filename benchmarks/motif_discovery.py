"""Plant one sampled site of each JASPAR motif in each of 200 stretches of human DNA, and discover it from its width."""

import argparse
import os
import time
from pathlib import Path

import numpy as np

import hmmadapters as ha
from hmmadapters.formats.records import read_encoded
from hmmadapters.models import motifs

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data")
RECOVERED = 0.9


def planted(motif: motifs.Motif, genome: np.ndarray, seed: int, count: int = 200, length: int = 100) -> list[str]:
    """Each site lies at a random place, on a random strand."""
    random, stretches = np.random.default_rng([seed, 1]), []
    for site in motif.sample(count, seed):
        while (stretch := genome[(first := random.integers(len(genome) - length)) : first + length].copy()).max() > 3:
            pass
        codes, start = ha.DNA.encode(site), random.integers(length - motif.width + 1)
        stretch[start : start + motif.width] = 3 - codes[::-1] if random.random() < 0.5 else codes
        stretches.append(ha.DNA.decode(stretch))
    return stretches


def similarity(truth: np.ndarray, found: np.ndarray, max_shift: int = 2) -> float:
    """The mean correlation of the columns that overlap, at the best small shift and on the better strand."""

    def unit(matrix: np.ndarray) -> np.ndarray:
        return (matrix - 0.25) / np.linalg.norm(matrix - 0.25, axis=1, keepdims=True)

    tables = [unit(truth) @ unit(each).T for each in (found, np.flip(found))]
    return max(table.diagonal(shift).mean() for table in tables for shift in range(-max_shift, max_shift + 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dna", default="human_test", choices=["human_train", "human_test"])
    parser.add_argument("--sites", default="zero-or-one")
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    genome = next(read_encoded(DATA / "cpg" / f"{options.dna}.fa.gz", ha.DNA))[1]
    print("motif  recovered  lowest  mean  CPU s each")
    for motif in motifs.read(DATA / "motifs" / "jaspar2024.jaspar"):
        began, values = time.process_time(), []
        for seed in range(options.seeds):
            found = motifs.discover(planted(motif, genome, seed), motif.width, sites=options.sites)
            values.append(similarity(motif.probabilities, found.motif.probabilities))
        recovered, seconds = sum(value >= RECOVERED for value in values), (time.process_time() - began) / len(values)
        figures = f"{min(values):7.3f} {np.mean(values):5.3f} {seconds:6.2f}"
        print(f"{motif.description:6} {recovered:3} of {len(values):2} {figures}", flush=True)


if __name__ == "__main__":
    main()

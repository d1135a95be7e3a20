"""Discovery against controls: recovery of planted motifs, false discoveries, and speed.

MOTIFS is a library such as JASPAR's vertebrates. A trial plants sampled sites of one of its motifs in 5 to 30% of some
stretches of human DNA, and those of another motif in half of them and of the controls. The library's even motifs on
human_train (--tuning) served to choose the settings; the odd ones on human_test are the test.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np

import hmmadapters as ha
from hmmadapters.formats.records import read_encoded
from hmmadapters.models import motifs

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data")
SHARES, CONFOUNDED, RECOVERED = (0.05, 0.1, 0.2, 0.3), 0.5, 0.8


def stretches(genome: np.ndarray, count: int, length: int, random: np.random.Generator) -> np.ndarray:
    """They do not overlap, and have no N."""
    rows = genome[: len(genome) // length * length].reshape(-1, length)
    rows = rows[random.choice(len(rows), min(2 * count, len(rows)), replace=False)]
    return rows[(rows < 4).all(1)][:count]


def plant(rows: np.ndarray, motif: motifs.Motif, share: float, random: np.random.Generator) -> None:
    chosen = random.choice(len(rows), round(share * len(rows)), replace=False)
    for row, site in zip(chosen, motif.sample(len(chosen), int(random.integers(2**31))), strict=True):
        codes, start = ha.DNA.encode(site), random.integers(rows.shape[1] - motif.width + 1)
        rows[row, start : start + motif.width] = 3 - codes[::-1] if random.random() < 0.5 else codes


def sets(genome: np.ndarray, confounder: motifs.Motif, count: int, length: int, random: np.random.Generator) -> list:
    rows = stretches(genome, 2 * count, length, random)
    for part in (parts := np.split(rows, 2)):
        plant(part, confounder, CONFOUNDED, random)
    return parts


def as_text(rows: np.ndarray) -> list[str]:
    return [row.tobytes().decode() for row in np.frombuffer(b"ACGT", np.uint8)[rows]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motifs", metavar="MOTIFS")
    parser.add_argument("--tuning", action="store_true")
    for name, default in {"sequences": 2000, "length": 200, "trials": 40, "null-trials": 40, "min-bits": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    ((_, genome),) = read_encoded(DATA / "cpg" / f"human_{'train' if options.tuning else 'test'}.fa.gz")
    library = motifs.read(options.motifs)[not options.tuning :: 2]
    library = [motif for motif in library if motif.relative_entropy() >= options.min_bits]
    recovered: dict[float, list[bool]] = {share: [] for share in (0, *SHARES)}
    for trial in range(options.trials + options.null_trials):
        random, share = np.random.default_rng(trial), SHARES[trial % len(SHARES)] * (trial < options.trials)
        motif, confounder = (library[index] for index in random.choice(len(library), 2, replace=False))
        primary, controls = sets(genome, confounder, options.sequences, options.length, random)
        if share:
            plant(primary, motif, share, random)
        found = motifs.discover_enriched(as_text(primary), as_text(controls), n_motifs=1, threads=1).motifs
        recovered[share].append(bool(found and (not share or motifs.match(found, motif, min_similarity=RECOVERED))))
        if share and not recovered[share][-1]:
            print(f"missed {motif.factor}, of {motif.relative_entropy():.1f} bits, in {share:.0%}", flush=True)
    for share, results in recovered.items():
        outcome = "recovered" if share else "a motif reported"
        print(f"planted in {share:3.0%}: {outcome} in {sum(results)} of {len(results)}")

    random = np.random.default_rng(0)
    primary, controls = sets(genome, library[0], 5000, 200, random)
    for index, share in zip(random.choice(len(library), 3, replace=False), (0.3, 0.2, 0.1), strict=True):
        plant(primary, library[index], share, random)
    for name, control in ("controls", as_text(controls)), ("shuffles", None):
        began = time.process_time()
        found = motifs.discover_enriched(as_text(primary), control, threads=1)
        print(f"5,000 peaks against {name}: {len(found)} motifs in {time.process_time() - began:.2f} s of CPU")


if __name__ == "__main__":
    main()

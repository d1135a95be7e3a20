"""Plant CpG islands in a made-up chromosome, and find them again."""

import numpy as np

import hmmadapters as ha

BASES = "ACGT"
PLANTED = [(20_000, 21_200), (45_000, 45_500), (70_000, 72_000)]


def random_dna(length: int, gc: float, cpg_kept: float, rng: np.random.Generator) -> str:
    """Independent bases, after which most CpGs decay to TpG or CpA, as methylated ones do."""
    bases = rng.choice(list(BASES), length, p=[(1 - gc) / 2, gc / 2, gc / 2, (1 - gc) / 2])
    for at in np.flatnonzero((bases[:-1] == "C") & (bases[1:] == "G")):
        if rng.random() > cpg_kept:
            bases[at : at + 2] = list(rng.choice(["TG", "CA"]))
    return "".join(bases)


def main() -> None:
    rng = np.random.default_rng(0)
    chromosome = random_dna(100_000, gc=0.45, cpg_kept=0.2, rng=rng)
    for start, end in PLANTED:
        chromosome = chromosome[:start] + random_dna(end - start, gc=0.68, cpg_kept=0.9, rng=rng) + chromosome[end:]

    print(f"Planted in {len(chromosome):,} bases:", ", ".join(f"{start:,}-{end:,}" for start, end in PLANTED))
    print(f"\n{'start':>8} {'end':>8} {'length':>7} {'GC':>5} {'CpG o/e':>8} {'P(island)':>10}")
    for island in ha.models.cpg.find_islands(chromosome):
        place = f"{island.start:8,} {island.end:8,} {island.length:7,}"
        print(f"{place} {island.gc:5.2f} {island.observed_expected:8.2f} {island.posterior:10.3f}")


if __name__ == "__main__":
    main()

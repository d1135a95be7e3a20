"""Scan both strands of human DNA beside lightmotif and MOODS: text in, hits out, on one thread, in CPU time.

Each tool's time includes coding the text and preparing its tables, and lightmotif gets the faster of its two ways.
The 100 motifs are the eight of JASPAR with their columns and bases shuffled.
"""

import gzip
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import lightmotif
import MOODS.scan
import numpy as np

from hmmadapters.models import motifs

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data")
REPEATS = 5


def ours(chosen: list, limits: list, text: str) -> int:
    return len(motifs.scan(chosen, text, min_score=limits, threads=1))


def moods(chosen: list, limits: list, text: str) -> int:
    matrices = [np.log2(4 * motif.probabilities).T for motif in chosen]
    scanner = MOODS.scan.Scanner(7)
    scanner.set_motifs([each.tolist() for each in (*matrices, *map(np.flip, matrices))], [0.25] * 4, limits * 2)
    return sum(map(len, scanner.scan(text)))


def light(chosen: list, limits: list, text: str, filtered: bool) -> int:
    striped, count = lightmotif.stripe(text), 0
    for motif, limit in zip(chosen, limits, strict=True):
        weights = np.log2(4 * motif.probabilities).T
        for rows in weights, np.flip(weights):
            matrix = lightmotif.ScoringMatrix(
                {**dict(zip("ACGT", rows.tolist(), strict=True)), "N": [-np.inf] * motif.width}
            )
            found = (
                lightmotif.scan(matrix, striped, threshold=limit)
                if filtered
                else matrix.calculate(striped).threshold(limit)
            )
            count += len(list(found))
    return count


def measure(job: str, chosen: list, limits: list, text: str) -> None:
    tools: list[Callable] = [ours, moods, partial(light, filtered=True), partial(light, filtered=False)]
    seconds, counts = np.full(len(tools), np.inf), [0] * len(tools)
    for repeat in range(REPEATS):
        for index, tool in enumerate(tools):
            if repeat and seconds[index] > 1:
                continue  # too slow to need repeating
            began = time.process_time()
            counts[index] = tool(chosen, limits, text)
            seconds[index] = min(seconds[index], time.process_time() - began)
    assert counts[0] == counts[1], (job, counts)
    assert all(abs(count - counts[0]) <= counts[0] / 1000 for count in counts), (job, counts)  # float32
    own, *peers = 1000 * seconds[0], 1000 * seconds[2:].min(), 1000 * seconds[1]
    print(f"{job:30}{counts[0]:9,}{own:9.2f}{peers[0]:11.2f}{peers[1]:9.2f}{min(peers) / own:7.1f}x", flush=True)


def main() -> None:
    with gzip.open(DATA / "cpg" / "human_test.fa.gz", "rt") as file:
        text = "".join(file.read().split("\n")[1:]).upper()
    jaspar, random = motifs.read(DATA / "motifs" / "jaspar2024.jaspar"), np.random.default_rng(0)
    hundred = [
        motifs.Motif.from_counts(random.permutation(jaspar[index % 8].counts)[:, random.permutation(4)])
        for index in range(100)
    ]
    ours(jaspar, [10] * 8, text[:1000])  # compiles, if need be
    print(f"{'job':30}{'hits':>9}{'ours ms':>9}{'lightmotif':>11}{'MOODS':>9}{'lead':>8}")
    for name, chosen in [*((motif.description, [motif]) for motif in jaspar), ("100 motifs", hundred)]:
        measure(f"{name}, relative 0.9", chosen, [motif.log_odds.score_at(0.9) for motif in chosen], text)
    for name, chosen in ("CTCF", jaspar[:1]), ("88 motifs", hundred):
        chosen = [motif for motif in chosen if motif.width > 6]  # a shorter one cannot reach this p-value
        limits = [motif.threshold(1e-4) - 1e-5 for motif in chosen]  # so that float32 reaches it too
        measure(f"{name}, p 1e-4", chosen, limits, text)
        measure(f"{name}, p 1e-4, 100 kb", chosen, limits, text[:100_000])


if __name__ == "__main__":
    main()

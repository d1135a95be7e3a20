"""Made-up DNA with islands in known places."""

import numpy as np

_COMPLEMENTS = str.maketrans("ACGTRYN", "TGCAYRN")


def random_dna(length: int, gc: float, seed: int) -> str:
    weights = [(1 - gc) / 2, gc / 2, gc / 2, (1 - gc) / 2]
    return np.random.default_rng(seed).choice(np.frombuffer(b"ACGT", np.uint8), length, p=weights).tobytes().decode()


def background(length: int, seed: int = 0) -> str:
    return random_dna(length, 0.4, seed).replace("CG", "TG")


def island(length: int, seed: int = 0) -> str:
    """Its ends are dense in CpG, so that the edges are beyond doubt."""
    return "CGGCGCGCCG" + random_dna(length - 20, 0.76, seed) + "CGGCGCGCCG"


def planted(seed: int = 0) -> str:
    """6,000 bases, with islands at PLANTED."""
    flanks = [background(length, seed + length) for length in (1000, 2400, 1200)]
    return flanks[0] + island(600, seed) + flanks[1] + island(800, seed + 1) + flanks[2]


PLANTED = [(1000, 1600), (4000, 4800)]


def reverse_complement(dna: str) -> str:
    return dna.translate(_COMPLEMENTS)[::-1]


def places(islands) -> list[tuple[int, int]]:
    return [(each.start, each.end) for each in islands]

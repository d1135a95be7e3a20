"""Pair HMMs against parasail, on one thread by CPU time: accuracy, speed and memory.

Usage: HMMADAPTERS_DATA=... python benchmarks/pair_alignment.py
"""

import os
import re
import time
import tracemalloc
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import parasail

from hmmadapters.formats.alignments import read_alignment
from hmmadapters.models import pair
from hmmadapters.models.pair.alignment import read_rows

BALIFAM = Path(os.environ.get("HMMADAPTERS_DATA", "../shared/data"), "profiles/balifam")
PEERS = [f"trace_{kind}_{bits}" for kind in ("scan", "striped", "diag") for bits in (16, 32)]
PREFIXES = {"global": "nw", "semi-global": "sg", "local": "sw"}
RANDOM = np.random.default_rng(0)


def matched(rows):
    """The positions of each pair of aligned upper-case letters."""
    x, y, path = read_rows(rows)
    return {(i, j) for i, j in pair.PairAlignment(x, y, path, 0, 0).matches.tolist() if (x[i] + y[j]).isupper()}


def ungapped(rows):
    return tuple(text.upper() for text in read_rows(rows)[:2])


def q_score(align, families):
    def share(rows):
        return len((truth := matched(rows)) & matched(align(*ungapped(rows)))) / len(truth)

    return np.mean([np.mean([share(rows) for rows in family]) for family in families])


def peer_rows(x, y):
    traceback = parasail.nw_trace_scan_32(x, y, 11, 1, parasail.blosum62).traceback
    return traceback.query, traceback.ref


def peer_batch(name, pairs, costs):
    """Its quickest way to a path: the undecoded CIGAR."""
    align = getattr(parasail, name)
    return [((result := align(x, y, *costs)).score, result.cigar) for x, y in pairs]


def seconds(call):
    start = time.process_time()
    call()
    return time.process_time() - start


def relatives(length, letters):
    x = RANDOM.choice(list(letters), length)
    y = np.where(RANDOM.random(length) < 0.3, RANDOM.choice(list(letters), length), x)
    return "".join(x), "".join(np.repeat(y, RANDOM.choice([0, 1, 4], length, p=[0.03, 0.96, 0.01])))


def race(label, pairs, model, costs, mode="global"):
    ours = partial(model.viterbi_batch, pairs, mode, threads=1)
    scores = model.to_scores()
    for found, (score, cigar) in zip(ours(), peer_batch("nw_trace_scan_32", pairs, costs), strict=True):
        if mode == "global" and set(found.x + found.y) <= set(
            model.alphabet.symbols
        ):  # ambiguity letters score differently
            # parasail has no bonus for ending in a gap, and lets unlike gaps adjoin
            excess = found.log_odds - scores.constant - score * scores.gap_extend / costs[1]
            assert excess < scores.final_gap_bonus + 1e-6
            assert excess > -1e-6 or re.search(rb"I\d+D|D\d+I", cigar.decode)
    peers = [f"{PREFIXES[mode]}_{name}" for name in PEERS]
    fastest = sorted(peers, key=lambda name: seconds(partial(peer_batch, name, pairs[::4], costs)))[:2]
    calls = [ours, *(partial(peer_batch, name, pairs, costs) for name in fastest)]
    own, *theirs = np.min([[seconds(call) for call in calls] for _ in range(3)], axis=0)
    cells = sum(len(x) * len(y) for x, y in pairs) / 1e9
    name, peer = fastest[np.argmin(theirs)], min(theirs)
    print(f"{label:26}{cells / own:6.2f}{cells / peer:10.2f}{peer / own:6.1f}x  {name}")


families = [list(combinations([*read_alignment(path).rows.values()][:10], 2)) for path in sorted(BALIFAM.glob("*.afa"))]
real = [ungapped(rows) for family in families for rows in family]
protein, blosum, dna = pair.protein(), pair.from_scores("BLOSUM62", 11, 1), pair.from_scores("NUC.4.4", 10, 2)
print(f"Q on {len(real)} pairs of {len(families)} families")
for label, align in [
    ("max_accuracy", protein.max_accuracy),
    ("viterbi", protein.viterbi),
    ("max_accuracy, BLOSUM62", blosum.max_accuracy),
    ("parasail, BLOSUM62", peer_rows),
]:
    print(f"  {label:24}{q_score(align, families):.4f}")

print("\nBillion cells a second      ours  parasail")
race("balifam", real, blosum, (11, 1, parasail.blosum62))
for length, count in [(30, 5000), (100, 2000), (400, 200), (1000, 40)]:
    pairs = [relatives(length, protein.alphabet.symbols) for _ in range(count)]
    race(f"{count} x {length} residues", pairs, blosum, (11, 1, parasail.blosum62))
for length, count in [(150, 2000), (3000, 8)]:
    race(f"{count} x {length} bases", [relatives(length, "ACGT") for _ in range(count)], dna, (10, 2, parasail.nuc44))
for mode in ("semi-global", "local"):
    race(f"balifam, {mode}", real, blosum, (11, 1, parasail.blosum62), mode)
    reads = [(y[1000:1150], x) for x, y in (relatives(2000, "ACGT") for _ in range(100))]
    race(f"150 in 2,000, {mode}", reads, dna, (10, 2, parasail.nuc44), mode)
for method in (protein.log_likelihood, protein.posteriors, protein.max_accuracy):
    elapsed = min(seconds(lambda call=method: [call(x, y).__class__ for x, y in real]) for _ in range(2))
    print(f"{'balifam, ' + method.__name__:26}{sum(len(x) * len(y) for x, y in real) / 1e9 / elapsed:6.2f}")

long_pair = relatives(50_000, "ACGT")
tracemalloc.start()
elapsed = min(seconds(lambda: pair.dna().viterbi(*long_pair)) for _ in range(3))
print(f"\nViterbi on two 50 kb sequences: {elapsed:.1f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB allocated")

"""Make the default protein pair HMM: a published matrix, with gaps learned from unaligned sequences.

The matrix is that of Gonnet, Cohen and Benner (1992). No alignment is read.

Usage: python scripts/train_pair_protein.py DATA/profiles/balifam_homologs.faa.gz
"""

import sys
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np

from hmmadapters.core.alphabets import PROTEIN
from hmmadapters.formats.records import read_encoded
from hmmadapters.models import pair

LENGTH_TOLERANCE = 0.1  # of a family's median. Fragments would teach that gaps are very long
PAIRS_A_FAMILY = 150
HIGHEST_IDENTITY = 0.3  # closer pairs align well under any model

families = defaultdict(list)
for name, codes in read_encoded(Path(sys.argv[1]), PROTEIN):
    if codes.max() < len(PROTEIN):
        families[name.partition("|")[0]].append(PROTEIN.decode(codes))

random, pairs = np.random.default_rng(0), []
for members in families.values():
    usual = np.median([len(member) for member in members])
    whole = list(combinations([each for each in members if abs(len(each) / usual - 1) <= LENGTH_TOLERANCE], 2))
    pairs += [whole[index] for index in random.permutation(len(whole))[:PAIRS_A_FAMILY]]

letters = np.bincount(PROTEIN.encode("".join(map("".join, families.values()))))
start = pair.from_scores("GONNET1992", 11, 1, background=letters / letters.sum())
distant = [(found.x, found.y) for found in start.viterbi_batch(pairs) if found.identity < HIGHEST_IDENTITY]
fit = pair.baum_welch(start, distant, frozen=["match", "background"], tol=1)
print(f"{len(distant)} pairs, {fit.n_iterations} iterations, {fit.stop_reason}: {fit.model}")
pair.save(fit.model, Path(pair.__file__).with_name("protein.json"))

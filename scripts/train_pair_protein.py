"""Learn the default protein pair HMM from unaligned sequences. No alignment is read.

Usage: python scripts/train_pair_protein.py DATA/profiles/balifam_homologs.faa.gz
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from hmmadapters.core.alphabets import PROTEIN
from hmmadapters.formats.fasta import read_fasta
from hmmadapters.models import pair

families = defaultdict(list)
for name, codes in read_fasta(sys.argv[1], PROTEIN):
    if codes.max() < len(PROTEIN):
        families[name.partition("|")[0]].append(PROTEIN.decode(codes))

random, pairs = np.random.default_rng(0), []
for members in families.values():  # in a random ring, each member meets two others
    ring = random.permutation(members).tolist()
    pairs += zip(ring, ring[1:] + ring[:1], strict=True)

letters = np.bincount(PROTEIN.encode("".join(x for x, _ in pairs)))
start = pair.from_scores("BLOSUM62", 11, 1, background=letters / letters.sum())
fit = pair.baum_welch(start, pairs, frozen=["background"], pseudocount=1, tol=1)
print(f"{len(pairs)} pairs, {fit.n_iterations} iterations, {fit.stop_reason}: {fit.model}")
pair.save(fit.model, Path(pair.__file__).with_name("protein.json"))

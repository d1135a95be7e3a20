"""Made-up proteins whose topology is plain."""

import numpy as np

_RESIDUES = {"i": "KRKRSGDEAQ", "o": "DESGNTPQAS", "H": "LLIVFAALIM"}
SIGNAL_PEPTIDE = "MKKLLLLALLLAALLSSAQA"
TWO_HELICES = "i" * 30 + "H" * 21 + "o" * 25 + "H" * 21 + "i" * 30


def protein(labels, seed=0):
    rng = np.random.default_rng(seed)
    return "".join(rng.choice(list(_RESIDUES[label])) for label in labels)


def labelled(n):
    shapes = [TWO_HELICES, "o" * 20 + "H" * 19 + "i" * 25, "i" * 90]
    return [(f"p{seed}", protein(shapes[seed % 3], seed), shapes[seed % 3]) for seed in range(n)]

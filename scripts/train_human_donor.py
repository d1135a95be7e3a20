"""Make the ready 5' splice site model from splice/donor_train in the folder that HMMADAPTERS_DATA names.

Each candidate is judged by cross-validation on the training files, and the best is fitted to all of them and saved.
The test files are not read.
"""

import json
import os
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy import optimize, sparse, special

from hmmadapters.formats.motifs.sites import read_sites
from hmmadapters.models.motifs import Motif, average_precision
from hmmadapters.models.motifs import splice_sites as donor

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data") / "splice"
FOLDS = 5
# The prior standard deviations of the weights of single bases, pairs and triples.
PRIORS = [(2, 0.1), (2, 0.2), (2, 0.4), (2, 0.2, 0.05), (2, 0.2, 0.1), (2, 0.2, 0.2)]
SHAPE = (4,) * len(donor.FREE)
WORDS = np.indices(SHAPE).reshape(len(SHAPE), -1)


def word_of(sites: np.ndarray) -> np.ndarray:
    return np.ravel_multi_index(sites[:, donor.FREE].T, SHAPE)


def regression(true: np.ndarray, decoys: np.ndarray, prior: tuple[float, ...]) -> tuple[dict, np.ndarray]:
    """Logistic regression of true against decoy. Returns the weights by group of positions, and each word's score."""
    groups = [group for size in range(len(prior)) for group in combinations(range(len(SHAPE)), size + 1)]
    blocks = [np.eye(4 ** len(g), dtype=bool)[np.ravel_multi_index(WORDS[list(g)], (4,) * len(g))] for g in groups]
    features = sparse.hstack([sparse.csr_array(block) for block in blocks], dtype=float)
    scales = np.concatenate([np.full(4 ** len(group), prior[len(group) - 1]) for group in groups])
    n_true, n_decoys = (np.bincount(word_of(sites), minlength=WORDS.shape[1]) for sites in (true, decoys))

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        scores = features @ (scaled * scales) + np.log(len(true) / len(decoys))
        gradient = ((n_true + n_decoys) * special.expit(scores) - n_true) @ features * scales + scaled
        return (n_true + n_decoys) @ np.logaddexp(0, scores) - n_true @ scores + scaled @ scaled / 2, gradient

    weights = optimize.minimize(loss, np.zeros(len(scales)), jac=True, method="L-BFGS-B").x * scales
    parts = np.split(weights, np.cumsum([4 ** len(group) for group in groups])[:-1])
    return {"".join(map(str, group)): part for group, part in zip(groups, parts, strict=True)}, features @ weights


def cross_validated(true: np.ndarray, decoys: np.ndarray, candidate: int | tuple[float, ...]) -> float:
    """The mean PR AUC of the folds, for a Markov model of some order or a regression with some prior."""
    random, results = np.random.default_rng(0), []
    folds = [(sites, random.permutation(len(sites)) % FOLDS) for sites in (true, decoys)]
    for fold in range(FOLDS):
        kept, held_out = ([sites[(of == fold) == is_out] for sites, of in folds] for is_out in (False, True))
        if isinstance(candidate, int):
            motif, background = (Motif.from_sites(sites, candidate, 0.5) for sites in kept)
            results.append(average_precision(*(motif.score(sites, background) for sites in held_out)))
        else:
            scores = regression(*kept, candidate)[1]
            results.append(average_precision(*(scores[word_of(sites)] for sites in held_out)))
    print(f"{'order' if isinstance(candidate, int) else 'prior'} {candidate}: {np.mean(results):.4f}")
    return float(np.mean(results))


def main() -> None:
    true, decoys = (read_sites(DATA / f"donor_train.{kind}.fa.gz") for kind in ("true", "decoy"))
    best = max([*range(5), *PRIORS], key=lambda candidate: cross_validated(true, decoys, candidate))
    if isinstance(best, int):
        raise SystemExit(f"order {best} is best, and needs no more than `hmmadapters motif build --decoys`")
    weights = {group: part.round(3).tolist() for group, part in regression(true, decoys, best)[0].items()}
    chains = [Motif.from_sites(sites[:, donor.FREE], 2) for sites in (true, decoys)]
    counts = [[table.astype(int).tolist() for table in chain.counts] for chain in chains]
    donor.FILE.write_text(json.dumps({"counts": counts, "weights": weights}, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()

"""Make the ready models of human splice sites, from the training files in the folder that HMMADAPTERS_DATA names.

Both are logistic regressions of sites against decoys, with Gaussian priors. With --cross-validate, each candidate prior
is scored on held-out blocks of the chromosomes, and nothing is saved. No test file is read. The donors leave out
chrX_train, whose donors are among those of their test file.
"""

import argparse
import json
import os
from collections.abc import Callable
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy import optimize, sparse, special

from hmmadapters.formats.gff3 import read_gff3
from hmmadapters.formats.motifs.sites import read_sites
from hmmadapters.formats.records import read_encoded
from hmmadapters.models.motifs import Motif, splice_sites

DATA = Path(os.environ.get("HMMADAPTERS_DATA") or Path(__file__).parents[2] / "shared" / "data")
REGIONS = {"chr20_train": "human/chr20_train.fa.gz", "chrX_train": "cpg/human_train.fa.gz"}
FOLDS, FOLD_BLOCK, DECOYS_A_SITE = 4, 300_000, 50

# Standard deviations of the weights of single bases, pairs and triples. The first candidate is the one that is saved.
DONOR_PRIORS = [(2, 0.25, 0.11), (2, 0.25), (2,)]
FREE = [0, 1, 2, 5, 6, 7, 8]  # the positions beside the GT
WORDS = np.indices((4,) * len(FREE)).reshape(len(FREE), -1)
GC_RICH, GC_WINDOW, SOURCE_PRIOR = 0.47, 20_000, 0.15

# For each kind of word: its offsets, the standard deviations of each position's own weight and of a part that is
# smooth along the polypyrimidine tract, and that part's length scale.
ACCEPTOR_TERMS = [
    ((0,), 0.3, 0.5, 5),
    ((0, 1), 0.08, 0.2, 6),
    ((0, 1, 2), 0.05, 0.1, 8),
    ((0, 2), 0.04, 0.07, 8),
    ((0, 1, 2, 3), 0.03, 0.07, 10),
    ((0, 1, 2, 3, 4), 0.03, 0.06, 10),
    ((0, 3), 0.04, 0.05, 8),
    ((0, 4), 0.04, 0.05, 8),
]
ACCEPTOR_WIDTH, TRACT = 23, 17
HARD_SHARE, THINNING = 0.04, 60  # the decoys that look most like sites are all kept, and the rest are thinned


def regression(features: sparse.sparray, true: np.ndarray, decoys: np.ndarray, prior: sparse.sparray) -> np.ndarray:
    """The most probable weights, if they are `prior` times standard normals. Each row counts its sites and decoys."""

    def loss(normals: np.ndarray) -> tuple[float, np.ndarray]:
        scores = features @ (prior @ normals) + np.log(true.sum() / decoys.sum())
        gradient = ((true + decoys) * special.expit(scores) - true) @ features @ prior + normals
        return (true + decoys) @ np.logaddexp(0, scores) - true @ scores + normals @ normals / 2, gradient

    start = np.zeros(prior.shape[1])
    return prior @ optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).x


def one_hot(sites: np.ndarray, groups: list[tuple[int, ...]]) -> sparse.sparray:
    """A column for each word at each group of positions."""
    firsts = np.cumsum([0] + [4 ** len(group) for group in groups])
    words = [np.ravel_multi_index(sites[:, group].T, (4,) * len(group)) for group in groups]
    columns = (np.column_stack(words) + firsts[:-1]).ravel()
    rows = np.arange(len(sites) + 1) * len(groups)
    return sparse.csr_array((np.ones(len(columns)), columns, rows), (len(sites), firsts[-1]))


def by_group(weights: np.ndarray, groups: list[tuple[int, ...]]) -> list:
    parts = np.split(weights, np.cumsum([4 ** len(group) for group in groups])[:-1])
    return [[group, part.round(3).tolist()] for group, part in zip(groups, parts, strict=True)]


def average_precision(scores: np.ndarray, true: np.ndarray, decoys: np.ndarray) -> float:
    """With the decoys weighted to the test files' number for each site."""
    in_order = np.argsort(-scores)
    found, false = true[in_order].cumsum(), decoys[in_order].cumsum() * DECOYS_A_SITE * true.sum() / decoys.sum()
    return float(true[in_order] @ (found / (found + false).clip(1)) / true.sum())


def candidates(region: str, is_donor: bool) -> tuple[np.ndarray, ...]:
    """Every GT and GC, or every AG, in a region's genes.

    Returns each one's window, whether it is a site, its fold, and whether the DNA around it is GC-rich.
    """
    ((_, forward),) = read_encoded(DATA / REGIONS[region])
    genes, columns = read_gff3(DATA / "human" / f"{region}.gff3.gz"), []
    is_rich = np.isin(forward, (1, 2)).reshape(-1, GC_WINDOW).mean(1) >= GC_RICH
    for strand, codes in ("+", forward), ("-", np.where(forward < 4, 3 - forward, 4)[::-1]):
        in_gene, is_site = np.zeros((2, len(codes)), bool)
        for gene in (each for each in genes if each.strand == strand and not each.pseudo):
            parts = np.array(gene.parts) if strand == "+" else len(codes) - np.flip(gene.parts)
            in_gene[parts[0, 0] : parts[-1, 1]] = is_site[parts[:-1, 1] if is_donor else parts[1:, 0] - 2] = True
        has_pair = (codes[:-1] == 2) & (codes[1:] % 2 == 1) if is_donor else (codes[:-1] == 0) & (codes[1:] == 2)
        places, (before, width) = np.flatnonzero(in_gene[:-1] & has_pair), (3, 9) if is_donor else (18, ACCEPTOR_WIDTH)
        sites = np.lib.stride_tricks.sliding_window_view(codes, width)[places - before]
        places, sites = places[(sites < 4).all(1)], sites[(sites < 4).all(1)]
        positions = places if strand == "+" else len(codes) - places
        columns.append((sites, is_site[places], positions // FOLD_BLOCK % FOLDS, is_rich[positions // GC_WINDOW]))
    return tuple(map(np.concatenate, zip(*columns, strict=True)))


def donor_model(cross_validate: bool) -> dict | None:
    """There are three sources of sites. The model is for the first, DNA of ordinary GC content.

    The others, GC-rich regions and HS3D, share its weights but add their own for single bases.
    """
    sites, is_true, folds, is_rich = candidates("chr20_train", is_donor=True)
    is_gt = sites[:, 4] == 3

    def tally(some: np.ndarray) -> np.ndarray:
        return np.bincount(np.ravel_multi_index(some[:, FREE].T, (4,) * len(FREE)), minlength=WORDS.shape[1])

    def tallies(chosen: np.ndarray) -> list[np.ndarray]:
        return [tally(sites[chosen & is_true]), tally(sites[chosen & ~is_true])]

    hs3d = [tally(read_sites(DATA / "splice" / f"donor_train.{kind}.fa.gz")) for kind in ("true", "decoy")]

    def fit(prior: tuple[float, ...], kept: np.ndarray) -> tuple[list, np.ndarray]:
        groups = [group for size in range(len(prior)) for group in combinations(range(len(FREE)), size + 1)]
        shared = one_hot(WORDS.T, groups)
        own = sparse.hstack([np.ones((shared.shape[0], 1)), shared[:, : 4 * len(FREE)]])
        features = sparse.block_array([[shared, None, None], [shared, own, None], [shared, None, own]], format="csr")
        scales = [prior[len(group) - 1] for group in groups for _ in range(4 ** len(group))]
        scales += [5, *[SOURCE_PRIOR] * 4 * len(FREE)] * 2
        true, decoys = np.hstack([tallies(kept & ~is_rich), tallies(kept & is_rich), hs3d])
        weights = regression(features, true, decoys, sparse.diags_array(np.array(scales, float)))[: shared.shape[1]]
        return by_group(weights, [tuple(FREE[i] for i in group) for group in groups]), shared @ weights

    if cross_validate:
        for prior in DONOR_PRIORS:
            report(
                f"donors, {prior}",
                lambda fold, prior=prior: average_precision(
                    fit(prior, is_gt & (folds != fold))[1], *tallies(is_gt & ~is_rich & (folds == fold))
                ),
            )
        return None
    terms, scores = fit(DONOR_PRIORS[0], is_gt)
    line, lines = sparse.csr_array(np.column_stack([scores, np.ones(len(scores))])), []
    for true, decoys in tallies(is_gt), tallies(~is_gt):  # the log-odds of a GC donor are a line in those of a GT one
        lines.append(regression(line, true, decoys, 10 * sparse.eye_array(2)) + np.log([1, true.sum() / decoys.sum()]))
    gc = (lines[1] - [0, lines[0][1]]) / lines[0][0]
    return {"terms": terms, "gc": gc.round(3).tolist(), "decoys": decoy_counts(sites[~is_true])}


def acceptor_model(cross_validate: bool) -> dict | None:
    regions = [candidates(region, is_donor=False) for region in REGIONS]
    sites, is_true, folds, _ = map(np.concatenate, zip(*regions, strict=True))
    counts = decoy_counts(sites[~is_true])
    rough = Motif.from_sites(sites[is_true]).score(sites, Motif.from_sites(sites[~is_true]))
    is_hard = is_true | (rough > np.quantile(rough, 1 - HARD_SHARE))
    used = is_hard | (np.random.default_rng(0).random(len(sites)) < 1 / THINNING)
    sites, true, decoys, folds = (
        each[used] for each in (sites, 1 * is_true, np.where(is_hard, 1, THINNING) * ~is_true, folds)
    )

    def fit(kinds: list, kept: np.ndarray) -> tuple[list, np.ndarray]:
        groups, priors = [], []
        for offsets, own, smooth, scale in kinds:
            starts = np.arange(ACCEPTOR_WIDTH - offsets[-1])
            groups += [tuple(start + offset for offset in offsets) for start in starts.tolist()]
            in_tract = starts + offsets[-1] < TRACT
            covariance = (
                smooth**2 * np.exp(-((starts[:, None] - starts) ** 2) / 2 / scale**2) * np.outer(in_tract, in_tract)
            )
            covariance += np.diag(np.where(in_tract, own, 2 * own) ** 2)
            priors.append(sparse.kron(np.linalg.cholesky(covariance), sparse.eye_array(4 ** len(offsets))))
        features = one_hot(sites, groups)
        weights = regression(features[kept], true[kept], decoys[kept], sparse.block_diag(priors, "csr"))
        return by_group(weights, groups), features @ weights

    if cross_validate:
        for count in len(ACCEPTOR_TERMS), 5, 2:
            report(
                f"acceptors, the first {count} kinds of word",
                lambda fold, count=count: average_precision(
                    fit(ACCEPTOR_TERMS[:count], folds != fold)[1],
                    true * (folds == fold),
                    decoys * (folds == fold),
                ),
            )
        return None
    return {"terms": fit(ACCEPTOR_TERMS, folds >= 0)[0], "decoys": counts}


def decoy_counts(decoys: np.ndarray) -> list:
    return [table.astype(int).tolist() for table in Motif.from_sites(decoys, 2).counts]


def report(candidate: str, score_fold: Callable[[int], float]) -> None:
    print(f"{candidate}: PR AUC {np.mean([score_fold(fold) for fold in range(FOLDS)]):.4f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cross-validate", action="store_true")
    wanted = parser.parse_args().cross_validate
    for name, make in ("human-donor", donor_model), ("human-acceptor", acceptor_model):
        if (model := make(wanted)) is not None:
            splice_sites.file_of(name).write_text(json.dumps(model, separators=(",", ":")) + "\n")

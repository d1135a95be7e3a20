"""Choose a motif's order by cross-validation."""

from typing import Any

import numpy as np

from ....core.arrays import log
from ....core.errors import InputError, check_count
from ....formats.motifs.entry import PSEUDOCOUNT
from ....training.priors import check_amount
from . import chains
from .sites import encode_sites


def cross_validate(
    sites: Any, *, max_order: int = 5, pseudocount: float = PSEUDOCOUNT, folds: int = 10, seed: int = 0
) -> dict[int, float]:
    """For each order, the mean log probability of a site under the model fitted to the other folds."""
    codes, _ = encode_sites(sites)
    check_amount("the pseudocount", pseudocount)
    check_count("folds", folds, minimum=2)
    check_count("seed", seed, minimum=0)
    chains.check_size(codes.shape[1], max_order)
    codes = codes[(codes < 4).all(1)]
    if len(codes) < 2 or not pseudocount:
        raise InputError("cross-validation needs two or more unambiguous sites, and a pseudocount above 0")
    held_out = np.array_split(np.random.default_rng(seed).permutation(codes), min(folds, len(codes)))

    def mean_log_probability(order: int) -> float:
        everything, total = chains.count_sites(codes, order), 0.0
        for fold in held_out:
            for whole, part in zip(everything, chains.count_sites(fold, order), strict=True):
                total += (part * log(chains.conditional(whole - part + pseudocount))).sum()
        return float(total / len(codes))

    return {order: mean_log_probability(order) for order in range(min(max_order + 1, codes.shape[1]))}

"""Li and Stephens's haplotype copying, as the matrices that an ordinary `Chain` takes."""

import numpy as np

from hmmreference.logspace import Floats, log


def stay_or_jump(rates: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """The steps of Li and Stephens, given -log P(no jump) for each; and the share of each entry that is a jump."""
    jumps = -np.expm1(-rates)[:, None, None] * np.tile(targets, (len(targets), 1))
    steps = np.exp(-rates)[:, None, None] * np.eye(len(targets)) + jumps
    return steps, jumps / np.where(steps > 0, steps, 1.0)


def copying_log_emissions(panel: Floats, mismatch: float, alleles: Floats) -> Floats:
    """State k copies column k of a (sites, haplotypes) panel of 0 and 1. An allele of NaN is missing."""
    copied = np.where(panel == alleles[:, None], 1 - mismatch, mismatch)
    return log(np.where(np.isnan(alleles)[:, None], 1.0, copied))

"""Aligned sites as users hold them, as one array of codes; and the order that suits them, by cross-validation."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ....core.alphabets import DNA, NUCLEOTIDE_COMPLEMENTS
from ....core.arrays import Integers, log
from ....core.errors import InputError, InvalidSequence, check_amount, check_count, located
from ....formats.motifs.entry import PSEUDOCOUNT
from ....formats.motifs.sites import read_sites
from ....spec.containers import plain
from . import chains

_N_CODES = len(DNA) + 1 + len(DNA.ambiguities)


def encode_sites(sites: Any) -> tuple[Integers, bool]:
    """An array of (sites, width) codes of `DNA`, and whether just one site was given."""
    if isinstance(sites, os.PathLike):
        return read_sites(sites), False
    data = plain(list(sites.values()) if isinstance(sites, Mapping) else sites)
    if isinstance(data, str | bytes):
        return DNA.encode(data).astype(np.uint8, copy=False)[None], True
    if isinstance(data, list):
        return _stacked([plain(site) for site in data]), False
    if data.ndim > 2 or data.dtype.kind not in "iu" or data.min(initial=0) < 0 or data.max(initial=0) >= _N_CODES:
        raise InvalidSequence("sites are text, or an array of (sites, width) whole numbers: 0 to 3 for A, C, G and T")
    return np.atleast_2d(np.ma.filled(data.astype(np.uint8, copy=False), len(DNA))), data.ndim == 1


def windows_at(sequence: Any, starts: Any, width: int, strand: str) -> Integers:
    """The sites that begin at some places of one sequence, as read on a strand."""
    (codes, is_single), starts = encode_sites(sequence), np.atleast_1d(starts)
    if not is_single or not codes.size:
        raise InvalidSequence("give one sequence, with at least one base")
    if starts.ndim > 1 or (starts.size and starts.dtype.kind not in "iu") or strand not in ("+", "-"):
        raise InputError("give a list of whole numbers as the starts, and '+' or '-' as the strand")
    places = np.arange(width)[:, None] + starts.astype(np.int64)
    windows = codes[0].take(places, mode="clip")
    windows[(places < 0) | (places >= codes.size)] = len(DNA)
    return (windows if strand == "+" else NUCLEOTIDE_COMPLEMENTS.take(windows[::-1])).T


def _stacked(sites: list[Any]) -> Integers:
    if not sites:
        raise InvalidSequence("there are no sites")
    width = len(sites[0])
    for index, site in enumerate(sites):
        if len(site) != width:
            raise InvalidSequence(f"site {index} has {len(site)} bases, but site 0 has {width}; sites must be aligned")
    if all(isinstance(site, str) for site in sites):
        try:
            return DNA.encode("".join(sites)).astype(np.uint8, copy=False).reshape(len(sites), width)
        except InvalidSequence:
            pass  # one by one, the error can name its site
    rows = []
    for index, site in enumerate(sites):
        with located(f"site {index}"):
            codes, is_single = encode_sites(site)
            if not is_single:
                raise InvalidSequence("this is a collection, not a site")
        rows.append(codes)
    return np.concatenate(rows)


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

"""The sequentially Markov coalescent of two lineages, with an interval of coalescence times as each state.

Time is in units of 2 N0 generations, and size(t) in units of N0. With H(t) the integral of 1 / size, the lineages meet
at t with density f(t) = exp(-H(t)) / size(t). If they meet at s, a recombination falls at a time u, uniform below s,
and the freed lineage meets the other again at rate 1 / size. Summing over u, the flow from s to t is rho times

    f(max(s, t)) * G(min(s, t)) / size(min(s, t)),    where G(t) is the integral of exp(H(u) - H(t)) for u below t.

That is a product, so the flow between intervals k < l is rho * prior[l] * entry[k], where entry[k] integrates G / size
over interval k. Since G' = 1 - G / size, that is the interval's width less the rise of G. A bin has at most one
recombination, with probability 1 - exp(-rho * the state's mean time). Twin: `hmmreference.coalescent`.
"""

import math
import re
from typing import NamedTuple

import numpy as np

from ...core.alphabets import Alphabet
from ...core.arrays import Floats, Integers
from ...core.errors import InputError
from ...spec.model import ModelSpec

ALPHABET = Alphabet("TK")  # a bin without a heterozygous site, and one with
HOMOZYGOUS, HETEROZYGOUS, MISSING = range(3)  # as the engine codes two symbols and "unknown"
MAX_INTERVALS = 512
_LEAST = 1e-40  # no genome is long enough to tell this from 0, and it keeps training on its quickest route


class Parameters(NamedTuple):
    theta: float  # 4 N0 times the mutations in a bin in a generation
    rho: float  # the same for recombinations
    times: Floats  # at which each interval starts
    sizes: Floats  # in each interval

    def spec(self) -> ModelSpec:
        """The hidden Markov model, which works with every verb. State k is interval k."""
        parts, states = factors(*self), np.arange(len(self.times))
        prior, entry = parts.log_prior, np.append(parts.log_entry, 0.0)
        older = np.minimum.outer(states, states) == states[:, None]
        logs = parts.log_rate[:, None] + np.where(older, entry[:, None] + prior - prior[:, None], entry)
        np.fill_diagonal(logs, parts.log_stay)
        start, transitions = (np.maximum(np.exp(each), _LEAST) for each in (prior, logs))
        emissions = np.column_stack([np.exp(parts.log_homozygous), -np.expm1(parts.log_homozygous)])
        return ModelSpec(start, transitions, emissions, alphabet=ALPHABET)


class Factors(NamedTuple):
    """A value for each interval, on the last axis. Any axes before it are those of the arguments."""

    log_prior: Floats
    log_entry: Floats  # the last interval has none
    log_rate: Floats  # P(recombination in a bin) / mean time
    log_stay: Floats
    log_homozygous: Floats
    mean_times: Floats


def factors(theta: float | Floats, rho: float | Floats, times: Floats, sizes: Floats) -> Factors:
    widths, inner = np.diff(times), sizes[..., :-1]
    hazards = widths / inner
    meets, elapsed = -np.expm1(-hazards), hazards.cumsum(-1)  # within an interval, given its start; H at its end
    odds = np.exp(-hazards) / meets  # of passing through an interval
    log_prior = _before(-elapsed) + _after(np.log(meets))
    mean_times = times + sizes - _after(widths * odds)
    reach = np.exp(np.logaddexp.accumulate(np.log(inner * meets) + elapsed, -1) - elapsed)  # G at each end
    entry = widths - (inner - _before(reach[..., :-1])) * meets
    rate = -np.expm1(-rho * mean_times) / mean_times
    log_stay = np.log1p(-rate * (_before(entry.cumsum(-1)) + _after(entry * odds)))
    unmutated = _after(np.log1p(-np.expm1(-theta * widths) * odds)) - theta * times - np.log1p(theta * sizes)
    return Factors(log_prior, np.log(entry), np.log(rate), log_stay, unmutated, mean_times)


def _before(values: Floats) -> Floats:
    return np.concatenate([np.zeros((*values.shape[:-1], 1)), values], -1)


def _after(values: Floats) -> Floats:
    return np.concatenate([values, np.zeros((*values.shape[:-1], 1))], -1)


def groups_of(pattern: str) -> Integers:
    """Which size each interval has. "4+25*2" means one size for 4 intervals, then 25 sizes for 2 each."""
    terms = [
        re.fullmatch(r"(?:([1-9]\d{0,8})\*)?([1-9]\d{0,8})", term) for term in "".join(str(pattern).split()).split("+")
    ]
    pairs = [(int(term[1] or 1), int(term[2])) for term in terms if term]
    if len(pairs) < len(terms):
        raise InputError(f"the pattern {pattern!r} is not a sum of whole numbers and their products, like '4+25*2+4+6'")
    if not 2 <= (total := sum(count * width for count, width in pairs)) <= MAX_INTERVALS:
        raise InputError(f"the pattern {pattern!r} has {total:,} intervals; it needs from 2 to {MAX_INTERVALS}")
    widths = [width for count, width in pairs for _ in range(count)]
    return np.repeat(np.arange(len(widths)), widths)


def start_times(n_intervals: int, max_time: float) -> Floats:
    """Li and Durbin's grid, even in log(1 + 10 t). The last interval starts at `max_time`, and has no end."""
    return np.expm1(np.linspace(0, math.log1p(10 * max_time), n_intervals)) / 10

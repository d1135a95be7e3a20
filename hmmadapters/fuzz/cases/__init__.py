"""Inputs made from a seed, in the order of a search. The seed changes their numbers, never their sizes and kinds."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from ..contract import Contract
from ..problem import Problem
from . import traps
from .forms import adapted
from .sampling import MODEL_KINDS, SEQUENCE_KINDS, gaussian_problem, made_impossible, random_model, random_sequence


def _around(*sizes: int) -> list[int]:
    return [size + step for size in sorted(sizes) for step in (-1, 0, 1)]


STATE_COUNTS = (*range(5, 13), *_around(16, 32, 64), 100, 127, 128, 129, 130, 255, 256, 257, 300, 520)
SYMBOL_COUNTS = (*range(5, 10), 16, 17, 20, 21, 27, 33, 65, *_around(128, 256), 300, 1100, 66_000)
LENGTHS = (*range(1, 31), *_around(32, 50, 64, 100, 128, 200, 256, 500, 512, 1000, 1024))
LONG_LENGTHS = (2000, 2001, 2048, 2049, 4096, 4097, 5000, 8192, 8193, 10_000)


class Schedule:
    """The fixed part of a search, cheapest first."""

    def __init__(self, contract: Contract, seed: int) -> None:
        self.contract, self.rng = contract, np.random.default_rng(seed)

    def short(self) -> Iterator[Problem]:
        return self._adapted(self._everyday, self._extremes, self._kinds, self._repeats, self._sizes, self._lengths)

    def long(self) -> Iterator[Problem]:
        return self._adapted(self._long)

    def _adapted(self, *stages: Callable[[], Iterator[Problem]]) -> Iterator[Problem]:
        for stage in stages:
            for draft in stage():
                if problem := adapted(draft, self.contract, self.rng):
                    yield problem

    def _random(self, kind: str, n_states: int, n_symbols: int, length: int, sequence: str = "sampled") -> Problem:
        """As near to these sizes as the contract allows, so that its limits are tried too."""
        contract = self.contract
        n_states, n_symbols, length = self._within_limits(n_states, n_symbols, length)
        model = random_model(kind, n_states, n_symbols, self.rng, contract.tiniest)
        return Problem(*model, random_sequence(sequence, model, length, self.rng))

    def _within_limits(self, n_states: int, n_symbols: int, length: int) -> tuple[int, int, int]:
        contract = self.contract
        return (
            min(n_states, contract.max_states or n_states),
            min(n_symbols, contract.max_symbols or n_symbols),
            max(min(length, contract.longest or length), contract.min_length),
        )

    def _everyday(self) -> Iterator[Problem]:
        for length, (n_states, n_symbols) in product((4, 2, 1, 9), ((2, 2), (2, 4), (3, 2), (1, 2), (2, 1), (1, 1))):
            yield self._random("dense", n_states, n_symbols, length, "uniform")

    def _extremes(self) -> Iterator[Problem]:
        for draft in self._traps():
            yield draft
            yield draft.relabelled(np.array([1, 0]))

    def _traps(self) -> Iterator[Problem]:
        tiniest = self.contract.tiniest
        rarities = [rarity for rarity in (1e-200, 1e-100, 1e-30, 1e-18, 1e-12, 1e-7, 1e-3) if rarity > tiniest]
        for rarity in [*rarities, tiniest]:
            yield (draft := traps.against_underflow(rarity, 2))
            yield draft.with_sequence(draft.observations[::-1])
        yield traps.against_underflow(tiniest, 60)
        for place in sorted(traps.PLACES, reverse=True):
            for length in (5, 40):
                yield traps.against_floors(place, 0, max(1e-200, tiniest), length)
            for rarity, odds in product([tiniest, *rarities], (0.1, 10)):
                yield traps.against_floors(place, rarity, (rarity * odds) ** 0.25, 4 if place == "start" else 5)
            for exponent in (2, 4, 6, 8, 10, 12):
                yield traps.near_tie(place, 10.0**-exponent, 5)
        yield from map(traps.against_scaling, (5, 20, 60, 400))

    def _kinds(self) -> Iterator[Problem]:
        rng = self.rng
        for length, kind, sequence in product((3, 8, 40), MODEL_KINDS, SEQUENCE_KINDS):
            draft = self._random(kind, int(rng.integers(2, 6)), int(rng.integers(2, 6)), length, sequence)
            yield draft
            if self.contract.impossible and sequence == "sampled":
                yield made_impossible(draft, int(rng.choice([0, draft.length // 2, draft.length - 1])))
            if (self.contract.log_emissions or self.contract.scores) and sequence == "sampled":
                model = random_model(kind, draft.n_states, 1, rng, self.contract.tiniest)
                yield gaussian_problem(model, draft.length, rng)

    def _repeats(self) -> Iterator[Problem]:
        """Successive calls that differ in one part, or not at all, expose anything kept from the last one."""
        for length in (30, 12, 6):
            draft = self._random("dense", 3, 4, length, "uniform")
            yield from (draft, draft)
            for name in 2 * list(draft.arrays()):
                other = self._random("dense", 3, 4, length, "uniform")
                yield (draft := replace(draft, **{name: getattr(other, name)}))
            yield draft.relabelled(np.roll(np.arange(draft.n_states), 1))

    def _sizes(self) -> Iterator[Problem]:
        for sizes in dict.fromkeys(self._within_limits(3, n_symbols, 12) for n_symbols in SYMBOL_COUNTS):
            yield traps.against_narrow_indices(*sizes, self.rng)
        for sizes in dict.fromkeys(self._within_limits(n, 5, 6 if n < 200 else 3) for n in STATE_COUNTS):
            yield traps.against_narrow_indices(*sizes, self.rng)
        for n_states in (4, 12, 70, 260):
            yield traps.against_beams(n_states, self.rng)
        for kind in MODEL_KINDS:
            yield self._random(kind, int(self.rng.integers(7, 24)), int(self.rng.integers(2, 24)), 24)
        yield self._random("sparse", 140, 140, 12)
        yield self._random("sparse", 270, 270, 5)
        yield self._random("banded", 36, 4, 140)

    def _lengths(self) -> Iterator[Problem]:
        for length in LENGTHS:
            yield self._hard_to_cut(length)
        for kind, sequence in zip(MODEL_KINDS, 4 * SEQUENCE_KINDS, strict=False):
            yield self._random(kind, 3, 4, int(self.rng.integers(130, 600)), sequence)
        for place in traps.PLACES:
            yield traps.against_floors(place, 0, 0.1, 400)
            yield traps.against_floors(place, 0, self.contract.tiniest, 400)
        yield self._random("sticky", 2, 4, 1500, "runs")
        yield traps.against_chunking_in_float32(1100)

    def _long(self) -> Iterator[Problem]:
        if self.contract.shapes:
            return
        if (limit := self.contract.longest) and limit < 100_003:
            yield self._hard_to_cut(limit)
            if limit < LONG_LENGTHS[0]:
                return
        for length in LONG_LENGTHS:
            yield self._hard_to_cut(length)
        yield self._random("dense", 7, 4, 10_001)
        yield traps.against_floors("transitions", 0, self.contract.tiniest, 16_385)
        yield self._random("sticky", 2, 4, 33_000)
        yield self._hard_to_cut(100_003)

    def _hard_to_cut(self, length: int) -> Problem:
        if self.contract.precision == "float32" and length > 130:
            draft = traps.against_chunking_in_float32(length)
        else:
            draft = traps.against_chunking(length, self.rng)
        if self._within_limits(draft.n_states, draft.n_symbols, length)[:2] == (draft.n_states, draft.n_symbols):
            return draft
        return self._random("dense", 4, 4, length, "uniform")

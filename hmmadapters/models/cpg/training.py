"""Train a model on an annotated genome: an island state counted from the annotation, beside a learned background."""

from collections.abc import Iterable

import numpy as np

from ...core.alphabets import DNA
from ...core.arrays import Floats, Integers
from ...core.errors import check_count
from ...spec.model import ModelSpec
from .background import learn_background
from .examples import Examples, gather_examples
from .markov import markov_chain
from .settings import Training
from .specs import GENOME, ISLAND
from .stretches import both_strands

# These repeats are islands by any textbook's definition, but annotations mask them, so the background would win them.
_PURE_REPEATS = ("CG", "CCGG")
_REPEAT_COPIES_PER_BASE = 0.002


def train_spec(
    records: Iterable[tuple[str, Integers]],
    islands: Iterable[tuple[str, int, int]],
    settings: Training,
    threads: int | None = None,
) -> ModelSpec:
    """Nothing is random, and both strands are used."""
    if threads is not None:
        check_count("threads", threads)
    examples = gather_examples(records, islands, settings.max_background)
    background = learn_background(examples.background, settings, threads)
    return _with_island_state(background, examples, settings.order)


def _with_island_state(background: ModelSpec, examples: Examples, order: int) -> ModelSpec:
    n_islands, island_length = len(examples.islands), sum(map(len, examples.islands))
    enter, leave = n_islands / (examples.background_length + n_islands), n_islands / island_length
    island_share, shares = enter / (enter + leave), _long_run_shares(background.transitions)
    transitions = np.block(
        [[(1 - enter) * background.transitions, np.full((len(shares), 1), enter)], [leave * shares, 1 - leave]]
    )
    repeats = [DNA.encode(unit * int(_REPEAT_COPIES_PER_BASE * island_length)) for unit in _PURE_REPEATS]
    island_emissions = markov_chain(both_strands(examples.islands + repeats), order)
    return ModelSpec(
        np.append((1 - island_share) * shares, island_share),
        transitions,
        [*background.emissions.probabilities, island_emissions],  # type: ignore[attr-defined]
        alphabet=DNA,
        state_names=[*(f"{GENOME} {number}" for number in range(1, len(shares) + 1)), ISLAND],
        labels=[GENOME] * len(shares) + [ISLAND],
    )


def _long_run_shares(transitions: Floats) -> Floats:
    shares = np.linalg.matrix_power(transitions, 1 << 24).mean(0)
    return shares / shares.sum()

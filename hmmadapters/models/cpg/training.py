"""Train a model on an annotated genome.

The island state is counted from the annotation. The background states are learned without labels from the
rest, where they come to stand for isochores and for CpG-rich repeats, which would otherwise pass for islands.
"""

from collections.abc import Iterable

import numpy as np

from ...algorithms.training import baum_welch
from ...core.alphabets import DNA
from ...core.arrays import Floats, Integers
from ...core.errors import InputError, check_count
from ...core.spec import ModelSpec
from .examples import Examples, gather_examples
from .markov import markov_chain
from .settings import Training
from .specs import GENOME, ISLAND
from .stretches import batch_of, reverse_complement

_WINDOW = 200  # background states start from windows of this length, and with this mean stay
_CPG_RICH_SHARE = 0.03  # of the windows; arbitrary, since Baum-Welch moves on from there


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
    background = _learn_background(_both_strands(examples.background), settings, threads)
    return _with_island_state(background, examples, settings.order)


def _both_strands(pieces: list[Integers]) -> list[Integers]:
    return pieces + [reverse_complement(piece) for piece in pieces]


def _learn_background(pieces: list[Integers], settings: Training, threads: int | None) -> ModelSpec:
    batch, n_states = batch_of(pieces), settings.background_states
    emissions = [markov_chain(list(windows), settings.order) for windows in _seed_windows(batch.values, n_states)]
    transitions = np.eye(n_states) * (1 - 1 / _WINDOW) + 1 / (_WINDOW * n_states)
    seed = ModelSpec(np.full(n_states, 1 / n_states), transitions, emissions, alphabet=DNA)
    return baum_welch(seed, batch, settings.iterations, tol=0.0, pseudocount=1.0, threads=threads).model


def _seed_windows(codes: Integers, n_states: int) -> list[Integers]:
    """Windows for each state to start from: in order of GC content, and lastly those richest in CpG."""
    if len(codes) < 2 * _WINDOW * n_states:
        raise InputError(f"{n_states} background states need at least {_WINDOW * n_states:,} bases outside the islands")
    windows = codes[: len(codes) // _WINDOW * _WINDOW].reshape(-1, _WINDOW)
    if n_states == 1:
        return [windows]
    is_c, is_g = (windows == code for code in DNA.encode("CG"))
    by_cpg = np.argsort((is_c[:, :-1] & is_g[:, 1:]).sum(1), kind="stable")
    poor, rich = np.split(by_cpg, [int(len(windows) * (1 - _CPG_RICH_SHARE))])
    by_gc = poor[np.argsort((is_c | is_g).sum(1)[poor], kind="stable")]
    return [windows[group] for group in (*np.array_split(by_gc, n_states - 1), rich)]


def _with_island_state(background: ModelSpec, examples: Examples, order: int) -> ModelSpec:
    n_islands, island_length = len(examples.islands), sum(map(len, examples.islands))
    enter, leave = n_islands / (examples.background_length + n_islands), n_islands / island_length
    island_share, shares = enter / (enter + leave), _long_run_shares(background.transitions)
    transitions = np.block(
        [[(1 - enter) * background.transitions, np.full((len(shares), 1), enter)], [leave * shares, 1 - leave]]
    )
    return ModelSpec(
        np.append((1 - island_share) * shares, island_share),
        transitions,
        [*background.emissions.probabilities, markov_chain(_both_strands(examples.islands), order)],  # type: ignore[attr-defined]
        alphabet=DNA,
        state_names=[*(f"{GENOME} {number}" for number in range(1, len(shares) + 1)), ISLAND],
        labels=[GENOME] * len(shares) + [ISLAND],
    )


def _long_run_shares(transitions: Floats) -> Floats:
    shares = np.linalg.matrix_power(transitions, 1 << 24).mean(0)
    return shares / shares.sum()

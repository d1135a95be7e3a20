"""Baum-Welch: refine a profile on unaligned sequences, or learn one from them alone."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...core.alphabets import Alphabet
from ...core.arrays import Floats
from ...core.errors import ImpossibleSequence, check_amount, check_type
from ...core.progress import Progress, reporting
from ...engine.parallel import map_in_order
from ...engine.profile.forward import forward
from ...engine.profile.nodes import DD, DM, MD, MM
from ...engine.profile.posteriors import NodeCounts, expected_counts
from ...engine.profile.semirings import SINGLE
from ...training.em import EM
from .aligning import align
from .background import BIT, length_log_probability, meanings
from .building import build
from .estimation import CountTables, check_pseudocount, estimate
from .model import Profile
from .modes import silent_probability
from .targets import Targets

_CANDIDATES, _ROUNDS = 8, 3


class Refined(NamedTuple):
    profile: Profile
    scores: list[float]  # the sequences' total, in bits: at the start, and after each step
    converged: bool


def refine(
    profile: Profile,
    sequences: Any,
    *,
    max_iter: int = 20,
    tol: float = 0.01,
    pseudocount: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = False,
) -> Refined:
    """Baum-Welch on sequences that each hold one glocal hit. The nodes stay as they are.

    Args:
        tol: stop when a step changes the mean score of a sequence by fewer bits.
        pseudocount: added to each count, in place of the Dirichlet priors. With 0, no step lowers the score.
        seed: for the result's calibration.
    """
    check_pseudocount(pseudocount)
    check_amount("tol", tol)
    check_type("profile", profile, Profile)
    targets = Targets.of(sequences, profile.alphabet).alignable(len(profile))

    def m_step(profile: Profile, tables: CountTables) -> Profile:
        matches, transitions = estimate(tables, profile.alphabet, pseudocount)
        return replace(profile, matches=matches, transitions=transitions)

    with reporting(progress) as report:
        run = EM(profile, lambda each: expected_tables(each, targets, threads), m_step)
        run.run(max_iter, tol * len(targets), report)
    # Cutoffs, lengths and the consensus were those of the old parameters.
    notes = {tag: profile.notes[tag] for tag in ("ACC", "DESC") if tag in profile.notes}
    profile = replace(run.model, notes={**notes, "NSEQ": str(len(targets))}, node_notes={})
    return Refined(profile.calibrated(seed), run.log_likelihoods, run.converged)


def expected_tables(profile: Profile, targets: Targets, threads: int | None = None) -> tuple[CountTables, float]:
    """The expected counts, and the total score in bits."""
    nodes, spans = profile.nodes("glocal"), targets.spans.tolist()
    sums: list[Any] = [0.0] * len(NodeCounts._fields)
    each = map_in_order(lambda span: expected_counts(nodes, targets.codes[span[0] : span[1]]), spans, threads)
    for index, counts in enumerate(each):
        if counts.total == -np.inf:
            message = f"no path of {profile.name} emits record {targets.names[index]!r}"
            raise ImpossibleSequence(message, sequence=index, position=spans[index][2] - 1)
        sums = [total + part for total, part in zip(sums, counts, strict=True)]
    counts = NodeCounts(*sums)
    silent = silent_probability(profile.transitions)
    transitions = np.pad(counts.links, ((1, 1), (0, 0)))
    # A hit is drawn again if it emits nothing. Counting those unseen draws makes the step an exact one of EM.
    _add_outer_deletes(transitions, counts.entries, counts.exits, len(targets) * silent / (1 - silent))
    null = math.fsum(length_log_probability(np.diff(targets.bounds)))
    return CountTables(counts.odds.T @ meanings(profile.alphabet), transitions), (counts.total - null) / BIT


def _add_outer_deletes(transitions: Floats, entries: Floats, exits: Floats, unseen: float) -> None:
    """Those before the first match and after the last, which the engine folds into its entries and exits."""
    later = np.append(entries[:0:-1].cumsum()[::-1], 0.0) + unseen  # the draws that enter after each node
    transitions[0, MM], transitions[0, MD], transitions[-1, MM] = entries[0], later[0], exits[-1]
    transitions[1:-1, DM] += entries[1:]
    transitions[1:-1, MD] += exits[:-1]
    transitions[1:-1, DD] += later[1:] + exits[:-1].cumsum() - exits[:-1]


def learn(
    sequences: Any,
    name: str = "profile",
    *,
    alphabet: Alphabet | None = None,
    max_iter: int = 5,
    tol: float = 0.01,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = False,
) -> Profile:
    """A profile of unaligned sequences of one family.

    It starts from the sequence that is most like the others. A few times over, Baum-Welch refines the profile, the
    sequences are aligned to it, and that alignment chooses the nodes anew. `max_iter` and `tol` are those of
    each round of `refine`.
    """
    sequences = Targets.of(sequences, alphabet)
    profile = _most_typical(sequences.alignable(int(np.median(np.diff(sequences.bounds)))))
    with reporting(progress) as report:
        for done in range(_ROUNDS):
            report("Learning", done, _ROUNDS)
            profile = refine(profile, sequences, max_iter=max_iter, tol=tol, threads=threads).profile
            rows = align(profile, sequences, mode="glocal", threads=threads)
            profile = build(rows, name, alphabet=sequences.alphabet, seed=seed)
        report("Learning", _ROUNDS, _ROUNDS)
    return replace(profile, node_notes={})


def _most_typical(targets: Targets) -> Profile:
    """Among the sequences of middling length, the one whose own profile scores the others best."""
    spans, alphabet = targets.spans, targets.alphabet
    candidates = []
    for index in np.argsort(abs(spans[:, 2] - np.median(spans[:, 2])), kind="stable")[:_CANDIDATES]:
        counts = meanings(alphabet)[targets.codes[spans[index, 0] : spans[index, 1]]]
        transitions = np.zeros((len(counts) + 1, 7))
        transitions[:, MM] = 1
        profile = Profile("start", alphabet, *estimate(CountTables(counts, transitions), alphabet, None))
        others = forward(profile.nodes("local"), SINGLE, targets.codes, np.delete(spans, index, 0))
        candidates.append((np.median(others) if len(others) else 0.0, profile))
    return max(candidates, key=lambda candidate: candidate[0])[1]

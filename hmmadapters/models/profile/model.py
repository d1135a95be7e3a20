"""`Profile`: the parameters, and what one sequence scores under them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...core.alphabets import PROTEIN, Alphabet
from ...core.arrays import Floats, Integers
from ...core.errors import ImpossibleSequence, InvalidModel, check_count
from ...core.probabilities import as_floats, check_totals, check_weights
from ...engine.profile.forward import total_weight
from ...engine.profile.nodes import DD, DM, II, IM, MD, MI, MM, Nodes
from ...engine.profile.tracebacks import best_path
from ...spec.model import ModelSpec
from .background import BIT, Calibration, calibrate, frequencies, length_log_probability, meanings, serial_product
from .modes import Mode, nodes_of, occupancy, state_graph
from .targets import check_alphabet, one_sequence

MAX_NODES = 100_000  # as in HMMER
GROUPS = {"match": [MM, MI, MD], "insert": [IM, II], "delete": [DM, DD]}  # the transitions out of each state


class BestPath(NamedTuple):
    score: float  # bits
    states: list[str]  # N, J or C for each residue outside the hits; each hit is B, states such as M3, I3 or D4, and E


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """A Plan 7 profile with M nodes. `build`, `learn` and `read` make them.

    Attributes:
        matches: (M, symbols), the emission probabilities of the match states.
        transitions: (M + 1, 7), with the columns MM, MI, MD, IM, II, DM and DD. Row k leaves node k, and row 0 the
            begin state. Inserts before the first node and after the last are left to the flanks.
        inserts: (M + 1, symbols). Files hold them, but in every score inserts emit the background, as in HMMER3.
        notes: header lines of HMMER's format by their tag, such as "ACC", "DESC" and "GA".
        node_notes: its marks for each node, such as "MAP", the column of the alignment.
    """

    name: str
    alphabet: Alphabet
    matches: Floats
    transitions: Floats
    inserts: Any = None
    calibration: Calibration | None = None
    notes: Mapping[str, str] = field(default_factory=dict)
    node_notes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.name.split() != [self.name]:
            raise InvalidModel(f"a profile's name must be one word, not {self.name!r}")
        check_alphabet(self.alphabet)
        check_size(len(self.matches))
        size, width = max(len(self.matches), 1), len(self.alphabet)
        if self.inserts is None:
            object.__setattr__(self, "inserts", np.tile(frequencies(self.alphabet), (size + 1, 1)))
        for name, shape in (("matches", (size, width)), ("transitions", (size + 1, 7)), ("inserts", (size + 1, width))):
            object.__setattr__(self, name, values := as_floats(getattr(self, name), name))
            if values.shape != shape:
                raise InvalidModel(f"{name} must have the shape {shape}, not {values.shape}")
            check_weights(values, lambda row, column, name=name: f"{name}[{row}, {column}]")
        check_totals(self.matches.sum(1), lambda row: f"the match emissions of node {row + 1}")
        check_totals(self.inserts.sum(1), lambda row: f"the insert emissions of node {row}")
        totals = np.add.reduceat(self.transitions, [MM, IM, DM], axis=1)
        check_totals(totals, lambda row, group: f"the transitions out of {list(GROUPS)[group]} state {row}")
        if len(endless := np.flatnonzero(self.transitions[:, IM] == 0)):
            raise InvalidModel(f"insert state {endless[0]} has no way out")

    def __len__(self) -> int:
        return len(self.matches)

    def __repr__(self) -> str:
        return f"<Profile {self.name}: {len(self)} nodes of {self.alphabet!r}>"

    @property
    def consensus(self) -> str:
        """Each node's likeliest residue, in upper case if it has a probability of 0.5 (for nucleotides, 0.9)."""
        is_sure = self.matches.max(1) >= (0.5 if self.alphabet == PROTEIN else 0.9)
        letters = self.alphabet.decode(self.matches.argmax(1))
        return "".join(letter if sure else letter.lower() for letter, sure in zip(letters, is_sure, strict=True))

    @cached_property
    def composition(self) -> Floats:
        """The frequency of each residue in what the nodes emit."""
        matched = occupancy(self.transitions)
        inserted = np.append(1.0, matched) * self.transitions[:, MI] / self.transitions[:, IM].clip(1e-12)
        emitted = matched @ self.matches + inserted @ self.inserts
        return emitted / emitted.sum()

    @cached_property
    def excess_odds(self) -> Floats:
        """Each match state's odds for each code, less 1. It is padded with zeros: row 0, and up to 24 columns."""
        weights, excess = meanings(self.alphabet), np.zeros((len(self) + 1, 24))
        excess[1:, : len(weights)] = serial_product(self.matches / frequencies(self.alphabet) - 1, weights.T)
        return excess

    def score(self, sequence: Any, mode: Mode = "local", *, multihit: bool = True) -> float:
        """log2 P(sequence | profile) / P(sequence | background), over all paths and with no correction for bias."""
        codes, nodes = one_sequence(sequence, self.alphabet), self.nodes(mode)
        total = total_weight(nodes, codes, multihit)
        return float(total - length_log_probability(len(codes))) / BIT

    def viterbi(self, sequence: Any, mode: Mode = "local", *, multihit: bool = True) -> BestPath:
        codes = one_sequence(sequence, self.alphabet)
        total, path, opens = best_path(self.nodes(mode), codes, multihit)
        if total == -np.inf:
            raise ImpossibleSequence(f"no path of {self.name} emits this sequence", sequence=0, position=len(codes) - 1)
        score = float(total - length_log_probability(len(codes))) / BIT
        return BestPath(score, states_of(path, opens, len(self) if mode == "glocal" else None))

    def spec(self, length: int = 400, mode: Mode = "local", *, multihit: bool = True) -> ModelSpec:
        """As an ordinary model, for the verbs, plots and validator. Its flanks expect a sequence of this length."""
        return state_graph(self.alphabet, self.matches, self.transitions, length, mode, multihit).spec()

    def model(self, length: int = 400, mode: Mode = "local", *, multihit: bool = True) -> Any:
        """`spec`, as a pomegranate model."""
        return state_graph(self.alphabet, self.matches, self.transitions, length, mode, multihit).build()

    def calibrated(self, seed: int = 0) -> "Profile":
        """With the distributions of its scores on random sequences, which E-values need, measured anew."""
        check_count("seed", seed, 0)
        return replace(self, calibration=calibrate(self.nodes("local"), self.matches, self.alphabet, seed))

    def plot(self, first: int = 0, last: int | None = None) -> Any:
        """A logo of the nodes `first` to `last`, above their chances of an insert and of a delete."""
        from .plots import profile_logo

        matched = occupancy(self.transitions)
        gaps = {"deleted": 1 - matched, "insert follows": matched * self.transitions[1:, MI]}
        nodes = range(len(self))[first:last]
        return profile_logo(self.name, self.alphabet, self.matches, frequencies(self.alphabet), gaps, nodes)

    def nodes(self, mode: str) -> Nodes:
        """The weights that the engine runs."""
        return _nodes(self, mode)


def check_size(n_nodes: int) -> None:
    if n_nodes > MAX_NODES:
        raise InvalidModel(f"a profile of {n_nodes:,} nodes is past the limit of {MAX_NODES:,}")


@lru_cache(64)  # with their tables they are several times the size of a profile, and Pfam has 20,000
def _nodes(profile: Profile, mode: str) -> Nodes:
    return nodes_of(profile.matches, profile.transitions, profile.alphabet, mode)


def states_of(path: Integers, opens: Any, n_nodes: int | None) -> list[str]:
    """`n_nodes` is given if every hit passes all the nodes."""
    states: list[str] = []
    last, hits_left, flank = None, int(opens.sum()), "N"
    for node, is_first in zip([*path.tolist(), 0], [*opens.tolist(), False], strict=True):
        if last is not None and (is_first or not node):
            states += [*_deletes(last, (n_nodes or 0) + 1), "E"]
            last, hits_left = None, hits_left - 1
            flank = "J" if hits_left else "C"
        if is_first:
            states.append("B")
            last = 0 if n_nodes else node
        if last is None:
            states.append(flank)
        else:
            states += [*_deletes(last, node), f"M{node}"] if node > 0 else [f"I{-node}"]
            last = abs(node)
    return states[:-1]


def _deletes(after: int, before: int) -> list[str]:
    return [f"D{node}" for node in range(after + 1, before)]

"""How a hit enters and leaves a profile: as the engine's weights, and as an ordinary model with the same paths.

Row k of `transitions` leaves node k, and row 0 the begin state.
Local (Eddy 2008): every stretch of nodes is equally likely, but for how often its first match state is used.
Glocal: a hit runs from the first node to the last, through deletes if need be, and matches at least once.
"""

from collections import defaultdict
from itertools import accumulate, product
from typing import Literal, get_args

import numpy as np

from ...core.alphabets import Alphabet
from ...core.arrays import Floats, log
from ...core.errors import InvalidModel, check_choice, check_count
from ...engine.profile.nodes import DD, DM, MD, Nodes
from ...graph.builder import ModelBuilder
from .background import frequencies, meanings, serial_product

Mode = Literal["local", "glocal"]
_LINKS = ("MM", "MI", "MD", "IM", "II", "DM", "DD")


def check_mode(mode: str) -> None:
    check_choice("mode", mode, get_args(Mode))


def occupancy(transitions: Floats) -> Floats:
    """The chance that a path through all nodes uses each match state."""
    used, shares = 1.0, []
    for to_delete, from_delete in zip(transitions[:-1, MD].tolist(), transitions[:-1, DM].tolist(), strict=True):
        shares.append(used := used * (1 - to_delete) + (1 - used) * from_delete)
    return np.array(shares)


def local_entries(transitions: Floats) -> Floats:
    used = occupancy(transitions)
    return used / (used @ np.arange(len(used), 0, -1))


def silent_probability(transitions: Floats) -> float:
    """Of the path through all the delete states."""
    return float(transitions[0, MD] * transitions[1:-1, DD].prod())


def nodes_of(matches: Floats, transitions: Floats, alphabet: Alphabet, mode: str) -> Nodes:
    check_mode(mode)
    if (silent := silent_probability(transitions)) >= 1:
        raise InvalidModel("no path of this profile reaches a match state")
    odds, links = _log_odds(matches, alphabet), log(transitions[1:-1])
    if mode == "local":
        # A hit may also end in any delete state, and this counts those ends.
        later = list(accumulate(transitions[-2:1:-1, DD].tolist(), lambda ends, stay: 1 + stay * ends, initial=1.0))
        exits = np.append(np.log1p(transitions[1:-1, MD] * later[::-1]), 0.0)
        return Nodes(odds, links, log(local_entries(transitions)), exits, np.zeros(len(exits)), is_local=True)
    before = np.concatenate([[0.0], links[:-1, DD].cumsum()])[: len(links)]
    entries = np.append(log(1 - transitions[0, MD]), log(transitions[0, MD]) + before + links[:, DM])
    after = np.append(links[:0:-1, DD].cumsum()[::-1], 0.0)
    exits = np.append(links[:, MD] + after, 0.0)
    return Nodes(odds, links, entries - np.log1p(-silent), exits, exits, is_local=False)


def _log_odds(matches: Floats, alphabet: Alphabet) -> Floats:
    """As in HMMER, an ambiguity code scores the mean of its symbols' scores. So a masked stretch counts against."""
    weights, odds = meanings(alphabet), (matches / frequencies(alphabet)).T
    if odds.all():
        return serial_product(weights, np.log(odds))
    logs = serial_product(weights, np.log(np.where(odds > 0, odds, 1.0)))
    return np.where(serial_product(weights, odds == 0) > 0, -np.inf, logs)


def state_graph(
    alphabet: Alphabet, matches: Floats, transitions: Floats, length: int, mode: str, multihit: bool
) -> ModelBuilder:
    check_mode(mode)
    check_count("length", length)
    builder, size = ModelBuilder(alphabet), len(matches)
    edges = (_local_edges if mode == "local" else _glocal_edges)(transitions)
    stay = length / (length + 2 + multihit)
    flanks = [("N", "begin", 1.0, "B"), ("C", "E", 0.5 if multihit else 1.0, "end")]
    for flank, source, share, target in [*flanks, *[("J", "E", 0.5, "B")] * multihit]:
        builder.state(flank, frequencies(alphabet), to={flank: stay, target: 1 - stay}, label="flank")
        edges += [(source, flank, share * stay), (source, target, share * (1 - stay))]
    builder.silent("B").silent("E")
    edges, reached = [edge for edge in edges if edge[2] > 0], {"begin", "B", "E"}
    targets = defaultdict(set)
    for source, target, _ in edges:
        targets[source].add(target)
    reached |= targets["B"]
    for node, kind in product(range(1, size + 1), "MID"):
        if (name := f"{kind}{node}") in reached:  # the builder refuses a state that no path reaches
            reached |= targets[name]
            if kind == "D":
                builder.silent(name)
            else:
                builder.state(name, matches[node - 1] if kind == "M" else frequencies(alphabet), label="hit")
    for edge in edges:
        if edge[0] in reached:
            builder.edge(*edge)
    return builder


def _inner_edges(transitions: Floats) -> list[tuple[str, str, float]]:
    return [
        (f"{source}{node}", f"{target}{node + (target != 'I')}", probability)
        for node, row in enumerate(transitions[1:-1].tolist(), 1)
        for (source, target), probability in zip(map(tuple, _LINKS), row, strict=True)
        if (source, node) != ("D", 1)
    ]


def _local_edges(transitions: Floats) -> list[tuple[str, str, float]]:
    """A hit that has reached a node is equally likely to end at that one and at each later one."""
    size = len(transitions) - 1
    edges = []
    for source, target, probability in _inner_edges(transitions):
        ends_left = size + 1 - int(source[1:])
        edges.append((source, target, probability * (1 if source[0] == "I" else 1 - 1 / ends_left)))
    for node, entry in enumerate(local_entries(transitions).tolist(), 1):
        ends_left = size + 1 - node
        edges += [("B", f"M{node}", entry * ends_left), (f"M{node}", "E", 1 / ends_left)]
        edges += [(f"D{node}", "E", 1 / ends_left)] * (node > 1)
    return edges


def _glocal_edges(transitions: Floats) -> list[tuple[str, str, float]]:
    """Deletes before the first match are folded into the entries, which keeps out the path that emits nothing."""
    size = len(transitions) - 1
    deleted = np.cumprod(np.append(transitions[0, MD], transitions[1:-1, DD]))  # P(nodes 1 to k are all deleted)
    entries = (np.append(1.0, deleted[:-1]) - deleted) / (1 - silent_probability(transitions))
    edges = [("B", f"M{node}", entry) for node, entry in enumerate(entries.tolist(), 1)]
    return [*edges, *_inner_edges(transitions), (f"M{size}", "E", 1.0), *[(f"D{size}", "E", 1.0)] * (size > 1)]

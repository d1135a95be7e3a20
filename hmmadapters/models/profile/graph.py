"""A profile as an ordinary model, in which every path has the probability that it has in the profile."""

from collections import defaultdict
from itertools import product

import numpy as np

from ...core.alphabets import Alphabet
from ...core.arrays import Floats
from ...core.errors import check_count
from ...engine.profile.nodes import DD, MD
from ...graph.builder import ModelBuilder
from .background import frequencies
from .modes import check_mode, local_entries, silent_probability

_LINKS = ("MM", "MI", "MD", "IM", "II", "DM", "DD")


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

"""A drawn graph as a plain chain, made in another way than the builder's compiler makes it.

Each state of the chain is a drawn state, how many words its visit has begun, and a place in the current word. A visit
ends by the hazard of its duration. A word's whole probability is paid at its first symbol.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmreference.chain import Chain
from hmmreference.drawn import Graph
from hmmreference.logspace import Floats


class Unfolded(NamedTuple):
    chain: Chain
    log_emissions: Floats
    owners: NDArray[np.intp]  # each state's place in `graph.states`


def n_unfolded_states(graph: Graph, n_positions: int) -> int:
    return sum(state.length * len(state.duration.hazards(n_positions)) for state in graph.states.values())


def unfold(graph: Graph, log_words: Mapping[str, Floats], best: bool = False) -> Unfolded:
    """`log_words[name][t]` is log P(the word that starts at t). With `best`, parallel routes are not summed."""
    add = np.maximum if best else np.add
    routes, n_positions = _silent_routes(graph, add), len(next(iter(log_words.values())))
    hazards = [state.duration.hazards(n_positions) for state in graph.states.values()]
    sizes = [state.length * len(each) for state, each in zip(graph.states.values(), hazards, strict=True)]
    firsts, n_states = np.cumsum([0, *sizes[:-1]]), sum(sizes)
    start, transitions, ends = np.zeros(n_states), np.zeros((n_states, n_states)), np.zeros(n_states)
    log_emissions = np.zeros((n_positions, n_states))
    start[firsts] = routes[-1, :-1]
    for owner, (name, state) in enumerate(graph.states.items()):
        for word, hazard in enumerate(hazards[owner]):
            first = firsts[owner] + word * state.length
            last, next_word = first + state.length - 1, first + state.length * (word + 1 < len(hazards[owner]))
            log_emissions[:, first] = log_words[name]
            transitions[np.arange(first, last), np.arange(first, last) + 1] = 1.0
            transitions[last, firsts], ends[last] = hazard * routes[owner, :-1], hazard * routes[owner, -1]
            transitions[last, next_word] = add(transitions[last, next_word], 1 - hazard)
    has_end = any(target == "end" for _, target in graph.edges)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return Unfolded(Chain(start, transitions, ends if has_end else None), log_emissions, owners)


def _silent_routes(graph: Graph, add: np.ufunc) -> Floats:
    """Between emitting states, by eliminating the silent ones. The last index is both the begin and the end."""
    kept = {name: index for index, name in enumerate(graph.states)} | dict.fromkeys(("begin", "end"), len(graph.states))
    silent = dict.fromkeys(name for edge in graph.edges for name in edge if name not in kept)
    n_kept = len(graph.states) + 1
    indices = kept | {name: index for index, name in enumerate(silent, n_kept)}
    weights = np.zeros((n_kept + len(silent),) * 2)
    for (source, target), probability in graph.edges.items():
        weights[indices[source], indices[target]] = probability
    for node in range(n_kept, len(weights)):
        sources, targets = np.flatnonzero(weights[:, node]), np.flatnonzero(weights[node])
        through = np.outer(weights[sources, node], weights[node, targets])
        weights[np.ix_(sources, targets)] = add(weights[np.ix_(sources, targets)], through)
    return weights[:n_kept, :n_kept]

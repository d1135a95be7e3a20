"""Plan 7 profile HMMs, state by state. Weights are odds against the background.

A path is a list of states. N, J and C each emit one residue: before, between and after the hits. A hit is B, then
states such as M3, I3 and D4, then E. Only match states have odds other than 1.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np

from hmmreference.logspace import Floats, log

LINKS = ("MM", "MI", "MD", "IM", "II", "DM", "DD")
Edges = dict[str, dict[str, float]]


@dataclass(frozen=True, eq=False)
class Problem:
    """`odds[i, k - 1]` is that of residue i in match state k. `transitions[k]` has the LINKS out of node k."""

    odds: Floats
    transitions: Floats
    is_local: bool = True
    is_multihit: bool = True

    @cached_property
    def edges(self) -> Edges:
        """Every step's weight, from "begin" to "end". Each silent state comes after the silent states that reach it."""
        length, size = self.odds.shape
        stay, again = length / (length + 2 + self.is_multihit), 0.5 * self.is_multihit
        edges: Edges = {"begin": {"N": stay, "B": 1 - stay}}
        for k in range(1, size + 1):
            for kind in "MID":
                edges[f"{kind}{k}"] = {"E": 1.0} if kind != "I" and (self.is_local or k == size) else {}
            for (source, target), weight in zip(map(tuple, LINKS), self.transitions[k], strict=True):
                if k < size:
                    edges[f"{source}{k}"][f"{target}{k + (target != 'I')}"] = float(weight)
        edges["E"] = {
            "J": again * stay,
            "B": again * (1 - stay),
            "C": (1 - again) * stay,
            "end": (1 - again) * (1 - stay),
        }
        edges["B"] = self._entries()
        for flank, target in (("N", "B"), ("J", "B"), ("C", "end")):
            edges[flank] = {flank: stay, target: 1 - stay}
        return edges

    def _entries(self) -> dict[str, float]:
        """Local: in proportion to each match state's use. Glocal: deletes before the first match are implied."""
        size, t = self.odds.shape[1], [dict(zip(LINKS, row, strict=True)) for row in self.transitions.tolist()]
        if self.is_local:
            used = [1 - t[0]["MD"]]
            for k in range(1, size):
                used.append(used[-1] * (t[k]["MM"] + t[k]["MI"]) + (1 - used[-1]) * t[k]["DM"])
            total = sum(share * (size - k) for k, share in enumerate(used))
            return {f"M{k + 1}": share / total for k, share in enumerate(used)}
        first, deleted = [1 - t[0]["MD"]], t[0]["MD"]
        for k in range(1, size):
            first.append(deleted * t[k]["DM"])
            deleted *= t[k]["DD"]
        return {f"M{k + 1}": share / (1 - deleted) for k, share in enumerate(first)}

    def emission(self, state: str, position: int) -> float:
        return float(self.odds[position, int(state[1:]) - 1]) if state[0] == "M" else 1.0

    def bits(self, log_weight: float) -> float:
        """Against a background of geometric length, whose mean is the sequence's."""
        length = len(self.odds)
        return (log_weight - length * math.log(length / (length + 1)) - math.log(1 / (length + 1))) / math.log(2)


def emits(state: str) -> bool:
    return state[0] in "MINJC"


def log_weight(problem: Problem, best: bool = False) -> float:
    """Of all paths together, or of the best."""
    join: Any = max if best else lambda a, b: max(a, b) + math.log1p(math.exp(-abs(a - b)))
    steps = {source: {t: math.log(w) for t, w in out.items() if w > 0} for source, out in problem.edges.items()}
    silent = [state for state in steps if not emits(state)]

    def spread(source: str, weight: float, column: dict[str, float], following: dict[str, float]) -> None:
        for target, step in steps[source].items():
            table = following if emits(target) else column
            table[target] = join(table[target], weight + step) if target in table else weight + step

    column = {"begin": 0.0}
    for position in range(len(problem.odds) + 1):
        following: dict[str, float] = {}
        for state in [*filter(emits, column), *silent]:
            if state in column:
                spread(state, column[state], column, following)
        if position < len(problem.odds):
            odds = {state: problem.emission(state, position) for state in following}
            column = {state: weight + math.log(odds[state]) for state, weight in following.items() if odds[state] > 0}
    return column.get("end", -math.inf)


def score(problem: Problem, best: bool = False) -> float:
    """The Forward or the Viterbi score, in bits."""
    return problem.bits(log_weight(problem, best))


def all_paths(problem: Problem) -> Iterator[tuple[list[str], float]]:
    """Each possible path with its weight. A glocal hit's leading deletes are left out."""

    def extend(path: list[str], position: int, weight: float) -> Iterator[tuple[list[str], float]]:
        for target, step in problem.edges[path[-1]].items():
            if target == "end":
                if position == len(problem.odds) and step > 0:
                    yield path[1:], weight * step
            elif not emits(target):
                yield from extend([*path, target], position, weight * step) if step > 0 else ()
            elif position < len(problem.odds) and (step := step * problem.emission(target, position)) > 0:
                yield from extend([*path, target], position + 1, weight * step)

    return extend(["begin"], 0, 1.0)


def posteriors(problem: Problem) -> list[Counter[str]]:
    """P(state emits the residue), at each position, by enumeration."""
    table: list[Any] = [Counter() for _ in problem.odds]
    total = math.exp(log_weight(problem))
    for path, weight in all_paths(problem):
        for column, state in zip(table, filter(emits, path), strict=True):
            column[state] += weight / total
    return table


def step_weights(problem: Problem, path: Sequence[str]) -> list[float]:
    """For each state of a path that emits the whole sequence, and for its end: the step there, times the emission.

    In a glocal hit's leading deletes, which must start at D1, the step to the first match carries the whole weight.
    """
    weights, position, last = [], 0, "begin"
    for before, state in pairwise(["begin", *path, "end"]):
        node = int(before[1:]) if before[0] == "D" else 0
        if last == "B" and not problem.is_local and state[0] in "DM":
            weight = float(state[1:] == str(node + 1)) * (problem.edges["B"].get(state, 0.0) if emits(state) else 1)
            last = state if emits(state) else "B"
        else:
            weight, last = problem.edges.get(before, {}).get(state, 0.0), state
        weights.append(weight * problem.emission(state, position) if weight and emits(state) else weight)
        position += emits(state)
    return weights


def path_score(problem: Problem, path: Sequence[str]) -> float:
    return problem.bits(math.fsum(log(step_weights(problem, path))))


def a2m_row(letters: str, states: Sequence[int], n_nodes: int) -> str:
    """A residue's state is k for match state k, -k for insert state k, and 0 before or after the hit."""
    columns, inserts = ["-"] * n_nodes, [""] * (n_nodes + 1)
    for position, (letter, state) in enumerate(zip(letters, states, strict=True)):
        if state > 0:
            columns[state - 1] = letter.upper()
        else:
            is_after = state == 0 and any(states[:position])
            inserts[n_nodes if is_after else -state] += letter.lower()
    return inserts[0] + "".join(column + after for column, after in zip(columns, inserts[1:], strict=True))


def best_diagonal(scores: Any) -> int:
    """The largest sum of `scores[i, k]` along a stretch of a diagonal, or 0."""
    best = 0
    for offset in range(1 - len(scores), scores.shape[1]):
        running = 0
        for value in np.diagonal(scores, offset).tolist():
            running = max(running + value, 0)
            best = max(best, running)
    return best


def clusters(hits: Sequence[Sequence[int]], share: float, drift: int, rare: float) -> list[tuple[int, int, int]]:
    """Single linkage of hits, each a sample, start, end, first node and end node.

    Gives each cluster's number of samples, and its outermost start and end that `rare` of that number of hits have.
    """

    def are_alike(a: Sequence[int], b: Sequence[int]) -> bool:
        shared = (
            min(a[i + 1], b[i + 1]) - max(a[i], b[i]) >= share * min(a[i + 1] - a[i], b[i + 1] - b[i]) for i in (1, 3)
        )
        return all(shared) and any(abs(a[i] - a[i + 2] - b[i] + b[i + 2]) <= drift for i in (1, 2))

    groups: list[list[Sequence[int]]] = []
    for hit in hits:
        joined = [group for group in groups if any(are_alike(hit, other) for other in group)]
        groups = [group for group in groups if group not in joined] + [[hit, *chain(*joined)]]
    found = []
    for group in groups:
        count, (starts, ends) = len({hit[0] for hit in group}), (Counter(hit[i] for hit in group) for i in (1, 2))
        start = max(starts, key=lambda place: (min(starts[place], rare * count), -place))
        found.append((count, start, max(ends, key=lambda place: (min(ends[place], rare * count), place))))
    return found

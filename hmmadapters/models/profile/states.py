"""The engine's paths, as the names of their states."""

from typing import Any

from ...core.arrays import Integers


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

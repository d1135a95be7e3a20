"""The forward recursion over candidate segments. The backward one is the same, on the mirrored problem."""

import math
from typing import Any

from ..compiling import Kernel, inlined, specialised

_NEGLIGIBLE = -40.0  # exp of this is below the rounding of a sum that holds a 1


@inlined
def _add(best: bool, top: float, total: float, term: float) -> tuple[float, float]:
    """Add exp(term) to a sum kept as total * exp(top). With `best`, the total stays 1 and only the top counts."""
    if best:
        return max(top, term), total
    if term > top:
        return term, 1.0 + (total * math.exp(top - term) if top - term > _NEGLIGIBLE else 0.0)
    if term - top > _NEGLIGIBLE:
        return top, total + math.exp(term - top)
    return top, total


@inlined
def _add_logs(best: bool, first: float, second: float) -> float:
    top, total = _add(best, first, 1.0, second)
    return top if total == 1.0 else top + math.log(total)


@specialised
def chain_segments(best: bool) -> Kernel:
    """Compile a pass that sums over parses or, with `best`, keeps the best and its back-pointers.

    Segments that share a position and a port share a node, so a gap is weighed once for all of them.
    """

    def loop(
        order: Any,  # the segments by start; the first stands for the beginning of the sequence
        scores: Any,
        entry_of: Any,  # each segment's entry node
        exit_of: Any,
        entry_positions: Any,
        entry_ports: Any,
        exit_positions: Any,  # sorted by port, then by position
        first_link: Any,  # entry port p owns links first_link[p] to first_link[p + 1]
        cursors: Any,  # for each link, the first exit node that has not yet passed into its tail
        limits: Any,  # for each link, the end of its source port's exit nodes
        shortest: Any,
        longest: Any,  # of the explicit lengths
        first_weight: Any,
        log_weights: Any,
        log_decays: Any,
        tails: Any,  # for each link, -inf at first: the sum over the exit nodes in its tail, as seen from position 0
        tail_sources: Any,
        entry_values: Any,  # NaN at first
        exit_values: Any,  # -inf at first
        entry_sources: Any,  # the best exit node before each entry node
        exit_sources: Any,  # the best segment before each exit node
    ) -> None:
        entry_values[entry_of[order[0]]] = 0.0
        for segment in order:
            node = entry_of[segment]
            if math.isnan(entry_values[node]):
                position, port = entry_positions[node], entry_ports[node]
                top, total, source = -math.inf, 1.0, -1
                for link in range(first_link[port], first_link[port + 1]):
                    decay, weights = log_decays[link], first_weight[link] - shortest[link]
                    before = cursors[link]
                    while before < limits[link] and position - exit_positions[before] > longest[link]:
                        if decay > -math.inf:
                            term = exit_values[before] - decay * exit_positions[before]
                            if best and term > tails[link]:
                                tail_sources[link] = before
                            tails[link] = _add_logs(best, tails[link], term)
                        before += 1
                    cursors[link] = before
                    if tails[link] > -math.inf:
                        term = tails[link] + decay * (position - longest[link]) + log_weights[weights + longest[link]]
                        if term > top:
                            source = tail_sources[link]
                        top, total = _add(best, top, total, term)
                    while before < limits[link] and position - exit_positions[before] >= shortest[link]:
                        term = exit_values[before] + log_weights[weights + position - exit_positions[before]]
                        if term > top:
                            source = before
                        top, total = _add(best, top, total, term)
                        before += 1
                entry_values[node] = top if total == 1.0 else top + math.log(total)
                entry_sources[node] = source
            term, after = entry_values[node] + scores[segment], exit_of[segment]
            if best and term > exit_values[after]:
                exit_sources[after] = segment
            exit_values[after] = _add_logs(best, exit_values[after], term)

    return loop

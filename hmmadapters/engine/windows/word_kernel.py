"""Passes over many short sequences that lie end to end. Twin: `hmmreference.markov.word_counts`."""

from typing import Any

from numba import uint64

from ..compiling import kernel

N_SYMBOLS = 5  # four, and the unknown one


@kernel
def count_sequences(
    halves: Any, n_halves: int, step: int, same: Any, bounds: Any, groups: Any, seen: Any, counts: Any
) -> None:
    """Adds to `counts[group, word]` the sequences of each group that have a word, which is two halves and a gap.

    `halves` has the half that starts at each place, or `n_halves` if that is unknown. `same` maps each word to the one
    that it is counted as. `seen` starts at -1.
    """
    for sequence in range(len(groups)):
        row = counts[groups[sequence]]
        for at in range(bounds[sequence], bounds[sequence + 1] - step):
            left, right = halves[uint64(at)], halves[uint64(at + step)]
            if left < n_halves and right < n_halves:
                word = uint64(same[uint64(left * n_halves + right)])
                row[word] += seen[word] != sequence
                seen[word] = sequence


@kernel
def shuffle_pairs(codes: Any, uniforms: Any, exits: Any, state: Any) -> bool:
    """Shuffles a sequence so that each pair of neighbours keeps its count (Altschul and Erickson 1985).

    The result is a random Euler path. `exits` is (symbols, room) and `state` is (3, symbols), both scratch. It
    returns False, with nothing changed, if the path gets stuck; try it again with other uniforms.
    """
    n_exits, last_exits, taken = state[0], state[1], state[2]
    for symbol in range(N_SYMBOLS):
        n_exits[symbol] = taken[symbol] = 0
    for at in range(len(codes) - 1):  # Fisher and Yates's shuffle, as each exit is added
        row, count = exits[codes[at]], n_exits[codes[at]]
        other = int(uniforms[at] * (count + 1))
        row[count] = row[other]
        row[other] = codes[at + 1]
        n_exits[codes[at]] += 1
    final = codes[len(codes) - 1]
    for symbol in range(N_SYMBOLS):
        last_exits[symbol] = exits[symbol, n_exits[symbol] - 1] if n_exits[symbol] and symbol != final else final
    for symbol in range(N_SYMBOLS):  # the last exits must all lead to the final symbol
        reached = symbol
        for _ in range(N_SYMBOLS):
            reached = last_exits[reached]
        if reached != final:
            return False
    for at in range(len(codes) - 1):
        codes[at + 1] = exits[codes[at], taken[codes[at]]]
        taken[codes[at]] += 1
    return True

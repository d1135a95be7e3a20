"""Plain Markov chains of any order, one symbol at a time.

`transitions` has an axis for each symbol of context, oldest first, and one for the symbol. `start` is the joint
distribution of the first few symbols, and `ends` is P(end | context) or None. An observation is a symbol, or a
tuple of those that it may be. A context restarts after a tuple; while it is short, the table is averaged.
"""

import itertools
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from hmmreference.logspace import Floats

Word = tuple[int, ...]


def _after(table: Floats, order: int, context: Word) -> Floats:
    context = context[len(context) - min(order, len(context)) :]
    missing = itertools.product(range(len(table) if order else 1), repeat=order - len(context))
    return np.mean([table[(*before, *context)] for before in missing], axis=0)


def prefix_probability(transitions: Floats, start: Floats, observations: Sequence[int | Word]) -> float:
    """P(a sequence begins with these observations)."""
    probability, context = 1.0, ()  # type: tuple[float, Word]
    for t, observation in enumerate(observations):
        if t < start.ndim and len(context) == t:
            onward = start[context].reshape(len(start), -1).sum(axis=1)
            chances = onward / onward.sum() if onward.any() else onward
        else:
            chances = _after(transitions, transitions.ndim - 1, context)
        probability *= float(np.sum(chances[np.array(observation)]))
        context = () if isinstance(observation, tuple) else (*context, observation)
    return probability


def probability(transitions: Floats, start: Floats, ends: Floats | None, observations: Sequence[int | Word]) -> float:
    """P(the sequence is exactly these observations), or under no end state that it begins with them."""
    beginning = prefix_probability(transitions, start, observations)
    if ends is None:
        return beginning
    known = list(itertools.takewhile(lambda each: not isinstance(each, tuple), reversed(observations)))
    if len(known) == len(observations) < start.ndim:
        return 0.0
    return beginning * float(_after(ends, ends.ndim, tuple(reversed(known))))  # type: ignore[arg-type]


def distribution_at(transitions: Floats, start: Floats, position: int) -> Floats:
    """P(symbol at a position), by summing over every prefix."""
    chances = np.zeros(len(start))
    for word in itertools.product(range(len(start)), repeat=position + 1):
        chances[word[-1]] += prefix_probability(transitions, start, word)
    return chances


def length_probability(transitions: Floats, start: Floats, ends: Floats, length: int) -> float:
    words = itertools.product(range(len(start)), repeat=length)
    return math.fsum(probability(transitions, start, ends, word) for word in words) if length else 0.0


def context_matrix(transitions: Floats) -> Floats:
    """The first-order chain of the full contexts, in alphabetical order. The order must be at least 1."""
    contexts = list(itertools.product(range(len(transitions)), repeat=transitions.ndim - 1))
    return np.array([[transitions[(*a, b[-1])] if a[1:] == b[:-1] else 0.0 for b in contexts] for a in contexts])


def word_counts(sequences: Sequence[Sequence[int | Word]], length: int, weights: Sequence[float]) -> Counter[Word]:
    """How often each word without ambiguity occurs."""
    counts: Counter[Word] = Counter()
    for sequence, weight in zip(sequences, weights, strict=True):
        for t in range(len(sequence) - length + 1):
            if not any(isinstance(each, tuple) for each in sequence[t : t + length]):
                counts[tuple(sequence[t : t + length])] += weight  # type: ignore[arg-type,assignment]
    return counts

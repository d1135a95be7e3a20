"""Awkward pair HMMs with two sequences, and the same for the reference."""

import numpy as np
from hypothesis import strategies as st

from hmmadapters.models.pair import PairHMM
from hmmreference import pair as reference

RATES = st.sampled_from([0.1, 0.25, 0.45, 1e-3, 1e-40])


@st.composite
def cases(draw, longest):
    letters = "abc"[: draw(st.integers(1, 3))]
    size = len(letters)
    weights = st.sampled_from([1.0, 3.0, 0.2, 1e-200, 0.0])
    match = np.reshape(draw(st.lists(weights, min_size=size**2, max_size=size**2)), (size, size))
    match[0, 0] += not match.any()
    background = np.array(draw(st.lists(st.sampled_from([1.0, 2.0, 1e-5]), min_size=size, max_size=size)))
    delta, epsilon, tau = draw(RATES), 2 * draw(RATES), draw(st.sampled_from([0.05, 1e-9]))
    model = PairHMM(letters, match / match.sum(), background / background.sum(), delta, epsilon, tau, draw(RATES))
    lengths = draw(st.integers(1, longest)), draw(st.integers(1, longest))
    return model, *(draw(st.text(letters, min_size=length, max_size=length)) for length in lengths)


def twin(model, x, y):
    i, j = (model.alphabet.encode(text) for text in (x, y))
    emissions = model.match[np.ix_(i, j)], model.background[i], model.background[j]
    return reference.Pair(*emissions, model.delta, model.epsilon, model.tau, model.eta)


def relatives(length, seed, letters="ACGT"):
    """A random sequence, and a copy with substitutions and gaps."""
    random = np.random.default_rng(seed)
    x = random.choice(list(letters), length)
    y = np.where(random.random(length) < 0.2, random.choice(list(letters), length), x)
    return "".join(x), "".join(np.repeat(y, random.choice([0, 1, 4], length, p=[0.03, 0.96, 0.01])))

"""Random profiles and sequences."""

import numpy as np
from hypothesis import strategies as st

import hmmadapters as ha
from hmmadapters.models.profile import Profile
from hmmadapters.models.profile.background import frequencies

FOUR_ROWS = ["VGA--HAGEY", "V----NVDEV", "VEA--DVAGH", "IAGADNGAGV"]
MODES = st.sampled_from(["local", "glocal"])
SEEDS = st.integers(0, 2**32 - 1)


def awkward_profile(size, seed, zeros=0.0):
    """Of DNA, with any transitions at all. `zeros` is the share of probabilities that are 0."""
    random = np.random.default_rng(seed)

    def rows(count, width):
        values = random.random((count, width)) ** 2 + 0.01
        values[:, 1:] *= random.random((count, width - 1)) >= zeros
        return values / values.sum(1, keepdims=True)

    transitions = np.hstack([rows(size + 1, 3), rows(size + 1, 2), rows(size + 1, 2)])
    return Profile("awkward", ha.DNA, random.permuted(rows(size, 4), axis=1), transitions)


def family(size, seed=0, alphabet=ha.PROTEIN):
    """A profile like a real one."""
    random, background = np.random.default_rng(seed), frequencies(alphabet)
    matches = 0.3 * background + 0.7 * np.eye(len(alphabet))[random.choice(len(alphabet), size, p=background)]
    transitions = np.tile([0.96, 0.02, 0.02, 0.6, 0.4, 0.6, 0.4], (size + 1, 1))
    transitions[-1, :3], transitions[[0, -1], 5:] = [0.98, 0.02, 0], [1, 0]
    return Profile(f"family{seed}", alphabet, matches, transitions).calibrated()


def member(profile, seed=0):
    """A residue from each match state."""
    draws = np.random.default_rng([1, seed]).random((len(profile), 1))
    return profile.alphabet.decode((profile.matches.cumsum(1)[:, :-1] < draws).sum(1))


def noise(length, seed=0, alphabet=ha.PROTEIN):
    return alphabet.decode(np.random.default_rng([2, seed]).choice(len(alphabet), length, p=frequencies(alphabet)))


@st.composite
def cases(draw, max_nodes, max_length, letters="ACGT"):
    profile = awkward_profile(draw(st.integers(1, max_nodes)), draw(SEEDS), draw(st.sampled_from([0, 0, 0.3])))
    return profile, draw(st.text(letters, min_size=1, max_size=max_length))

"""Random motifs, with zeros and ties, and random DNA."""

import numpy as np
from hypothesis import strategies as st

from hmmadapters.models.motifs import Background, Motif

seeds = st.integers(0, 2**16)


def random_motif(random, width, order=0, zeros=False):
    counts = [random.integers(0, 4, (4,) * (min(i, order) + 1)) ** 3 for i in range(width)]
    return Motif.from_counts(counts, 0 if zeros else 0.5)


@st.composite
def motifs(draw, max_width=4):
    random, width = np.random.default_rng(draw(seeds)), draw(st.integers(1, max_width))
    orders = st.integers(0, min(width - 1, 3))
    motif, kind = random_motif(random, width, draw(orders), draw(st.booleans())), draw(st.integers(-2, 2))
    if kind < 0:
        return motif if kind == -2 else motif.against(random_motif(random, width, draw(orders)))
    return motif.against(Background(random.dirichlet([3] * 4, (4,) * kind)))


def tables_of(motif):
    """The motif and its background, as the reference takes them."""
    return motif.tables, motif.background.tables_for(motif.width)


def spelled(codes):
    return "".join("ACGTN"[code] for code in codes)


def random_codes(random, length, unknown=0.0):
    return np.where(random.random(length) < unknown, 4, random.integers(0, 4, length)).tolist()
